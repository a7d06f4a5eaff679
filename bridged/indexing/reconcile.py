"""The one pass that brings the index up to the files: at start, on file events, for `import` and for repair.

Stat, then hash, then index. Additions go in before removals, and a rename is recorded before either, so a crash at
any point loses nothing and the next pass finishes the job.
"""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Protocol

import structlog

from bridged.config import Config
from bridged.health import Health
from bridged.indexing.foreground import Foreground
from bridged.indexing.renames import Renames
from bridged.sources.notes import NoteFile, Unreadable, Walk, is_excluded, printable
from bridged.sources.projects import Projects
from bridged.sources.roots import Root, discover, real_path
from bridged.store.catalog import Entry
from bridged.store.index import Index
from bridged.store.prepared import Prepared, prepare
from bridged.store.standings import Standings
from bridged.text.document import Document

log = structlog.get_logger()

_BATCH_SECONDS = 0.15  # of parsing; committing a batch holds searches off for about a tenth of that
_BATCH_REMOVALS = 32
_MAX_FOLDERS_NAMED = 3


class Watches(Protocol):
    @property
    def complete(self) -> bool:
        """False while some folder is unwatched, so that changes must be polled for."""

    def expect(self, path: str) -> None:
        """Asks to hear when this entry is made, removed or changed."""

    def follow(self, root: Root, folder: str) -> None:
        """Asks to hear about the notes and folders directly in this folder."""

    def sweep(self) -> None:
        """Drops the watches that were not asked for since the last sweep."""


@dataclass
class Changes:
    changed: list[str] = field(default_factory=list)  # ids
    removed: list[Entry] = field(default_factory=list)


class Reconciler:
    def __init__(
        self,
        projects: Projects,
        index: Index,
        standings: Standings,
        health: Health,
        foreground: Foreground,
        on_indexed: Callable[[list[Document]], None],
    ) -> None:
        self.roots: list[Root] = []
        self.skipped: dict[NoteFile, str] = {}
        self.also_exclude: dict[str | None, list[str]] = {}  # the last `import`'s globs, for its project or (None) all
        self.excluded: list[str] = []
        self._exclude: tuple[str, ...] = ()
        self.stopping = threading.Event()
        self._renames = Renames()
        self._projects = projects
        self._index = index
        self._standings = standings
        self._health = health
        self._foreground = foreground
        self._on_indexed = on_indexed

    def everything(
        self, config: Config, watches: Watches, between_batches: Callable[[], None], *, distrust_stamps: bool = False
    ) -> Changes:
        unreadable: dict[str, str] = {}
        known = self._projects.known()
        self.roots = discover(self._projects.claude, config, known, watches.expect, unreadable)
        self._exclude = tuple(config.sources.exclude)
        walk = Walk(
            self._globs_for,
            {real_path(root.path) for root in self.roots},
            watches.follow,
            lambda link: watches.expect(real_path(link)),
            unreadable,
            excluded=[],
        )
        found: dict[str, NoteFile] = {}
        for root in self.roots:
            self._foreground.give_way()
            found.update((note.id, note) for note in walk.notes(root))
        watches.sweep()
        self.excluded = walk.excluded
        self._report_folders(config, unreadable)
        self.skipped = {note: reason for note, reason in self.skipped.items() if found.get(note.id) == note}
        with self._index.lock:
            entries = list(self._index.catalog.by_id.values())
        gone = [entry for entry in entries if entry.path and entry.id not in found]
        return self._update(found.values(), gone, between_batches, distrust_stamps=distrust_stamps)

    def files(self, notes: Collection[NoteFile]) -> bool:
        """Only these files, which is all that a save needs, however many others there are.

        False if one of them is no plain file in a known root, so that it takes a whole pass to place it.
        """
        if any(os.path.islink(note.path) or os.path.isdir(note.path) or note.root not in self.roots for note in notes):
            return False
        present, gone = [], []
        for note in notes:
            if os.path.lexists(note.path) and not is_excluded(note.path, self._globs_for(note.root)):
                present.append(note)
            else:
                self.skipped.pop(note, None)
                if known := self._index.catalog.by_id.get(note.id):
                    gone.append(known)
        self._update(present, gone, lambda: None, distrust_stamps=True)
        return True

    def _globs_for(self, root: Root) -> tuple[str, ...]:
        return *self._exclude, *(self.also_exclude.get(None) or self.also_exclude.get(root.project, []))

    def _update(
        self,
        notes: Iterable[NoteFile],
        gone: list[Entry],
        between_batches: Callable[[], None],
        *,
        distrust_stamps: bool,
    ) -> Changes:
        changes = Changes()
        self._renames.vanished(gone)
        put: list[Prepared] = []
        restamp: list[tuple[str, str]] = []

        def commit() -> None:
            if moved := [pair for item in put if (pair := self._renames.match(item.document, self._index.catalog))]:
                self._standings.follow_renames(moved)
            if put or restamp:
                self._index.apply(put=put, restamp=restamp)
                changes.changed += [item.document.id for item in put]
                self._on_indexed([item.document for item in put])
                put.clear()
                restamp.clear()

        due = time.monotonic() + _BATCH_SECONDS
        for note in notes:
            if self.stopping.is_set():
                return changes
            self._foreground.give_way()
            known = self._index.catalog.by_id.get(note.id)
            try:
                stamp = note.stamp()
                if known and (known.stamp, known.path) == (stamp, note.path) and not distrust_stamps:
                    continue
                document = note.read()
                if not known or known.digest != document.digest:
                    put.append(prepare(document))
                elif document.stamp != known.stamp:
                    restamp.append((known.id, document.stamp))
                self.skipped.pop(note, None)
            except Exception as error:  # one bad file never holds up another
                self._skip(note, error)
                if known:
                    gone.append(known)
                    self._renames.vanished([known] if not os.path.lexists(note.path) else [])
            if time.monotonic() > due:
                commit()
                between_batches()
                due = time.monotonic() + _BATCH_SECONDS
        commit()

        # An entry that has been replaced since it went missing has come back.
        changes.removed = [entry for entry in gone if self._index.catalog.by_id.get(entry.id) is entry]
        for start in range(0, len(changes.removed), _BATCH_REMOVALS):
            self._foreground.give_way()
            self._index.apply(remove=[entry.id for entry in changes.removed[start : start + _BATCH_REMOVALS]])
        if changes.changed or changes.removed:
            log.info("reconciled", changed=len(changes.changed), removed=len(changes.removed))
        return changes

    def _skip(self, note: NoteFile, error: Exception) -> None:
        if not os.path.lexists(note.path):  # deleted as we looked
            self.skipped.pop(note, None)
            return
        expected = isinstance(error, Unreadable)
        reason = str(error) if expected else f"bridged failed to parse it ({type(error).__name__}); please report this"
        if self.skipped.get(note) != reason:
            self.skipped[note] = reason
            log.warning("skipped", path=printable(note.path), reason=reason, exc_info=not expected)

    def _report_folders(self, config: Config, unreadable: dict[str, str]) -> None:
        for folder in map(os.path.expanduser, config.sources.folders):
            if not os.path.lexists(folder):
                unreadable[folder] = "it is named in config.toml and does not exist"
        if not unreadable:
            self._health.clear("folders")
            return
        named = [f"{printable(folder)} ({why})" for folder, why in sorted(unreadable.items())[:_MAX_FOLDERS_NAMED]]
        more = f" and {len(unreadable) - len(named)} more" if len(unreadable) > len(named) else ""
        self._health.report(
            "folders",
            f"Notes are missing from search because these can't be read in full: {', '.join(named)}{more}",
            "Mend them or their permissions, or leave them out under [sources] in config.toml",
        )

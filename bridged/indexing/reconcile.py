"""The one pass that brings the index up to the files: at start, on file events, for `import` and for repair.

Stat, then hash, then index. Additions go in before removals, and a rename is recorded before either, so a crash at
any point loses nothing and the next pass finishes the job.
"""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Protocol

import structlog

from bridged.config import Config
from bridged.health import Health
from bridged.indexing.foreground import Foreground
from bridged.indexing.gaps import report_gaps
from bridged.indexing.renames import Renames
from bridged.indexing.succession import Succession
from bridged.sources.exclusions import Exclusions
from bridged.sources.notes import NoteFile, Unreadable, Walk
from bridged.sources.projects import Projects
from bridged.sources.roots import Root, discover, real_path
from bridged.store.catalog import Entry
from bridged.store.index import Index
from bridged.store.prepared import Prepared, prepare
from bridged.store.standings import Standings
from bridged.text.document import Document
from bridged.text.filenames import printable

log = structlog.get_logger()

_BATCH_SECONDS = 0.15  # of parsing; committing a batch holds searches off for about a tenth of that
_BATCH_REMOVALS = 32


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
        succession: Succession,
        current_config: Callable[[], Config],
        health: Health,
        foreground: Foreground,
        on_indexed: Callable[[list[Document], bool], None],
    ) -> None:
        self.roots: list[Root] = []
        self.skipped: dict[NoteFile, str] = {}
        self.excluded: list[str] = []
        self.linked: set[str] = set()
        self._import_globs: dict[object, tuple[Callable[[Root], bool], Sequence[str]]] = {}  # the latest last
        self._succession = succession
        self._current_config = current_config
        self.stopping = threading.Event()
        self.while_reading: Callable[[NoteFile], None] = lambda note: None  # a large note; it may call `files`
        self._renames = Renames()
        self._projects = projects
        self._index = index
        self._standings = standings
        self._health = health
        self._foreground = foreground
        self._on_indexed = on_indexed

    def exclude_for_now(self, asked: object, covers: Callable[[Root], bool], globs: Sequence[str]) -> None:
        """An `import`'s globs hold for the roots that it covers, until another covers them."""
        earlier = {key: rule for key, rule in self._import_globs.items() if key != asked}
        self._import_globs = earlier | {asked: (covers, globs)}

    def existing_roots(self) -> list[Root]:
        return discover(self._projects.claude, self._current_config(), self._projects.known(), lambda _: None, {})

    def everything(self, watches: Watches, between_batches: Callable[[], None], *, distrust_stamps: bool) -> Changes:
        changes, config = Changes(), None
        with self._succession.during_whole_pass():
            while config is not (config := self._current_config()):  # new settings don't wait for a long pass
                found = self._find(config, watches)
                with self._index.lock:
                    entries = list(self._index.catalog.by_id.values())
                gone = [entry for entry in entries if entry.path and entry.id not in found]
                excluded = set(self.excluded)
                self._remove(
                    [entry for entry in gone if excluded & {entry.path, *map(str, Path(entry.path or "").parents)}],
                    changes,
                )
                self._update(found.values(), gone, changes, config, between_batches, distrust_stamps=distrust_stamps)
        if not self.stopping.is_set():
            self._succession.settle(self._ids_before_links(found.values()))
        return changes

    def _find(self, config: Config, watches: Watches) -> dict[str, NoteFile]:
        unreadable: dict[str, str] = {}
        self._projects.look_at_walls()
        self.roots = discover(self._projects.claude, config, self._projects.known(), watches.expect, unreadable)
        exclusions = cache(Exclusions)
        walk = Walk(
            lambda root: exclusions(self.globs_for(root)),
            {real_path(root.path) for root in self.roots},
            watches.follow,
            watches.expect,
            unreadable,
            excluded=[],
            linked=set(),
        )
        found: dict[str, NoteFile] = {}
        for root in self.roots:
            self._foreground.give_way()
            found.update((note.id, note) for note in walk.notes(root))
        watches.sweep()
        self.excluded, self.linked = walk.excluded, walk.linked
        self.skipped = {note: reason for note, reason in self.skipped.items() if found.get(note.id) == note}
        used = {glob for root in self.roots for glob in exclusions(self.globs_for(root)).used}
        report_gaps(self._health, self._projects, config, self.roots, unreadable, used)
        return found

    def _ids_before_links(self, notes: Iterable[NoteFile]) -> dict[str, str]:
        earlier = defaultdict(list)
        for old, new in self._projects.records.links.items():
            earlier[new].append(old)
        return {
            note.id_under(note.root.name.replace(note.root.project or "", old, 1)): note.id
            for note in notes
            for old in earlier.get(note.root.project or "", ())
        }

    def files(self, notes: Collection[NoteFile]) -> bool:
        """Only these files, which is all that a save needs, however many others there are.

        False if one of them is no plain file in a known root, so that it takes a whole pass to place it.
        """
        if any(os.path.islink(note.path) or os.path.isdir(note.path) or note.root not in self.roots for note in notes):
            return False
        present, gone = [], []
        for note in notes:
            if os.path.lexists(note.path) and not Exclusions(self.globs_for(note.root)).cover(
                note.path, note.root.path
            ):
                present.append(note)
            else:
                self.skipped.pop(note, None)
                if known := self._index.catalog.by_id.get(note.id):
                    gone.append(known)
        self._update(sorted(present, key=NoteFile.is_large), gone, Changes(), None, lambda: None, distrust_stamps=True)
        self._succession.settle()
        return True

    def globs_for(self, root: Root) -> tuple[str, ...]:
        imported = (globs for covers, globs in reversed(self._import_globs.values()) if covers(root))
        return *self._current_config().sources.exclude, *next(imported, ())

    def _update(
        self,
        notes: Iterable[NoteFile],
        gone: list[Entry],
        changes: Changes,
        config: Config | None,
        between_batches: Callable[[], None],
        *,
        distrust_stamps: bool,
    ) -> None:
        """Stops early if the settings are no longer `config`."""
        self._renames.vanished(gone)
        put: list[Prepared] = []
        restamp: list[tuple[str, str]] = []

        def commit() -> None:
            if moved := [pair for item in put if (pair := self._renames.match(item.document, self._index.catalog))]:
                self._standings.follow_renames(moved)
            if put or restamp:
                self._index.apply(put=put, restamp=restamp)
                changes.changed += [item.document.id for item in put]
                self._on_indexed([item.document for item in put], config is None)
                put.clear()
                restamp.clear()

        due = time.monotonic() + _BATCH_SECONDS
        for note in notes:
            if self.stopping.is_set():
                return
            self._foreground.give_way()
            if (put or restamp) and note.is_large():
                commit()  # or these would overwrite what is saved and indexed while it is read
            known = self._index.catalog.by_id.get(note.id)
            try:
                stamp = note.stamp()
                if known and (known.stamp, known.path) == (stamp, note.path) and not distrust_stamps:
                    continue
                document = note.read()
                if not known or known.digest != document.digest:
                    yields = not (put or restamp) and note.is_large()
                    put.append(prepare(document, partial(self.while_reading, note)) if yields else prepare(document))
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
                if config and config is not self._current_config():
                    return
                between_batches()
                due = time.monotonic() + _BATCH_SECONDS
        commit()

        self._remove(gone, changes)
        if changes.changed or changes.removed:
            log.info("reconciled", changed=len(changes.changed), removed=len(changes.removed))

    def _remove(self, gone: list[Entry], changes: Changes) -> None:
        # An entry that has been replaced since it went missing has come back.
        changes.removed += (gone := [entry for entry in gone if self._index.catalog.by_id.get(entry.id) is entry])
        for start in range(0, len(gone), _BATCH_REMOVALS):
            self._foreground.give_way()
            self._index.apply(remove=[entry.id for entry in gone[start : start + _BATCH_REMOVALS]])

    def _skip(self, note: NoteFile, error: Exception) -> None:
        if not os.path.lexists(note.path):  # deleted as we looked
            self.skipped.pop(note, None)
            return
        expected = isinstance(error, Unreadable)
        reason = str(error) if expected else f"bridged failed to parse it ({type(error).__name__}); please report this"
        if self.skipped.get(note) != reason:
            self.skipped[note] = reason
            log.warning("skipped", path=printable(note.path), reason=reason, exc_info=not expected)

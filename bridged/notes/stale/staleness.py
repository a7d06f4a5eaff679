"""The files that each note names and its repository no longer has.

A thread works this out after each pass of the indexer, so whoever asks only reads a dictionary. git is run only for a
note that has changed, or whose repository's branches have.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import structlog

from bridged.host.background import Worker
from bridged.host.git import Git, Unfinished
from bridged.host.repositories import worktrees_of
from bridged.index.catalog import Entry
from bridged.index.collection import Collection
from bridged.notes.stale.gone import Gone, Note, gone_from
from bridged.notes.stale.trunk import Trunk, stamp_of
from bridged.projects.labels import folders_named
from bridged.projects.registry import Projects
from bridged.secrets.filenames import printable

__all__ = ["Gone", "Staleness"]

log = structlog.get_logger()

QUIET_SECONDS = 0.3  # so that a burst of saves is one check
_REST = 10  # times as long as a check took, before the next
_MAX_REST_SECONDS = 60
_PROJECT_SECONDS = 60
_REQUEST_SECONDS = 20
_RETRY_SECONDS = 3600  # for a repository that could not be read


@dataclass(frozen=True)
class _Checked:
    digest: bytes
    stamp: object  # of its repositories
    lost: Sequence[Gone]  # by git's account
    gone: Sequence[Gone] = ()  # those of them that are not on the disk either, fit to be shown
    standing: Sequence[Gone] = ()  # those of these that the user has not dismissed


@dataclass(eq=False)
class Staleness:
    _index: Collection
    _projects: Projects
    _worker: Worker[None]
    _keep_going: Callable[[], bool]
    _is_dismissed: Callable[[Entry, Gone], bool]

    def __post_init__(self) -> None:
        self._checked: dict[str, _Checked] = {}
        self._guessed: dict[str, list[str]] = {}
        self._failed: dict[str, tuple[object, float]] = {}

    def of(self, entry: Entry, *, dismissed_too: bool = False) -> Sequence[Gone]:
        """What the last check found, if the note has not changed since. It never waits."""
        checked = self._checked.get(entry.id)
        if not checked or checked.digest != entry.digest:
            return ()
        return checked.gone if dismissed_too else checked.standing

    def found(self) -> dict[str, Sequence[Gone]]:
        """By id, for the notes that are stale."""
        return {id: checked.standing for id, checked in sorted(self._checked.copy().items()) if checked.gone}

    def refresh(self, entries: Sequence[Entry]) -> None:
        """Checks these afresh, and waits for that. What takes too long is left to the background."""
        deadline = time.monotonic() + _REQUEST_SECONDS
        for project, notes in _by_project(entries).items():
            self._guessed.pop(project, None)
            self._check(project, notes, deadline, afresh=True)
        if time.monotonic() > deadline:
            self._worker.wake()

    def run(self) -> None:
        self._worker.run(lambda _: self._turn())

    def _turn(self) -> None:
        started = time.monotonic()
        with self._index.read() as snapshot:
            entries = dict(snapshot.catalog.by_id)
        for id in self._checked.copy().keys() - entries.keys():
            self._checked.pop(id, None)
        for project, notes in _by_project(list(entries.values())).items():
            self._check(project, notes, time.monotonic() + _PROJECT_SECONDS, afresh=False)
        del entries
        self._worker.rest(min(_REST * (time.monotonic() - started), _MAX_REST_SECONDS))

    def _roots(self, project: str) -> list[str]:
        if not (known := self._projects.paths().get(project)) and project not in self._guessed:
            self._guessed[project] = folders_named(project)
        return sorted(filter(_is_repository, list(known or ()) or self._guessed.get(project, [])))

    def _check(self, project: str, notes: Sequence[Entry], deadline: float, *, afresh: bool) -> None:
        if not (roots := self._roots(project)):
            for note in notes:
                self._checked.pop(note.id, None)
            return
        stamp = [(root, stamp_of(root)) for root in roots]
        failed_at, retry = self._failed.get(project, (None, 0))
        may_run = afresh or failed_at != stamp or time.monotonic() > retry
        trunks = [Trunk(Git(root, lambda: self._keep_going() and time.monotonic() < deadline)) for root in roots]
        tops = [*roots, *(top for root in roots for top in worktrees_of(root))]
        for note in notes:
            checked = self._checked.get(note.id)
            if may_run and (afresh or not checked or (checked.digest, checked.stamp) != (note.digest, stamp)):
                try:
                    checked = _Checked(note.digest, stamp, self._lost(note, trunks, tops))
                except Unfinished as why:
                    may_run = False
                    if not afresh and not self._worker.is_stopping:
                        log.info("stale notes not checked", project=project, why=str(why))
                        self._failed[project] = (stamp, time.monotonic() + _RETRY_SECONDS)
            if checked:
                known = checked.lost if checked.stamp == stamp else ()
                gone = [_shown(each) for each in known if not _is_on_disk(each.path, roots)]
                if gone or checked.gone:
                    standing = [each for each in gone if not self._is_dismissed(note, each)]
                    checked = replace(checked, gone=gone, standing=standing)
                self._checked[note.id] = checked

    def _lost(self, entry: Entry, trunks: Sequence[Trunk], tops: Sequence[str]) -> Sequence[Gone]:
        """Where several repositories share their notes, they must all agree."""
        if not self._keep_going():
            raise Unfinished("stopping")
        with self._index.read() as snapshot:
            current = snapshot.catalog.by_id.get(entry.id)
            text = snapshot.text(current) if current and current.digest == entry.digest else ""
        first, *rest = (gone_from(trunk, tops, Note(entry.path or "", text, entry.modified)) for trunk in trunks)
        return tuple(each for each in first if all(each in others for others in rest))


def _by_project(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """A teammate's note is of their checkout, and one that all projects share is of no one repository."""
    notes = defaultdict(list)
    for entry in entries:
        if entry.kind == "note" and entry.source != "brain" and entry.home and not entry.home.startswith("/"):
            notes[entry.home].append(entry)
    return notes


def _is_repository(root: str) -> bool:
    return any(os.path.exists(os.path.join(root, name)) for name in (".git", "objects/pack"))


def _is_on_disk(path: str, roots: Sequence[str]) -> bool:
    return any(os.path.lexists(os.path.join(root, path)) for root in roots)


def _shown(gone: Gone) -> Gone:
    return Gone(printable(gone.path), gone.line, gone.moved_to and printable(gone.moved_to))

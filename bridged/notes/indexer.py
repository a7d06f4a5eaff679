"""The thread that runs reconcile passes, one at a time, when hints say that one is due."""

from collections.abc import Callable, Mapping, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass

import structlog

from bridged.feedback.succession import Succession
from bridged.host.background import Reason, failed
from bridged.host.config import Config
from bridged.host.health import Health
from bridged.index.reconcile import Changes, Reconciler
from bridged.notes.hints import Hints
from bridged.notes.note_files import NoteFile
from bridged.notes.notes import Notes, Watches
from bridged.store.sqlite import is_out_of_room

log = structlog.get_logger()

_POLL_SECONDS = 2.0  # where the system has no watches left to give
_RETRY_SECONDS = 3.0


@dataclass(eq=False)
class Indexer:
    """`before_whole_pass` looks after the other sources, and returns False if it needs another turn soon."""

    _notes: Notes
    _reconciler: Reconciler
    _succession: Succession
    _hints: Hints
    _watches: Watches
    _health: Health
    _config: Callable[[], Config]
    _before_whole_pass: Callable[[], bool]
    _during_whole_pass: Callable[[], AbstractContextManager[None]]
    _after_pass: Callable[[], None]

    def __post_init__(self) -> None:
        self._unfinished = self._overtaking = False
        self._checked = False  # for damage, since the last pass that succeeded

    def run(self) -> None:
        self._hints.run(self._turn, poll=self._poll, retry=_RETRY_SECONDS)

    def _poll(self) -> float | None:
        return _POLL_SECONDS if self._unfinished or not self._watches.complete else None

    def _turn(self, reasons: Set[Reason]) -> Changes:
        self._checked |= self._hints.damage
        try:
            changes = self._pass(reasons != {"note"}, "distrust" in reasons)
        except Exception as error:
            log.exception("reconcile failed")
            if is_out_of_room(error) or self._checked:
                raise failed(self._health, "indexing", f"The index can't be brought up to date: {error}") from None
            self._hints.damage = True  # look for that, and try again, before anyone is told
            return self._turn({*reasons, "retry"})
        self._health.clear("indexing")
        self._checked = False
        self._after_pass()
        return changes

    def _pass(self, whole: bool, distrust: bool) -> Changes:
        changes, config = Changes(), None
        if not whole:
            self._saved_notes()
            return changes

        def keep_going() -> bool:
            """New settings don't wait for a long pass, and nor does a note that is saved meanwhile."""
            if self._settled():
                self._saved_notes()
            return config is self._config() and not self._hints.is_stopping

        with self._during_whole_pass(), self._succession.during_whole_pass():
            self._unfinished = not self._before_whole_pass()
            self._hints.take_notes()  # the whole pass covers them, and alone can see a note move with its folder
            while config is not (config := self._config()):
                done = self._reconciler.run(
                    distrust=distrust, keep_going=keep_going, while_reading=self._let_small_pass
                )
                changes = Changes(changes.changed + done.changed, changes.removed + done.removed, done.complete)
        if changes.complete:
            self._finish(self._notes.ids_before_links())
        return changes

    def _finish(self, linked_ids: Mapping[str, str]) -> None:
        self._notes.report_guesses()
        self._succession.settle(linked_ids, self._notes.ages.take_arrivals())

    def _settled(self) -> bool:
        return self._hints.is_quiet and self._hints.only_notes

    def _let_small_pass(self, large: str) -> None:
        if self._settled() and not self._overtaking:
            self._overtaking = True
            try:
                self._saved_notes(lambda note: note.id != large and not note.is_large())
            finally:
                self._overtaking = False

    def _saved_notes(self, wanted: Callable[[NoteFile], bool] = lambda _: True) -> None:
        if (ids := self._notes.hinted(self._hints.take_notes(wanted))) is None:
            self._hints.anything()
        elif ids:
            self._reconciler.run(ids, while_reading=self._let_small_pass)
            self._finish({})

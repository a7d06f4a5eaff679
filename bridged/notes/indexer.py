"""The thread that runs reconcile passes, one at a time, when hints say that one is due."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

import structlog

from bridged.feedback.succession import Succession
from bridged.host.config import Config
from bridged.host.health import Health
from bridged.index.reconcile import Changes, Reconciler
from bridged.notes.hints import Hints
from bridged.notes.note_files import NoteFile
from bridged.notes.notes import Notes, Watches
from bridged.store.sqlite import is_out_of_room
from bridged.wire.errors import BridgedError

log = structlog.get_logger()

# A save is several events, and both halves of a rename should meet in one pass.
_QUIET_SECONDS = 0.03
_MAX_DELAY_SECONDS = 0.2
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

    def __post_init__(self) -> None:
        self.first_pass = threading.Event()
        self.after_pass: Callable[[], None] = lambda: None
        self._stopping = threading.Event()
        self._working = self._unfinished = self._overtaking = False
        self._reconciler.while_reading = self._let_small_notes_pass

    @property
    def busy(self) -> bool:
        with self._hints.changed:
            return self._working or bool(self._hints)

    def stop(self) -> None:
        self._stopping.set()
        self._hints.anything()

    def run(self) -> None:
        hints, stopping = self._hints, self._stopping
        checked = False  # for damage, since the last pass that succeeded
        while not stopping.is_set():
            with hints.changed:
                polling = self._unfinished or not self._watches.complete
                if not hints.changed.wait_for(hints.__bool__, _POLL_SECONDS if polling else None):
                    hints.everything = True
                latest = time.monotonic() + _MAX_DELAY_SECONDS
                while (pause := min(hints.latest + _QUIET_SECONDS, latest) - time.monotonic()) > 0:
                    hints.changed.wait(pause)
                self._working = True
                whole, hints.everything = hints.everything, False
                distrust, hints.distrust_stamps = hints.distrust_stamps, False
                waiting, hints.waiting = hints.waiting, []
            checked |= hints.damage
            try:
                changes = self._pass(whole, distrust)
                self._health.clear("indexing")
            except Exception as error:
                log.exception("reconcile failed")
                if not (is_out_of_room(error) or checked):  # look for damage, and try again, before anyone is told
                    with hints.changed:
                        hints.waiting += waiting
                    hints.suspect_damage()
                    continue
                what = f"The index can't be brought up to date: {error}"
                fix = "Make sure that the state folder's disk is writable and has room; bridged keeps trying"
                self._health.report("indexing", what, fix)
                self.first_pass.set()
                for done in waiting:
                    done.set_exception(BridgedError(f"{what}. {fix}"))
                stopping.wait(_RETRY_SECONDS)
                hints.anything()
            else:
                self.first_pass.set()
                self._working = checked = False
                self.after_pass()
                for done in waiting:
                    done.set_result(changes)

    def _pass(self, whole: bool, distrust_stamps: bool) -> Changes:
        changes, config = Changes(), None
        if not whole:
            self._saved_notes()
            return changes

        def keep_going() -> bool:
            """New settings don't wait for a long pass, and nor does a note that is saved meanwhile."""
            if self._settled():
                self._saved_notes()
            return config is self._config() and not self._stopping.is_set()

        with self._during_whole_pass(), self._succession.during_whole_pass():
            self._unfinished = not self._before_whole_pass()
            self._hints.take_notes()  # the whole pass covers them, and alone can see a note move with its folder
            while config is not (config := self._config()):
                done = self._reconciler.run(distrust=distrust_stamps, keep_going=keep_going)
                changes = Changes(changes.changed + done.changed, changes.removed + done.removed, done.complete)
        if changes.complete:
            self._finish(self._notes.ids_before_links())
        return changes

    def _finish(self, linked_ids: Mapping[str, str]) -> None:
        self._notes.report_guesses()
        self._succession.settle(linked_ids, self._notes.ages.take_arrivals())

    def _settled(self) -> bool:
        return time.monotonic() - self._hints.latest > _QUIET_SECONDS and not self._hints.everything

    def _let_small_notes_pass(self, large: str) -> None:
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
            self._reconciler.run(ids)
            self._finish({})

"""The thread that runs reconcile passes, one at a time, when hints say that one is due."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

import structlog

from bridged.errors import BridgedError
from bridged.health import Health
from bridged.indexing.hints import Hints
from bridged.indexing.reconcile import Changes, Reconciler, Watches
from bridged.indexing.stored import StoredReconciler
from bridged.sources.notes import NoteFile
from bridged.store.sqlite import is_out_of_room

log = structlog.get_logger()

# A save is several events, and both halves of a rename should meet in one pass.
_QUIET_SECONDS = 0.03
_MAX_DELAY_SECONDS = 0.2
_POLL_SECONDS = 2.0  # where the system has no watches left to give
_RETRY_SECONDS = 3.0


class Indexer:
    def __init__(
        self,
        reconciler: Reconciler,
        stored: StoredReconciler,
        hints: Hints,
        watches: Watches,
        health: Health,
        check_stores: Callable[[], None],
        during_whole_pass: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.first_pass = threading.Event()
        self._reconciler = reconciler
        self._stored = stored
        self._hints = hints
        self._watches = watches
        self._health = health
        self._check_stores = check_stores
        self._during_whole_pass = during_whole_pass
        self._working = self._overtaking = False
        reconciler.while_reading = self._let_small_notes_pass

    @property
    def busy(self) -> bool:
        with self._hints.changed:
            return self._working or bool(self._hints)

    def stop(self) -> None:
        self._reconciler.stopping.set()
        self._hints.anything()

    def run(self) -> None:
        hints, stopping = self._hints, self._reconciler.stopping
        checked = False  # for damage, since the last pass that succeeded
        while not stopping.is_set():
            with hints.changed:
                polling = self._stored.unfinished or not self._watches.complete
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
                for done in waiting:
                    done.set_result(changes)

    def _pass(self, whole: bool, distrust_stamps: bool) -> Changes:
        if whole and self._hints.damage:
            self._check_stores()
            self._hints.damage = False

        def saved_notes() -> None:
            if self._hints.notes and not self._reconciler.files(self._hints.take_notes()):
                self._hints.anything()

        def settled_notes() -> None:
            if self._settled():
                saved_notes()

        if not whole:
            saved_notes()
            return Changes()
        self._hints.take_notes()  # the whole pass covers them, and alone can see a note move with its folder
        with self._during_whole_pass():
            self._stored.everything()
            return self._reconciler.everything(self._watches, settled_notes, distrust_stamps=distrust_stamps)

    def _settled(self) -> bool:
        return time.monotonic() - self._hints.latest > _QUIET_SECONDS and not self._hints.everything

    def _let_small_notes_pass(self, large: NoteFile) -> None:
        if self._overtaking or not self._settled():
            return
        self._overtaking, done = True, False
        try:
            notes = self._hints.take_notes(lambda note: note.id != large.id and not note.is_large())
            done = not notes or self._reconciler.files(notes)
        except Exception:  # it is no fault of the large note's, and a whole pass will meet it again and report it
            log.exception("reconcile failed")
        self._overtaking = False
        if not done:
            self._hints.anything()

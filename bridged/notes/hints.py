"""What may have changed, waiting for the indexer. Any thread may add to it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from bridged.index.reconcile import Changes
from bridged.notes.note_files import NoteFile


class Hints:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.notes: set[NoteFile] = set()
        self.everything = True
        self.distrust_stamps = False
        self.damage = False
        self.waiting: list[Future[Changes]] = []
        self.latest = 0.0
        self.on_transcript: Callable[[], None] = lambda: None  # one may have come or gone

    def __bool__(self) -> bool:
        return self.everything or bool(self.notes)

    def note(self, note: NoteFile) -> None:
        with self.changed:
            self.notes.add(note)
            self.latest = time.monotonic()
            self.changed.notify_all()

    def anything(self) -> None:
        with self.changed:
            self.everything = True
            self.latest = time.monotonic()
            self.changed.notify_all()

    def suspect_damage(self) -> None:
        self.damage = True
        self.anything()

    def rescan(self, *, distrust_stamps: bool = False) -> Future[Changes]:
        """Asks for a whole pass that starts after this call."""
        done: Future[Changes] = Future()
        with self.changed:
            self.everything = True
            self.distrust_stamps |= distrust_stamps
            self.waiting.append(done)
            self.changed.notify_all()
        return done

    def take_notes(self, wanted: Callable[[NoteFile], bool] = lambda note: True) -> set[NoteFile]:
        with self.changed:
            notes = set(filter(wanted, self.notes))
            self.notes = self.notes - notes
        return notes

"""What may have changed, waiting for the indexer. Any thread may add to it."""

from collections.abc import Callable
from concurrent.futures import Future

from bridged.host.background import Worker
from bridged.index.reconcile import Changes
from bridged.notes.note_files import NoteFile

# A save is several events, and both halves of a rename should meet in one pass.
_QUIET_SECONDS = 0.03
_MAX_DELAY_SECONDS = 0.2


class Hints(Worker[Changes]):
    def __init__(self, transcript: Callable[[], None]) -> None:
        super().__init__(_QUIET_SECONDS, _MAX_DELAY_SECONDS, at_start=True)
        self.transcript = transcript  # one may have come or gone
        self.notes: set[NoteFile] = set()
        self.damage = False

    @property
    def only_notes(self) -> bool:
        return self.reasons <= {"note"}

    def note(self, note: NoteFile) -> None:
        with self.changed:
            self.notes.add(note)
            self.wake("note")

    def anything(self) -> None:
        self.wake()

    def suspect_damage(self) -> None:
        self.damage = True
        self.wake()

    def rescan(self, *, distrust_stamps: bool = False) -> Future[Changes]:
        """Asks for a whole pass that starts after this call."""
        return self.ask("distrust") if distrust_stamps else self.ask()

    def take_notes(self, wanted: Callable[[NoteFile], bool] = lambda note: True) -> set[NoteFile]:
        with self.changed:
            notes = set(filter(wanted, self.notes))
            self.notes = self.notes - notes
            if not self.notes:
                self.reasons.discard("note")
        return notes

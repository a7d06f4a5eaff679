"""The files that each note names and its repository no longer has."""

from collections.abc import Sequence
from dataclasses import dataclass

from bridged.index.catalog import Entry


@dataclass(frozen=True)
class Gone:
    path: str  # from the top of the repository; a folder's ends with a slash
    line: int  # where the note first names it
    moved_to: str | None = None


class Staleness:
    def __init__(self) -> None:
        self._found: dict[str, tuple[bytes, Sequence[Gone]]] = {}

    def of(self, entry: Entry) -> Sequence[Gone]:
        """What the last check found, if the note has not changed since. It never waits."""
        digest, gone = self._found.get(entry.id, (b"", ()))
        return gone if digest == entry.digest else ()

    def refresh(self, entries: Sequence[Entry]) -> None:
        """Checks these afresh, and waits for that."""

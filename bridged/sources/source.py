"""What a source of memories must say of itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from bridged.index.catalog import Entry
from bridged.text.document import Document

LARGE = 128 << 10  # bytes or characters: from here on, other saves don't wait for a document to be read


class Source(ABC):
    origins: tuple[str, ...]  # the `source` of its documents; a pass removes no other's
    is_files = False  # then only one thread reads it, and a memory may move to another id

    @abstractmethod
    def stamps(self, ids: Sequence[str] | None) -> Mapping[str, str]:
        """Which of these exist, or all that do. A stamp changes with its memory, and an empty one says nothing."""

    @abstractmethod
    def read(self, id: str) -> Document | None:
        """None if it has gone."""

    def following(self, id: str) -> Sequence[str]:
        """Those that reading this one brought to light, as when a file holds more than one document can."""
        return ()

    def skip(self, id: str, error: Exception) -> None:
        """It can't be read, and leaves the collection. If this raises, the whole pass fails instead."""
        raise error

    def is_unwanted(self, entry: Entry) -> bool:
        """Of one that no longer counts: whether it must leave before anything else is read."""
        return False

"""Pairs content that vanished with the same content appearing elsewhere, so that a note's feedback moves with it."""

import os
import time
from collections.abc import Iterable
from itertools import takewhile

from bridged.index.catalog import Catalog, Entry
from bridged.text.document import Document

REMEMBERED_SECONDS = 30  # a move during a long pass is seen as a removal, and only by the next pass as an arrival


class Renames:
    def __init__(self) -> None:
        self._gone: dict[bytes, dict[str, dict[str, Entry]]] = {}  # by fingerprint, then file name, then id
        self._since: dict[bytes, float] = {}  # the oldest first

    def vanished(self, entries: Iterable[Entry]) -> None:
        now = time.monotonic()
        for fingerprint in list(takewhile(lambda key: now - self._since[key] > REMEMBERED_SECONDS, self._since)):
            del self._gone[fingerprint], self._since[fingerprint]
        for entry in entries:
            self._gone.setdefault(entry.fingerprint, {}).setdefault(_name(entry.path), {})[entry.id] = entry
            self._since.pop(entry.fingerprint, None)
            self._since[entry.fingerprint] = now

    def match(self, document: Document, catalog: Catalog) -> tuple[str, str] | None:
        """The old id and the new one. A file of the same name is preferred."""
        gone, name = self._gone.get(document.content.fingerprint, {}), _name(document.path)
        if gone.get(name, {}).pop(document.id, None) is not None or document.id in catalog.by_id:
            return None
        while gone:
            called = name if name in gone else next(reversed(gone))
            if not gone[called]:
                del gone[called]
            elif catalog.by_id.get((old := gone[called].popitem()[1]).id, old) is old:  # or it has come back
                return old.id, document.id
        return None


def _name(path: str | None) -> str:
    return os.path.basename(path or "")

"""Pairs content that vanished with the same content appearing elsewhere, so that a note's feedback moves with it."""

import os
import time
from collections.abc import Iterable
from itertools import takewhile

from bridged.store.catalog import Catalog, Entry
from bridged.text.document import Document

_REMEMBERED_SECONDS = 30  # a move during a long pass is seen as a removal, and only by the next pass as an arrival


class Renames:
    def __init__(self) -> None:
        self._gone: dict[bytes, dict[str, Entry]] = {}  # by fingerprint, then id
        self._since: dict[bytes, float] = {}  # the oldest first

    def vanished(self, entries: Iterable[Entry]) -> None:
        now = time.monotonic()
        for fingerprint in list(takewhile(lambda key: now - self._since[key] > _REMEMBERED_SECONDS, self._since)):
            del self._gone[fingerprint], self._since[fingerprint]
        for entry in entries:
            self._gone.setdefault(entry.fingerprint, {})[entry.id] = entry
            self._since.pop(entry.fingerprint, None)
            self._since[entry.fingerprint] = now

    def match(self, document: Document, catalog: Catalog) -> tuple[str, str] | None:
        """The old id and the new one."""
        gone = self._gone.get(document.content.fingerprint, {})
        if gone.pop(document.id, None) is not None or document.id in catalog.by_id:
            return None
        name = os.path.basename(document.path or "")
        still_gone = [entry for entry in gone.values() if catalog.by_id.get(entry.id, entry) is entry]
        if not still_gone:
            return None
        old = max(still_gone, key=lambda entry: os.path.basename(entry.path or "") == name)
        del gone[old.id]
        return old.id, document.id

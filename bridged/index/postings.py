"""Where each term occurs, read from FTS5 and kept as arrays.

FTS5 stores the keyword index; the scoring is ours, because its bm25() can't weigh a note and its passages together.
A cached posting is always exact: a change to a memory drops the postings of that memory's terms.
"""

import threading
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

import numpy as np

from bridged.embedding.arrays import Ints
from bridged.index.catalog import Catalog
from bridged.index.tables import ORDINAL_BITS, Reader

_MIN_CACHE_BYTES = 4 << 20
_CACHE_BYTES_PER_CHUNK = 250
_OVERHEAD_BYTES = 500  # of one posting's Python objects
_ABSENT_BYTES = 150


@dataclass(frozen=True, slots=True)
class Posting:
    by_memory: Ints  # three rows: the slots that have the term, ascending; how often in the head; how often in the body
    chunks: Ints  # the keyword rows that have it
    holders: int

    @property
    def slots(self) -> Ints:
        slots: Ints = self.by_memory[0]
        return slots

    @property
    def size(self) -> int:
        return _OVERHEAD_BYTES + 12 * self.holders + 8 * len(self.chunks) if self.holders else _ABSENT_BYTES


ABSENT = Posting(np.zeros((3, 0), np.int32), np.zeros(0, np.int64), 0)


def chunk_rows(catalog: Catalog, keys: Ints) -> Ints:
    """Where a posting's `chunks` are among the catalog's."""
    rows: Ints = catalog.first_chunk.take(keys >> ORDINAL_BITS) + (keys & ((1 << ORDINAL_BITS) - 1))
    return rows


def _run_starts(ordered: Ints) -> Ints:
    changes = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:])
    return changes.nonzero()[0]


def _posting(occurrences: Ints) -> Posting:
    if not len(occurrences):
        return ABSENT
    owners = occurrences >> ORDINAL_BITS
    starts = _run_starts(owners)
    by_memory = np.empty((3, len(starts)), np.int32)
    by_memory[0] = owners[starts]
    in_head = occurrences == owners << ORDINAL_BITS
    by_memory[1], by_memory[2] = (
        np.add.reduceat(in_head, starts, dtype=np.int32),
        np.add.reduceat(~in_head, starts, dtype=np.int32),
    )
    return Posting(by_memory, occurrences[_run_starts(occurrences)], len(starts))


class Postings:
    """Readers share it. Its lock is never held while FTS5 is read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cache: dict[str, Posting] = {}  # the most recently used last
        self._phrases: set[str] = set()
        self._bytes = 0

    def of(self, terms: Sequence[str], reader: Callable[[], Reader], chunks: int) -> list[Posting]:
        cache = self._cache
        with self._lock:
            found = {term: cache.pop(term) for term in terms if term in cache}
            cache.update(found)
        if missing := [term for term in dict.fromkeys(terms) if term not in found]:
            read = {term: _posting(rows) for term, rows in reader().occurrences(missing).items()}
            with self._lock:
                for term in [term for term in read if term not in cache]:
                    cache[term] = read[term]
                    self._bytes += read[term].size
                self._phrases.update(term for term in read if " " in term)
                while self._bytes > max(_MIN_CACHE_BYTES, _CACHE_BYTES_PER_CHUNK * chunks):
                    self._drop(next(iter(cache)))
            found |= read
        return [found[term] for term in terms]

    def invalidate(self, terms: Set[str] | None) -> None:
        """Of these terms, or of all. Nobody is reading."""
        for term in set(self._cache) if terms is None else (self._cache.keys() & terms) | self._phrases:
            self._drop(term)

    def _drop(self, term: str) -> None:
        self._bytes -= self._cache.pop(term).size
        self._phrases.discard(term)

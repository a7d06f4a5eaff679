"""Where each term occurs, read from FTS5 and kept as arrays.

FTS5 stores the keyword index; the scoring is ours, because its bm25() can't weigh a note and its passages together.
A cached posting is always exact: a change to a memory drops the postings of that memory's terms.
"""

from collections import OrderedDict
from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from bridged.store.catalog import Floats, Ints
from bridged.store.index_db import ORDINAL_BITS, Reader

_CACHE_BYTES = 6 << 20
_OVERHEAD_BYTES = 900  # of one posting's Python objects


@dataclass(frozen=True, slots=True)
class Posting:
    slots: Ints  # the memories that have the term, ascending
    in_head: Floats  # how often, for each of those
    in_body: Floats
    keys: Ints  # the chunks that have it, as keyword row ids, ascending
    in_chunk: Floats

    @property
    def size(self) -> int:
        return _OVERHEAD_BYTES + 12 * (len(self.slots) + len(self.keys))


def _run_starts(ordered: Ints) -> Ints:
    changes = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:])
    return changes.nonzero()[0]


def _posting(occurrences: Ints) -> Posting:
    starts = _run_starts(occurrences)
    keys = occurrences[starts]
    in_chunk = np.add.reduceat(np.ones(len(occurrences), np.float32), starts)
    owners = keys >> ORDINAL_BITS
    starts = _run_starts(owners)
    slots = owners[starts]
    in_head = in_chunk[starts] * (keys[starts] == slots << ORDINAL_BITS)
    return Posting(slots.astype(np.int32), in_head, np.add.reduceat(in_chunk, starts) - in_head, keys, in_chunk)


class Postings:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._cache: OrderedDict[str, Posting] = OrderedDict()
        self._phrases: set[str] = set()
        self._bytes = 0

    def get(self, term: str) -> Posting:
        if (posting := self._cache.get(term)) is not None:
            self._cache.move_to_end(term)
            return posting
        posting = self._cache[term] = _posting(self._reader.occurrences(term))
        self._bytes += posting.size
        if " " in term:
            self._phrases.add(term)
        while self._bytes > _CACHE_BYTES:
            self._drop(next(iter(self._cache)))
        return posting

    def invalidate(self, terms: Set[str]) -> None:
        for term in (self._cache.keys() & terms) | self._phrases:
            self._drop(term)

    def _drop(self, term: str) -> None:
        self._bytes -= self._cache.pop(term).size
        self._phrases.discard(term)

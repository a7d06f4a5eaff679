"""How well each memory matches a query's words."""

from collections.abc import Sequence

import numpy as np

from bridged.store.catalog import Catalog, Floats, Ints
from bridged.store.index import Index
from bridged.store.index_db import ORDINAL_BITS
from bridged.store.postings import Posting
from bridged.store.thesaurus import Neighbours
from bridged.text.terms import Term

# BM25F, with name and description as a field of their own. Tuned with benchmarks/tune.py's queries.
_K1, _B, _HEAD_WEIGHT = 2.0, 0.75, 2.0
_TYPICAL_WORDS = 300  # in a note; fixed, so that a score does not move with the rest of the collection
_SHORT_WORDS = 60  # a shorter memory gains nothing more for it
# Five notes say little about which words are rare, so they are pooled with this many imaginary ones, in which short
# words are common and identifiers are not. That keeps scores on one scale from five notes to five thousand.
_PRIOR_NOTES = 40
_PRIOR_BY_LENGTH = (0.1, 0.1, 0.1, 0.1, 0.08, 0.06, 0.04, 0.03, 0.02)
_PRIOR_FOR_EXACT = 0.005


def _rarity(catalog: Catalog, postings: Sequence[Posting], priors: Sequence[float]) -> Floats:
    holders = np.array([each.holders for each in postings], np.float32) + _PRIOR_NOTES * np.array(priors, np.float32)
    rarity: Floats = np.log((len(catalog) + _PRIOR_NOTES + 1) / holders)
    return rarity


def _sums(places: Ints, values: Floats, size: int) -> Floats:
    return np.bincount(places, values, size).astype(np.float64, copy=False)


def _prior(word: str) -> float:
    return _PRIOR_BY_LENGTH[min(len(word) * (1 if word.isascii() else 4), len(_PRIOR_BY_LENGTH) - 1)]


def _saturated(catalog: Catalog, postings: Sequence[Posting], place: Ints | None) -> tuple[Ints, Ints, Floats]:
    """For each posting's each memory: which posting, the slot, and BM25's term frequency. With `place`, only some."""
    which = np.repeat(np.arange(len(postings)), [posting.holders for posting in postings])
    counts = np.concatenate([posting.by_memory for posting in postings], axis=1)
    if place is not None:
        kept = (place.take(counts[0]) >= 0).nonzero()[0]
        which, counts = which[kept], counts[:, kept]
    slots, in_head, in_body = counts
    length = np.maximum(catalog.words.take(slots), _SHORT_WORDS).astype(np.float32) * (_B / _TYPICAL_WORDS) + (1 - _B)
    frequency = in_body.astype(np.float32) / length + in_head.astype(np.float32) * _HEAD_WEIGHT
    return which, slots, frequency / (frequency + _K1)


class Keywords:
    """One query's words against the index. The caller holds the index's lock."""

    def __init__(self, index: Index, terms: Sequence[Term]) -> None:
        self._index = index
        self._terms = terms
        self._postings = index.postings.many([term.key for term in terms])
        priors = [_PRIOR_FOR_EXACT if term.exact else _prior(term.surface) for term in terms]
        self._rarity = _rarity(index.catalog, self._postings, priors)
        self.bm25: Floats = np.zeros(len(index.catalog.alive))  # by slot
        if terms:
            which, slots, frequency = _saturated(index.catalog, self._postings, None)
            self._rarity = (self._rarity * [term.weight for term in terms]).astype(np.float32)
            self.bm25 = _sums(slots, self._rarity.take(which) * frequency, len(index.catalog.alive))
        # A word that no memory has still counts against them all, but less: it may only be misspelt.
        self.total = max(float(self._rarity @ np.array([1 if each.holders else 0.5 for each in self._postings])), 1)

    def measure(
        self, slots: Ints, starts: Ints, chunk_count: int, near: Sequence[Neighbours]
    ) -> tuple[dict[str, Floats], Floats]:
        """These memories' signals, and for each of their chunks, the rarity of the query's words that it has."""
        catalog = self._index.catalog
        place = np.full(len(catalog.alive), -1, np.int32)
        place[slots] = np.arange(len(slots))
        own = np.zeros((len(self._terms), len(slots)), np.float32)
        in_chunk: Floats = np.zeros(chunk_count)
        if self._terms:
            which, holders, frequency = _saturated(catalog, self._postings, place)
            own[which, place[holders]] = frequency
            keys = np.concatenate([posting.chunks for posting in self._postings])
            places = place.take(keys >> ORDINAL_BITS)
            kept = (places >= 0).nonzero()[0]
            rarity = np.repeat(self._rarity, [len(posting.chunks) for posting in self._postings])[kept]
            in_chunk = _sums(starts[places[kept]] + (keys[kept] & ((1 << ORDINAL_BITS) - 1)), rarity, chunk_count)
        present = own > 0
        scale = self.total**0.5  # between a sum, which favours long queries, and a share, which favours short ones
        signals = {
            "keywords": self.bm25[slots] / scale,
            "passage": np.maximum.reduceat(in_chunk, starts) / scale,
            "coverage": self._rarity @ present / self.total,
            "identifiers": self._rarity * [term.exact for term in self._terms] @ present / self.total,
            "near_words": self._near_words(place, own, near) / self.total,
        }
        return signals, in_chunk / self.total

    def _near_words(self, place: Ints, own: Floats, near: Sequence[Neighbours]) -> Floats:
        """What each memory would gain if every query word could be replaced by its best neighbour."""
        listed = [(term, key, cosine) for term, neighbours in enumerate(near) for key, cosine in neighbours]
        if not listed:
            return np.zeros(own.shape[1], np.float32)
        terms, keys, cosines = (list(column) for column in zip(*listed, strict=True))
        postings = self._index.postings.many(keys)
        worth = (
            np.minimum(self._rarity[terms], _rarity(self._index.catalog, postings, list(map(_prior, keys)))) * cosines
        )
        which, holders, frequency = _saturated(self._index.catalog, postings, place)
        own = own * self._rarity[:, None]
        widened = own.copy()
        np.maximum.at(
            widened.ravel(),
            np.take(terms, which) * own.shape[1] + place[holders],
            (worth[which] * frequency).astype(own.dtype),
        )
        gain: Floats = (widened - own).sum(axis=0)
        return gain

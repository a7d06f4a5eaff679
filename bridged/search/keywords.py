"""How well each memory matches a query's words."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bridged.embedding.arrays import Floats, Ints
from bridged.embedding.thesaurus import Neighbours
from bridged.index.catalog import Catalog
from bridged.index.postings import ABSENT, Posting, chunk_rows
from bridged.index.snapshot import Snapshot
from bridged.text.terms import Term, is_unspaced

# BM25F, with name and description as a field of their own. Tuned with benchmarks/tune.py's queries.
_K1, _B, _HEAD_WEIGHT = 2.0, 0.75, 2.0
_TYPICAL_WORDS = 300  # in a note; fixed, so that a score does not move with the rest of the collection
_SHORT_WORDS = 60  # a shorter memory gains nothing more for it
# Five notes say little about which words are rare, so they are pooled with this many imaginary ones, in which short
# words are common and identifiers are not. That keeps scores on one scale from five notes to five thousand.
_PRIOR_NOTES = 40
_PRIOR_BY_LENGTH = (0.1, 0.1, 0.1, 0.1, 0.08, 0.06, 0.04, 0.03, 0.02)
_PRIOR_FOR_EXACT = 0.005
# A word may be rare among one project's notes and yet be one that every developer types, such as "push" or "review".
# This has the percentage of prompts that each is in, whatever the software. benchmarks/tune_gate.py writes it.
COMMON_FILE = Path(__file__).with_name("common_words.json")
COMMON_WORDS: dict[str, int] = json.loads(COMMON_FILE.read_bytes())
_TYPICAL_WORD = 0.5
# Thai, Lao, Myanmar and Khmer are matched by pairs of letters, and any two texts share many of those.
_TWO_LETTERS, _FIRST_SYLLABARY = 0.1, "\u3000"


def _rarity(catalog: Catalog, postings: Sequence[Posting], priors: Sequence[float]) -> Floats:
    holders = np.array([each.holders for each in postings], np.float32) + _PRIOR_NOTES * np.array(priors, np.float32)
    rarity: Floats = np.log((len(catalog) + _PRIOR_NOTES + 1) / holders)
    return rarity


def _sums(places: Ints, values: Floats, size: int) -> Floats:
    return np.bincount(places, values, size).astype(np.float64, copy=False)


def _prior(word: str) -> float:
    return _PRIOR_BY_LENGTH[min(len(word) * (1 if word.isascii() else 4), len(_PRIOR_BY_LENGTH) - 1)]


def telling(key: str) -> float:
    """How much a match of this term says about the subject. The table knows only English."""
    if key.isascii():
        return 1 / (1 + COMMON_WORDS.get(key, 0))
    return _TWO_LETTERS if is_two_letters(key) else _TYPICAL_WORD


def is_two_letters(key: str) -> bool:
    return is_unspaced(key[0]) and key < _FIRST_SYLLABARY


def _saturated(catalog: Catalog, postings: Sequence[Posting]) -> tuple[Ints, Ints, Floats]:
    """For each posting's each memory: which posting, the slot, and BM25's term frequency."""
    which = np.repeat(np.arange(len(postings)), [posting.holders for posting in postings])
    slots, in_head, in_body = np.concatenate([each.by_memory for each in (ABSENT, *postings)], axis=1)
    length = np.maximum(catalog.words.take(slots), _SHORT_WORDS).astype(np.float32) * (_B / _TYPICAL_WORDS) + (1 - _B)
    frequency = in_body.astype(np.float32) / length + in_head.astype(np.float32) * _HEAD_WEIGHT
    return which, slots, frequency / (frequency + _K1)


@dataclass(frozen=True)
class WordMatches:
    """For every memory, as the catalog stood at one moment."""

    moment: tuple[Catalog, int]
    total: float  # the rarity of all the query's words
    bm25: Floats  # by slot
    shares: dict[str, Floats]  # the signals that are measured against the total, by slot
    in_chunk: Floats  # by chunk row: the rarity of the query's words that it has


class Keywords:
    """One query's words against a collection."""

    def __init__(self, snapshot: Snapshot, terms: Sequence[Term]) -> None:
        self._snapshot = snapshot
        self._terms = terms
        self._size = len(snapshot.catalog.alive)
        self._postings = snapshot.postings([term.key for term in terms])
        priors = [_PRIOR_FOR_EXACT if term.exact else _prior(term.surface) for term in terms]
        weights = np.array([term.weight for term in terms], np.float32)
        self._rarity = _rarity(snapshot.catalog, self._postings, priors) * weights
        self._which, self._slots, frequency = _saturated(snapshot.catalog, self._postings)
        self._scores = self._rarity.take(self._which) * frequency
        self.bm25 = _sums(self._slots, self._scores, self._size)  # by slot
        # A word that no memory has still counts against them all, but less: it may only be misspelt.
        self.total = max(float(self._rarity @ np.array([1 if each.holders else 0.5 for each in self._postings])), 1)

    def measure(self, near: Sequence[Neighbours]) -> WordMatches:
        catalog = self._snapshot.catalog
        keys = np.concatenate([each.chunks for each in (ABSENT, *self._postings)])
        rows = chunk_rows(catalog, keys)
        rarities = np.repeat(self._rarity, [len(posting.chunks) for posting in self._postings])
        share = self._rarity / self.total
        exact = np.array([term.exact for term in self._terms], bool)
        tells = np.array([telling(term.key) for term in self._terms], np.float32)
        shares = {
            "uncommon": _sums(self._slots, self._scores * tells.take(self._which), self._size) / self.total**0.5,
            "coverage": _sums(self._slots, share.take(self._which), self._size),
            "identifiers": _sums(self._slots, (share * exact).take(self._which), self._size),
            "near_words": self._near_words(near) / self.total,
        }
        in_chunk = _sums(rows, rarities, catalog.chunks.shape[1])
        return WordMatches(self._snapshot.moment, self.total, self.bm25, shares, in_chunk)

    def _near_words(self, near: Sequence[Neighbours]) -> Floats:
        """What each memory would gain if every query word could be replaced by its best neighbour."""
        listed = [(term, key, cosine) for term, neighbours in enumerate(near) for key, cosine in neighbours]
        if not listed:
            return np.zeros(self._size, np.float32)
        terms, keys, cosines = (list(column) for column in zip(*listed, strict=True))
        catalog, postings = self._snapshot.catalog, self._snapshot.postings(keys)
        worth = np.minimum(self._rarity[terms], _rarity(catalog, postings, list(map(_prior, keys)))) * cosines
        own = np.zeros((len(near), self._size), np.float32)
        widened = slice(np.searchsorted(self._which, len(near)))
        own[self._which[widened], self._slots[widened]] = self._scores[widened]
        which, slots, frequency = _saturated(catalog, postings)
        cells = np.take(terms, which) * self._size + slots
        gains = np.zeros_like(own)
        np.maximum.at(gains.ravel(), cells, (worth.take(which) * frequency).astype(np.float32) - own.take(cells))
        gain: Floats = gains.sum(axis=0)
        return gain

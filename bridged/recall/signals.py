"""Finds the candidates for a query and measures each of them.

Keywords and vectors each nominate their best memories. Every signal is then computed exactly for every candidate, on
a scale that does not depend on the other candidates, so that HNSW and the exact scan rank alike.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bridged.store.catalog import SLOT, TEXT, Floats, Ints, Mask
from bridged.store.embedder import Embedding
from bridged.store.index import Index
from bridged.store.index_db import ORDINAL_BITS
from bridged.store.vectors import best
from bridged.text.terms import Term

# BM25's usual constants, and how many times a word of the name or description counts.
_K1, _B, _HEAD_WEIGHT = 1.2, 0.75, 3.0
_MIN_CANDIDATES = 40
_CHUNKS_PER_CANDIDATE = 3
_BROAD = 0.9  # a scope this wide is searched whole, and filtered afterwards


@dataclass(frozen=True)
class Query:
    terms: Sequence[Term]
    embedding: Embedding | None


@dataclass(frozen=True)
class Candidates:
    slots: Ints
    signals: dict[str, Floats]  # by name, one value for each slot
    rows: Ints  # their chunks' rows in the catalog, one memory after another
    bounds: list[int]  # where each memory starts among those, and where the last one ends
    fit: Floats  # how well each of those chunks matches

    def fit_of(self, at: int) -> Floats:
        return self.fit[self.bounds[at] : self.bounds[at + 1]]

    def best_row(self, at: int) -> int:
        return int(self.rows[self.bounds[at] + self.fit_of(at).argmax()])


def keyword_scores(index: Index, terms: Sequence[Term]) -> Floats:
    """BM25, by slot."""
    catalog = index.catalog
    scores = np.zeros(len(catalog.alive), np.float32)
    average = max(catalog.total_words / max(len(catalog), 1), 1)
    for term in terms:
        posting = index.postings.get(term.key)
        rarity = term.weight * math.log(1 + (len(catalog) - len(posting.slots) + 0.5) / (len(posting.slots) + 0.5))
        frequency = _HEAD_WEIGHT * posting.in_head + posting.in_body
        saturation = _K1 * (1 - _B + _B * catalog.words[posting.slots] / average)
        scores[posting.slots] += rarity * frequency / (frequency + saturation)
    return scores


def gather(index: Index, query: Query, scope: Mask, here: str | None, limit: int) -> Candidates:
    """The caller holds the index's lock."""
    catalog = index.catalog
    count = max(_MIN_CANDIDATES, 2 * limit)
    postings = [index.postings.get(term.key) for term in query.terms]
    rarities = [
        term.weight * math.log(1 + (len(catalog) - len(posting.slots) + 0.5) / (len(posting.slots) + 0.5))
        for term, posting in zip(query.terms, postings, strict=True)
    ]
    keyword = np.zeros(len(scope), np.float32)
    average = max(catalog.total_words / max(len(catalog), 1), 1)
    exact = np.zeros(len(scope), np.float32)
    for term, posting, rarity in zip(query.terms, postings, rarities, strict=True):
        if term.exact:
            exact[posting.slots] += rarity
        frequency = _HEAD_WEIGHT * posting.in_head + posting.in_body
        saturation = _K1 * (1 - _B + _B * catalog.words[posting.slots] / average)
        keyword[posting.slots] += rarity * frequency / (frequency + saturation)
    keyword *= scope / (sum(rarities) or 1)

    chosen = np.zeros(len(scope), bool)
    matching = np.flatnonzero(keyword)
    chosen[matching[best(keyword[matching], count)]] = True
    if query.embedding:
        among = None if scope.sum() >= _BROAD * len(catalog) else catalog.texts_of(scope)
        texts, _ = index.vectors.nearest(query.embedding.vector, count * _CHUNKS_PER_CANDIDATE, among)
        near = np.zeros(len(catalog.uses), bool)
        near[texts] = True
        chosen[catalog.chunks[SLOT][near.take(catalog.chunks[TEXT])]] = True
    slots = np.flatnonzero(chosen & scope)
    if not len(slots):
        return Candidates(slots, {}, slots, [], keyword[:0])

    rows, starts = catalog.rows_of(slots)
    cosines: Floats = np.zeros(len(rows), np.float32)
    if query.embedding:
        cosines = index.vectors.get(catalog.chunks[TEXT][rows]) @ query.embedding.vector * query.embedding.known
        if (waiting := (cosines == 0) & (catalog.chunks[TEXT][rows] > 0)).any() and not waiting.all():
            # A passage whose vector is still to come is taken to be typical, not unrelated.
            cosines[waiting & np.repeat(keyword[slots] > 0, catalog.chunk_count[slots])] = np.median(cosines[~waiting])
    coverage = np.zeros(catalog.chunks.shape[1], np.float32)
    for posting, rarity in zip(postings, rarities, strict=True):
        coverage[catalog.first_chunk[posting.keys >> ORDINAL_BITS] + (posting.keys & ((1 << ORDINAL_BITS) - 1))] += (
            rarity
        )
    fit = cosines + coverage[rows] / (sum(rarities) or 1)
    signals = {
        "meaning": np.maximum.reduceat(cosines, starts),
        "keywords": keyword[slots],
        "identifiers": exact[slots] / (sum(rarities) or 1),
        "index_file": catalog.is_index[slots].astype(np.float32),
        "this_project": catalog.projects.among([here] if here else [])[slots].astype(np.float32),
    }
    return Candidates(slots, signals, rows, [*starts.tolist(), len(rows)], fit)

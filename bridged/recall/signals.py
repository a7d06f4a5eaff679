"""Finds the candidates for a query and measures each of them.

Keywords and vectors each nominate their best memories. Every signal is then computed exactly for every candidate, on
a scale that does not depend on the other candidates, so that HNSW and the exact scan rank alike.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from bridged.indexing.folds import View
from bridged.recall.keywords import Keywords
from bridged.recall.learning import learned
from bridged.recall.library import Library
from bridged.recall.query import Query
from bridged.store.catalog import SLOT, TEXT, Floats, Ints, Mask
from bridged.store.embedder import Embedding
from bridged.store.index import Index
from bridged.store.vectors import best

_MIN_NOMINEES = 30  # from each side
_CHUNKS_PER_NOMINEE = 1.5
_BROAD = 0.9  # a scope this wide is searched whole, and filtered afterwards
_SHORT_WORDS, _LONG_WORDS = 80, 1000  # beyond these, length says nothing more
_GIST_REACH = 0.12  # a long note on many subjects has no gist, and is not held further than this below its best passage


@dataclass(frozen=True)
class Candidates:
    slots: Ints
    signals: dict[str, Floats]  # by name, one value for each slot
    trust: Floats  # how far each one's vector signals can be believed
    bounds: list[int]  # where each memory's chunks start in `fit`, and where the last one's end
    fit: Floats  # how well each chunk matches

    def best_passage(self, at: int) -> int:
        """Its place among the memory's chunks: 0, the head, only if there is no body."""
        body = self.fit[self.bounds[at] + 1 : self.bounds[at + 1]]
        return int(body.argmax()) + 1 if len(body) else 0


def gather(
    library: Library, query: Query, view: View, here: str | None, limit: int, also: Collection[int] = ()
) -> Candidates | None:
    """The caller holds the index's lock. `also` are slots to measure whether or not anything nominates them."""
    index, catalog = library.index, library.index.catalog
    embedding = query.for_index(index).embedding
    keywords = Keywords(index, query.terms)
    np.maximum.at(keywords.bm25, view.shown, keywords.bm25[view.hidden])  # a copy may have a name of its own
    count = max(_MIN_NOMINEES, 2 * limit)
    own = catalog.homes.among([here] if here else [])

    chosen = np.zeros(len(view.mask), bool)
    chosen[list(also)] = True
    scopes = [(view.mask, count)]
    if here and 0 < (view.mask & own).sum() < view.mask.sum():  # what is preferred must get the chance to be
        scopes.append((view.mask & own, count // 3))
    for scope, wanted in scopes:
        matching = (scope & (keywords.bm25 > 0)).nonzero()[0]
        chosen[matching[best(keywords.bm25[matching], wanted)]] = True
        if embedding and embedding.trust:
            among = None if scope.sum() >= _BROAD * len(catalog) else catalog.texts_of(scope)
            chosen[_nearest(index, embedding, among, scope, wanted, limit)] = True
    slots = (chosen & view.mask).nonzero()[0]
    if not len(slots):
        return None

    rows, starts = catalog.rows_of(slots)
    signals, words_in_chunk = keywords.measure(slots, starts, len(rows), query.near)
    meaning, gist, trust, cosines = _measure_meaning(index, embedding, slots, catalog.chunks[TEXT][rows], starts)
    signals = {
        "meaning": meaning,
        "gist": gist,
        **signals,
        "length": np.log(catalog.words[slots].clip(_SHORT_WORDS, _LONG_WORDS) / _SHORT_WORDS),
        "index_file": catalog.is_index[slots].astype(np.float32),
        "this_project": own[slots].astype(np.float32),
        "learned": learned(catalog, slots, library.standings),
    }
    return Candidates(slots, signals, trust, [*starts.tolist(), len(rows)], cosines + words_in_chunk)


def _nearest(index: Index, embedding: Embedding, among: Ints | None, scope: Mask, wanted: int, enough: int) -> Ints:
    """The memories that hold the nearest passages. One long note may hold them all, and then we look further."""
    catalog = index.catalog
    count = int(wanted * _CHUNKS_PER_NOMINEE)
    while True:
        texts, _ = index.vectors.nearest(embedding.vector, count, among)
        near = np.zeros(len(catalog.uses), bool)
        near[texts] = True
        slots: Ints = np.unique(catalog.chunks[SLOT][near.take(catalog.chunks[TEXT])])
        if len(texts) < count or scope[slots].sum() >= min(enough, wanted) or count > 16 * wanted:
            return slots
        count *= 4


def _measure_meaning(
    index: Index, embedding: Embedding | None, slots: Ints, texts: Ints, starts: Ints
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each memory the cosine of its best chunk, that of its chunks' mean, and their trust; and each chunk's."""
    nothing = np.zeros(len(starts), np.float32)
    if not embedding or not len(index.vectors):
        return nothing, nothing, nothing, np.zeros(len(texts), np.float32)
    vectors, held = index.vectors.get(texts), index.vectors.holds(texts)
    raw = vectors @ embedding.vector
    cosines = np.where(held, (raw - embedding.zero) * embedding.scale, 0)
    lengths = index.catalog.sum_lengths[slots]
    counts = np.diff(starts, append=len(texts))
    for at in (lengths == 0).nonzero()[0].tolist():
        own = slice(starts[at], starts[at] + counts[at])
        summed = vectors[own].sum(axis=0)
        lengths[at] = np.sqrt(summed @ summed)
    complete = np.logical_and.reduceat(held | (texts == 0), starts)
    index.catalog.sum_lengths[slots[complete]] = lengths[complete]
    meaning = np.maximum.reduceat(cosines, starts)
    gist = (np.add.reduceat(raw, starts) / np.maximum(lengths, 1e-6) - embedding.zero) * embedding.scale
    gist = np.maximum(gist, meaning - _GIST_REACH)
    embedded = lengths > 0
    if not embedded.all():  # a memory whose vectors are still to come is taken to be typical, not unrelated
        for values in (meaning, gist):
            values[~embedded] = np.median(values[embedded]) if embedded.any() else 0
    return meaning * embedding.trust, gist * embedding.trust, embedded * embedding.trust, cosines * embedding.trust

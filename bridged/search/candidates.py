"""Finds the candidates for a query and measures each of them.

Keywords and vectors each nominate their best memories. Every signal is then computed exactly for every candidate, on
a scale that does not depend on the other candidates, so that HNSW and the exact scan rank alike.
"""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from bridged.embedding.arrays import Floats, Ints, Mask, best
from bridged.embedding.model import Embedding
from bridged.embedding.profile import GIST_REACH
from bridged.feedback.standings import Standings
from bridged.feedback.weights import blame, learned, outcomes
from bridged.index.catalog import TEXT
from bridged.index.folds import Folded
from bridged.index.snapshot import Snapshot
from bridged.search.query import Query

_MIN_NOMINEES = 30  # from each side
_CHUNKS_PER_NOMINEE = 1.5
_BROAD = 0.9  # a scope this wide is searched whole, and filtered afterwards
_SHORT_WORDS, _LONG_WORDS = 80, 1000  # beyond these, length says nothing more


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
    snapshot: Snapshot, standings: Standings, query: Query, view: Folded, here: str | None, limit: int, also: Set[int]
) -> Candidates | None:
    """`also` are slots to measure whether or not anything nominates them."""
    catalog = snapshot.catalog
    embedding, words = query.embedding_for(snapshot), query.words_in(snapshot)
    bm25 = words.bm25.copy()
    np.maximum.at(bm25, view.shown, bm25[view.hidden])  # a copy may have a name of its own
    count = max(_MIN_NOMINEES, 2 * limit)
    own = catalog.homes.among([here] if here else [])

    chosen = np.zeros(len(view.mask), bool)
    chosen[list(also)] = True
    scopes = [(view.mask, count)]
    if here and 0 < (view.mask & own).sum() < view.mask.sum():  # what is preferred must get the chance to be
        scopes.append((view.mask & own, count // 3))
    for scope, wanted in scopes:
        matching = (scope & (bm25 > 0)).nonzero()[0]
        chosen[matching[best(bm25[matching], wanted)]] = True
        if embedding and embedding.trust:
            among = None if scope.sum() >= _BROAD * len(catalog) else catalog.texts_of(scope)
            chosen[_nearest(snapshot, embedding, among, scope, wanted, limit)] = True
    slots = (chosen & view.mask).nonzero()[0]
    if not len(slots):
        return None

    rows, starts = catalog.rows_of(slots)
    in_chunk = words.in_chunk.take(rows)
    scale = words.total**0.5  # between a sum, which favours long queries, and a share, which favours short ones
    meaning, gist, trust, cosines = _measure_meaning(snapshot, embedding, slots, catalog.chunks[TEXT][rows], starts)
    signals = {
        "meaning": meaning,
        "gist": gist,
        "keywords": bm25[slots] / scale,
        "passage": np.maximum.reduceat(in_chunk, starts) / scale,
        **{name: values[slots] for name, values in words.shares.items()},
        "length": np.log(catalog.words[slots].clip(_SHORT_WORDS, _LONG_WORDS) / _SHORT_WORDS),
        "index_file": catalog.is_index[slots].astype(np.float32),
        "this_project": own[slots].astype(np.float32),
        "learned": learned(catalog, slots, standings),
        "outcomes": outcomes(catalog, slots, standings),
        "voted_down": blame(catalog, slots, standings),
    }
    return Candidates(slots, signals, trust, [*starts.tolist(), len(rows)], cosines + in_chunk / words.total)


def _nearest(
    snapshot: Snapshot, embedding: Embedding, among: Ints | None, scope: Mask, wanted: int, enough: int
) -> Ints:
    """The memories that hold the nearest passages. One long note may hold them all, and then we look further."""
    count = int(wanted * _CHUNKS_PER_NOMINEE)
    while True:
        slots, exhausted = snapshot.nearest(embedding.vector, count, among)
        if exhausted or scope[slots].sum() >= min(enough, wanted) or count > 16 * wanted:
            return slots
        count *= 4


def _measure_meaning(
    snapshot: Snapshot, embedding: Embedding | None, slots: Ints, texts: Ints, starts: Ints
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each memory the cosine of its best chunk, that of its chunks' mean, and their trust; and each chunk's."""
    nothing = np.zeros(len(starts), np.float32)
    if not embedding or not snapshot.embedded:
        return nothing, nothing, nothing, np.zeros(len(texts), np.float32)
    raw, lengths = snapshot.cosines(embedding.vector, texts), snapshot.sum_lengths(slots)
    cosines = snapshot.profile.relevance(raw) * snapshot.has_vectors(texts)
    meaning = np.maximum.reduceat(cosines, starts)
    gist = snapshot.profile.relevance(np.add.reduceat(raw, starts) / np.maximum(lengths, 1e-6))
    gist = np.maximum(gist, meaning - GIST_REACH)
    embedded = lengths > 0
    if not embedded.all():  # a memory whose vectors are still to come is taken to be typical, not unrelated
        for values in (meaning, gist):
            values[~embedded] = np.median(values[embedded]) if embedded.any() else 0
    return meaning * embedding.trust, gist * embedding.trust, embedded * embedding.trust, cosines * embedding.trust

"""What one memory's score does to another's: hops along the graph, index files, and notes that have been superseded.

Each returns what it adds, by slot. The caller holds the index's lock.
"""

from dataclasses import dataclass

from bridged.indexing.folds import newest_first
from bridged.recall import graph
from bridged.store.catalog import Entry, Mask
from bridged.store.index import Index
from bridged.text.links import links_in
from bridged.text.snippets import best_line

Scores = dict[int, float]

# Tuned on the multi-hop queries of benchmarks/tune.py's half.
_SEEDS = 2
_PULL = 0.95  # of the way from a neighbour's own score up to that of the memory that it was reached from
_SEED_REACH = 0.1  # a memory further than this behind the best is not worth following
_EVEN = 0.04  # scores this close match a query equally
_NUDGE = 0.0002


@dataclass(frozen=True)
class Route:
    origin: Entry
    edge: graph.Edge
    strength: float


def routes_from_best(index: Index, scores: Scores, visited: set[int], scope: Mask) -> list[Route]:
    """One hop, from the best memories that have not been followed yet. An index file leads everywhere, so nowhere."""
    catalog = index.catalog
    notes = sorted((slot for slot in scores if not catalog.is_index[slot]), key=lambda slot: -scores[slot])
    reached = [slot for slot in notes if slot not in visited][:_SEEDS]
    routes = []
    for slot in reached:
        if visited or scores[slot] >= scores[notes[0]] - _SEED_REACH:
            edges = [edge for edge in graph.neighbours(index, catalog.by_slot[slot], scope) if not edge.entry.is_index]
            routes += [Route(catalog.by_slot[slot], edge, graph.strength(index, edge, len(edges))) for edge in edges]
    visited.update(route.origin.slot for route in routes)
    return routes


def spread(routes: list[Route], own: Scores) -> dict[int, tuple[float, Route]]:
    """Routes are in the order that they were found. A neighbour never overtakes the memory that it was reached from."""
    lifts: dict[int, tuple[float, Route]] = {}
    for route in routes:
        origin, slot = route.origin.slot, route.edge.entry.slot
        behind = own[origin] + (lifts[origin][0] if origin in lifts else 0) - own[slot]
        if (lift := _PULL * route.strength * behind) > (lifts[slot][0] if slot in lifts else 0):
            lifts[slot] = lift, route
    return lifts


def pointed_to(index: Index, entry: Entry, passage: str, wanted: list[str], scores: Scores) -> Entry | None:
    """The note behind the line of an index file that matches; None if that line is a fact of its own."""
    links = links_in(best_line(passage, wanted) or passage)
    notes = filter(None, (graph.named(index, entry, link.target) for link in links))
    return max(notes, key=lambda note: scores.get(note.slot, -1), default=None)


def ahead_of_index(pointers: dict[int, int], scores: Scores) -> Scores:
    """An index file never outranks the note that it points to."""
    lifts: Scores = {}
    for index_slot, slot in pointers.items():
        if slot in scores and scores[slot] <= scores[index_slot]:
            lifts[slot] = max(lifts.get(slot, 0), scores[index_slot] - scores[slot] + _NUDGE)
    return lifts


def superseded(index: Index, scores: Scores, coverage: Scores) -> Scores:
    """Of two that disagree, the older goes behind the newer, unless the query has a word that only the older has."""
    drops: Scores = {}
    disputed = (index.catalog.by_slot[slot] for slot in index.disputed() & scores.keys())
    for entry in sorted(disputed, key=newest_first):
        for newer in index.conflicts_of(entry):
            if newer.slot in scores and newest_first(newer) < newest_first(entry):
                lead = scores[entry.slot] + drops.get(entry.slot, 0) - scores[newer.slot] - drops.get(newer.slot, 0)
                if (
                    0 <= lead <= _EVEN * max(1, 2 * scores[entry.slot])
                    and coverage[newer.slot] >= coverage[entry.slot] - 1e-6
                ):
                    drops[entry.slot] = drops.get(entry.slot, 0) - lead - _NUDGE
    return drops

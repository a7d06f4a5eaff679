"""What one memory's score does to another's: hops along the graph, index files, and the newer of two that disagree."""

from collections.abc import Callable

import numpy as np

from bridged.index.catalog import Entry, newest_first
from bridged.index.folds import Folded
from bridged.index.snapshot import Snapshot
from bridged.markdown.links import links_in
from bridged.search import graph
from bridged.search.graph import Route
from bridged.search.pipeline import Pool, Scores
from bridged.search.query import Query
from bridged.text.snippets import best_line, needles

# Tuned on the multi-hop queries of benchmarks/tune.py's half.
_SEEDS = 2
_PULL = 0.95  # of the way from a neighbour's own score up to that of the memory that it was reached from
_SEED_REACH = 0.1  # a memory further than this behind the best is not worth following
NUDGE = 0.0002
_EVEN = 0.04  # scores this close match a query equally


def follow_links(pool: Pool, hops: int) -> None:
    routes: list[Route] = []
    visited: set[int] = set()
    for hop in range(hops):
        frontier = {slot: score for slot, score in pool.scores.items() if not hop or slot in pool.routes}
        routes += _routes_from_best(pool, frontier, visited)
        pool.include({route.edge.entry.slot for route in routes})
        lifts = _spread(routes, pool.own)
        pool.routes = {slot: route for slot, (_, route) in lifts.items()}
        pool.adjust("hops", {slot: lift for slot, (lift, _) in lifts.items()})


def _routes_from_best(pool: Pool, scores: Scores, visited: set[int]) -> list[Route]:
    """One hop, from the best memories that have not been followed yet. An index file leads everywhere, so nowhere."""
    snapshot, catalog = pool.snapshot, pool.snapshot.catalog
    notes = sorted((slot for slot in scores if not catalog.is_index[slot]), key=lambda slot: -scores[slot])
    routes = []
    for slot in [slot for slot in notes if slot not in visited][:_SEEDS]:
        if visited or scores[slot] >= scores[notes[0]] - _SEED_REACH:
            origin = catalog.by_slot[slot]
            edges = [
                edge for edge in graph.neighbours(snapshot, origin, pool.policy.view.mask) if not edge.entry.is_index
            ]
            routes += [Route(origin, edge, graph.strength(snapshot, edge, len(edges))) for edge in edges]
    visited.update(route.origin.slot for route in routes)
    return routes


def _spread(routes: list[Route], own: Scores) -> dict[int, tuple[float, Route]]:
    """Routes are in the order that they were found. A neighbour never overtakes the memory that it was reached from."""
    lifts: dict[int, tuple[float, Route]] = {}
    for route in routes:
        origin, slot = route.origin.slot, route.edge.entry.slot
        behind = own[origin] + (lifts[origin][0] if origin in lifts else 0) - own[slot]
        if (lift := _PULL * route.strength * behind) > (lifts[slot][0] if slot in lifts else 0):
            lifts[slot] = lift, route
    return lifts


def put_notes_before_indexes(pool: Pool) -> None:
    """An index file never outranks the note that its matching line points to."""
    pointers = {}
    if not (indexes := [entry for entry in pool.leaders() if entry.is_index]):
        return
    for match in pool.matches(indexes):
        links = links_in(best_line(match.passage, needles(pool.query.terms)) or match.passage)
        notes = filter(None, (graph.named(pool.snapshot, match.entry, link.target) for link in links))
        note = max(notes, key=lambda note: pool.own.get(note.slot, -1), default=None)
        if note and pool.policy.view.mask[note.slot]:
            pointers[match.entry.slot] = note.slot
    pool.include(set(pointers.values()))
    scores = pool.own | pool.scores
    lifts: Scores = {}
    for index_slot, slot in pointers.items():
        if slot in scores and scores[slot] <= scores[index_slot]:
            lifts[slot] = max(lifts.get(slot, 0), scores[index_slot] - scores[slot] + NUDGE)
    pool.adjust("listed_in_index", lifts)


def _precedence(snapshot: Snapshot, query: Query) -> Callable[[Entry], tuple[object, ...]]:
    """The winner sorts first."""
    coverage = query.words_in(snapshot).shares["coverage"]
    return lambda entry: (-round(float(coverage[entry.slot]), 5), newest_first(entry))


def put_superseded_behind(pool: Pool) -> None:
    """For a search, which shows both."""
    snapshot, scores = pool.snapshot, pool.scores
    drops: Scores = {}
    if disputed := [snapshot.catalog.by_slot[slot] for slot in snapshot.disputed & scores.keys()]:
        precedence = _precedence(snapshot, pool.query)
        for entry in sorted(disputed, key=newest_first):
            for newer in snapshot.conflicts_of(entry):
                wins = newest_first(newer) < newest_first(entry) and precedence(newer) < precedence(entry)
                if newer.slot in scores and wins:
                    lead = scores[entry.slot] + drops.get(entry.slot, 0) - scores[newer.slot] - drops.get(newer.slot, 0)
                    if 0 <= round(lead, 9) <= _EVEN * max(1, 2 * scores[entry.slot]):
                        drops[entry.slot] = drops.get(entry.slot, 0) - lead - NUDGE
    pool.adjust("superseded", drops)


def without_superseded(snapshot: Snapshot, query: Query, view: Folded) -> Folded:
    """For the hook: within one project, the winner stands for both."""
    winners = {}
    if disputed := [snapshot.catalog.by_slot[slot] for slot in snapshot.disputed if view.mask[slot]]:
        precedence = _precedence(snapshot, query)
        for entry in disputed:
            rivals = [each for each in snapshot.conflicts_of(entry) if each.home == entry.home and view.mask[each.slot]]
            if (winner := min([entry, *rivals], key=precedence)) is not entry:
                winners[entry.slot] = winner.slot
    if not winners:
        return view
    mask = view.mask.copy()
    mask[list(winners)] = False
    return Folded(mask, np.append(view.hidden, list(winners)), np.append(view.shown, list(winners.values())))

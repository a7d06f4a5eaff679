"""Of two memories that disagree the newer wins, unless the query has a word that only the older has."""

from collections.abc import Callable

import numpy as np

from bridged.index.catalog import Entry, newest_first
from bridged.index.folds import View
from bridged.index.snapshot import Snapshot
from bridged.recall.adjustments import NUDGE
from bridged.recall.pipeline import Pool, Scores
from bridged.recall.query import Query

_EVEN = 0.04  # scores this close match a query equally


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
                    if 0 <= lead <= _EVEN * max(1, 2 * scores[entry.slot]):
                        drops[entry.slot] = drops.get(entry.slot, 0) - lead - NUDGE
    pool.adjust("superseded", drops)


def without_superseded(snapshot: Snapshot, query: Query, view: View) -> View:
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
    return View(mask, np.append(view.hidden, list(winners)), np.append(view.shown, list(winners.values())))

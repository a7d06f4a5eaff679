"""What feedback, validations and rewards say about a memory, as one bounded number."""

import math

import numpy as np

from bridged.arrays import Floats, Ints
from bridged.index.catalog import Catalog
from bridged.store.standings import Standings, Tally

_VALIDATION = 0.5  # of one helpful feedback
_SATURATION = 3.0  # three votes say most of what any number can
_REWARD = 0.5
_MAX_VOTED_DOWN = 8
VOTED_DOWN_ODDS = 0.5  # what each takes from the log odds that a memory bears on a moment


def approval(tally: Tally) -> float:
    return math.tanh((tally.helpful - tally.unhelpful + _VALIDATION * tally.validations) / _SATURATION)


def voted_down(tally: Tally) -> int:
    """Praise must saturate, or it would lift a memory where it is irrelevant. Blame has no such danger."""
    return min(max(tally.unhelpful - tally.helpful, 0), _MAX_VOTED_DOWN)


def blame(catalog: Catalog, slots: Ints, standings: Standings) -> Floats:
    values = np.zeros(len(slots), np.float32)
    if standings.tallies:
        values += [voted_down(standings.tally(catalog.by_slot[slot].id)) for slot in slots.tolist()]
    return values


def learned(catalog: Catalog, slots: Ints, standings: Standings) -> Floats:
    """From -1 to 1 for each memory; 0 for one that nobody has rated."""
    values: Floats = _REWARD * 2 * (catalog.rewards[slots] - 0.5)
    if standings.tallies:
        values += [approval(standings.tally(catalog.by_slot[slot].id)) for slot in slots.tolist()]
    return np.clip(values, -1, 1)

"""What feedback, validations and rewards say about a memory, as one bounded number."""

import math

import numpy as np

from bridged.arrays import Floats, Ints
from bridged.index.catalog import Catalog
from bridged.store.standings import Standings, Tally

_VALIDATION = 0.5  # of one helpful feedback
_SATURATION = 3.0  # three votes say most of what any number can
_REWARD = 0.5


def approval(tally: Tally) -> float:
    return math.tanh((tally.helpful - tally.unhelpful + _VALIDATION * tally.validations) / _SATURATION)


def learned(catalog: Catalog, slots: Ints, standings: Standings) -> Floats:
    """From -1 to 1 for each memory; 0 for one that nobody has rated."""
    values: Floats = _REWARD * 2 * (catalog.rewards[slots] - 0.5)
    if standings.tallies:
        values += [approval(standings.tally(catalog.by_slot[slot].id)) for slot in slots.tolist()]
    return np.clip(values, -1, 1)

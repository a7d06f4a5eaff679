"""What votes, validations, rewards and outcomes say about a memory, as bounded numbers."""

import math

import numpy as np

from bridged.embedding.arrays import Floats, Ints
from bridged.feedback.standings import Standings, Tally
from bridged.index.catalog import Catalog, Entry

_VALIDATION = 0.5  # of one helpful feedback
_SATURATION = 3.0  # three votes say most of what any number can
_REWARD = 0.5
_MAX_VOTED_DOWN = 8
VOTED_DOWN_ODDS = 0.8  # what each takes from the log odds that a memory bears on a moment
# Chosen, not fitted: one outcome is a quarter of a vote, and all that there can be are less than two votes.
OUTCOMES_SHARE = 0.5  # of what `learned` can do
_OUTCOMES_SATURATION = 6.0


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


def outcome_of(entry: Entry, standings: Standings) -> float:
    """From -1 to 1, by what agents did after they were given it."""
    if not standings.usage.has_outcomes(entry.id):
        return 0
    seen = standings.usage.outcomes(entry.id)
    return math.tanh((seen["followed"] + seen["changed"] - seen["overridden"]) / _OUTCOMES_SATURATION)


def outcomes(catalog: Catalog, slots: Ints, standings: Standings) -> Floats:
    return np.array([outcome_of(catalog.by_slot[slot], standings) for slot in slots.tolist()], np.float32)


def outcomes_as_why(entry: Entry, standings: Standings) -> dict[str, float]:
    """For a memory that was chosen without being ranked."""
    return {"outcomes": round(value, 3)} if (value := outcome_of(entry, standings)) else {}


def usage_of(entry: Entry, standings: Standings) -> dict[str, int]:
    usage = standings.usage.of(entry.id)
    counts = {name: getattr(usage, name) for name in ("quoted", "pointed", "followed", "changed", "overridden")}
    return counts | {"worked": 0}  # a documented field, which only learned fixes raised

"""The ranker: a pure function from named signals to what each adds to the score."""

import numpy as np

from bridged.embedding import profile
from bridged.embedding.arrays import Floats, Mask
from bridged.feedback.weights import OUTCOMES_SHARE
from bridged.wire.records import Mode

Signals = dict[str, Floats]

_PRIORS = ("length", "index_file", "this_project")
_LEARNING = 0.08  # of a memory's own relevance: enough to reorder close matches, and nothing for an irrelevant one
_VOTED_DOWN = 0.04  # likewise, for each vote
_USED = {
    "semantic": ("meaning", "index_file", "this_project"),
    "keyword": ("keywords", "passage", "coverage", "identifiers", *_PRIORS),
}
_RRF_K = 60


def contributions(signals: Signals, mode: Mode = "hybrid", weights: dict[str, float] = profile.RANKING) -> Signals:
    if mode == "rrf":
        sides: dict[str, Mode] = {"meaning": "semantic", "keywords": "keyword"}
        return {
            name: _reciprocal_ranks(total(contributions(signals, side, weights))) * (signals[name] > 0)
            for name, side in sides.items()
        }
    parts = {name: weights[name] * signals[name] for name in _USED.get(mode, weights)}
    relevance = total({name: part for name, part in parts.items() if name not in _PRIORS})
    shares = {"learned": _LEARNING, "outcomes": OUTCOMES_SHARE * _LEARNING, "voted_down": -_VOTED_DOWN}
    return parts | {name: share * signals[name] * np.maximum(relevance, 0) for name, share in shares.items()}


def total(parts: Signals) -> Floats:
    scores: Floats = np.array(list(parts.values()), np.float64).sum(axis=0)
    return scores


def is_hit(signals: Signals, trust: Floats, mode: Mode, least: float = profile.MIN_MEANING) -> Mask:
    by_meaning = (signals["meaning"] >= least * trust) & (trust > 0)
    hits: Mask = by_meaning if mode == "semantic" else by_meaning | (signals["keywords"] > 0)
    return hits


def _reciprocal_ranks(scores: Floats) -> Floats:
    ranks: Floats = 1 / (_RRF_K + 1 + np.searchsorted(np.sort(-scores), -scores))
    return ranks

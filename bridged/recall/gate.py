"""How likely it is that a memory bears on a prompt: a logistic model over the ranker's signals.

Ranking says which memory is the best there is. The gate also has to say whether that is any good, so it looks at
absolute evidence, at how far the memory stands out, and at how many others had the chance to match by accident.
Fitted by benchmarks/tune.py on homes of five notes, of one project and of the whole corpus at once.
"""

import math
from dataclasses import dataclass

import numpy as np

from bridged.embedding import profile
from bridged.embedding.arrays import Mask
from bridged.feedback.weights import OUTCOMES_SHARE, VOTED_DOWN_ODDS
from bridged.search import ranking
from bridged.search.candidates import Candidates
from bridged.search.ranking import Signals

_CONVINCING = 14  # a score beyond this, in log odds, is no surer
_MAX_LEAD = 4
_CROWD = 7
_LEARNING = 1.0  # in log odds, for all the feedback there can be
# These multiply the odds that are needed. They were set on the tuning projects of benchmarks/moments.py.
_POINTER_ODDS = 0.15
_CONTEXT_QUOTE_ODDS, _CONTEXT_POINTER_ODDS = 3, 1.3


def features(found: Candidates, in_scope: int, *, piece: bool) -> Signals:
    signals = found.signals | {"outcomes": np.zeros(len(found.slots), np.float32)}  # see `score`
    odds = profile.SHARPNESS * ranking.total(ranking.contributions(signals))
    trust = np.maximum(found.trust, 1e-6)
    runner_up = np.sort(odds)[-2] if len(odds) > 1 else odds[0] - _MAX_LEAD
    others = np.sort(signals["meaning"] / trust)[-_CROWD - 1 : -1]
    constants = {
        "bias": 1,
        "crowd": others.mean() if len(others) else 0,  # a prompt that is close to many memories is about none of them
        "in_scope": math.log(in_scope),
        "piece": piece,  # one line of a long prompt
    }
    return {
        "score": np.minimum(odds, _CONVINCING),
        "share": np.maximum(odds - np.logaddexp.reduce(odds), -8),  # the log of its chance, if any memory is wanted
        "lead": (odds - runner_up).clip(-_MAX_LEAD, _MAX_LEAD),
        "gist": signals["gist"] / trust,
        "keywords": np.sqrt(signals["keywords"]),
        "coverage": signals["coverage"],
        **{name: np.full(len(odds), float(value)) for name, value in constants.items()},
    }


def score(found: Candidates, in_scope: int, bar: float, *, piece: bool = False) -> tuple[Signals, Mask]:
    values = features(found, in_scope, piece=piece)
    read, unread = (
        ranking.total({name: weight * values[name] for name, weight in weights.items()})
        for weights in (profile.GATE_WITH_MEANING, profile.GATE_KEYWORDS_ALONE)
    )
    odds = found.trust * read + (1 - found.trust) * unread + _LEARNING * found.signals["learned"]
    # Outcomes must hide no note. So they only add, and stay out of the features, where one's gain is another's loss.
    odds += OUTCOMES_SHARE * _LEARNING * np.maximum(found.signals["outcomes"], 0)
    odds -= VOTED_DOWN_ODDS * found.signals["voted_down"]
    confidence = 1 / (1 + np.exp(-odds.clip(-30, 30)))
    return {"confidence": confidence}, confidence >= bar


@dataclass(frozen=True)
class Bars:
    """The confidence that each takes."""

    quote: float
    pointer: float


def bars(min_confidence: float) -> Bars:
    return Bars(min_confidence, _scaled(min_confidence, _POINTER_ODDS))


def with_context(alone: Bars) -> Bars:
    """A whole turn touches many subjects, and the user asked about none of them in so many words."""
    return Bars(_scaled(alone.quote, _CONTEXT_QUOTE_ODDS), _scaled(alone.pointer, _CONTEXT_POINTER_ODDS))


def _scaled(confidence: float, odds: float) -> float:
    return confidence * odds / (1 - confidence + confidence * odds)


def stricter(threshold: float) -> float:
    """For another project's memory, and for a failed command, where nobody asked anything."""
    return 1 - (1 - threshold) * 0.5

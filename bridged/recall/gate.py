"""How likely it is that a memory bears on a prompt: a logistic model over the ranker's signals.

Ranking says which memory is the best there is. The gate also has to say whether that is any good, so it looks at
absolute evidence, at how far the memory stands out, and at whether the words that match are ones that everybody types.
Fitted by benchmarks/tune_gate.py, on real prompts and written ones, in homes from five notes to the whole corpus.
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
from bridged.text.prompts import WHOLE_CHARACTERS

_CONVINCING = 14  # a score beyond this, in log odds, is no surer
_MAX_LEAD = 4
_CROWD = 7
# If the model can read the text and finds a memory unlike it, the words in common may be used in another sense.
_READ, _WORDS_ALONE = 0.8, 0.3
_NAMES_IT = 0.2  # unless this share of them is identifiers, which have only one
_LEARNING = 1.0  # in log odds, for all the feedback there can be
# These multiply the odds that are needed. They were set with benchmarks/quiet.py and moments.py.
_POINTER_ODDS = 0.27
_TURN_QUOTE_ODDS, _TURN_POINTER_ODDS = 4, 0.15
_LISTED_ODDS = 1.3  # a pointer to a note whose line the agent has already only says that now is the time for it


@dataclass(frozen=True)
class Wording:
    """What the text that is asked is."""

    characters: int
    is_piece: bool = False  # one line of a long prompt
    is_turn: bool = False  # a follow-up, with the turn before it
    trust: float = 1  # the share of it that the model, if there is one, can read


def features(found: Candidates, in_scope: int, wording: Wording) -> Signals:
    signals = found.signals | {"outcomes": np.zeros(len(found.slots), np.float32)}  # see `score`
    odds = profile.SHARPNESS * ranking.total(ranking.contributions(signals))
    trust = np.maximum(found.trust, 1e-6)
    # The only note in a prompt's language has no rival, whatever it is about. It leads if it has most of the words.
    alone = 1 if wording.trust > _READ else 2 * signals["coverage"][0] - 1
    runner_up = np.sort(odds)[-2] if len(odds) > 1 else odds[0] - _MAX_LEAD * alone
    others = np.sort(signals["meaning"] / trust)[-_CROWD - 1 : -1]
    constants = {
        "bias": 1,
        "crowd": others.mean() if len(others) else 0,  # a prompt that is close to many memories is about none of them
        "in_scope": math.log(in_scope),
        "piece": wording.is_piece,
        "long": math.log(max(wording.characters / WHOLE_CHARACTERS, 1)),  # it has many chances to match
    }
    return {
        "score": np.minimum(odds, _CONVINCING),
        "share": np.maximum(odds - np.logaddexp.reduce(odds), -8),  # the log of its chance, if any memory is wanted
        "lead": (odds - runner_up).clip(-_MAX_LEAD, _MAX_LEAD),
        "gist": signals["gist"] / trust,
        "keywords": np.sqrt(signals["keywords"]),
        "uncommon": np.sqrt(signals["uncommon"]),
        "coverage": signals["coverage"],
        **{name: np.full(len(odds), float(value)) for name, value in constants.items()},
    }


def score(found: Candidates, in_scope: int, bar: float, wording: Wording) -> tuple[Signals, Mask]:
    values = features(found, in_scope, wording)
    read, unread = (
        ranking.total({name: weight * values[name] for name, weight in weights.items()})
        for weights in (
            profile.GATE_FOR_A_TURN if wording.is_turn else profile.GATE_WITH_MEANING,
            profile.GATE_KEYWORDS_ALONE,
        )
    )
    odds = found.trust * read + (1 - found.trust) * unread + _LEARNING * found.signals["learned"]
    # Outcomes must hide no note. So they only add, and stay out of the features, where one's gain is another's loss.
    odds += OUTCOMES_SHARE * _LEARNING * np.maximum(found.signals["outcomes"], 0)
    odds -= VOTED_DOWN_ODDS * found.signals["voted_down"]
    confidence = 1 / (1 + np.exp(-odds.clip(-30, 30)))
    is_unlike = (found.trust > _READ) & (found.signals["meaning"] < profile.SAME_TOPIC * found.trust)
    is_unlike &= found.signals["identifiers"] < _NAMES_IT
    confidence[is_unlike] = confidence[is_unlike].clip(max=_WORDS_ALONE)
    return {"confidence": confidence}, confidence >= bar


@dataclass(frozen=True)
class Bars:
    """The confidence that each takes."""

    quote: float
    pointer: float
    listed: float  # a pointer to a note that the loaded index lists


def bars(min_confidence: float, characters: int = 0, *, is_turn: bool = False) -> Bars:
    """A turn touches many subjects, and the user asked about none in so many words. So a note is sooner pointed to."""
    odds = min(_POINTER_ODDS * max(characters / WHOLE_CHARACTERS, 1), 1)  # a pasted plan is a little like many notes
    pointer = _scaled(min_confidence, _TURN_POINTER_ODDS if is_turn else odds)
    quote = _scaled(min_confidence, _TURN_QUOTE_ODDS) if is_turn else min_confidence
    return Bars(quote, pointer, min(_scaled(pointer, _LISTED_ODDS), quote))


def _scaled(confidence: float, odds: float) -> float:
    return confidence * odds / (1 - confidence + confidence * odds)


def stricter(min_confidence: float) -> Bars:
    """For another project's memory, and for a failed command, where nobody asked anything. There are no pointers."""
    bar = 1 - (1 - min_confidence) * 0.4
    return Bars(bar, bar, bar)

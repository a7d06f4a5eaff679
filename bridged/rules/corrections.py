"""How likely a typed prompt is to hold a rule that should last. This only orders them: the agent judges."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bridged.embedding import profile
from bridged.embedding.arrays import Floats
from bridged.embedding.model import Embedder
from bridged.rules.exchanges import Exchange
from bridged.text.prompts import gist_of

_SENTENCE_END = re.compile(r"(?<=[.!?;。！？])\s+|\n+")
_MAX_SENTENCES = 4  # of one prompt: first those worded like a rule, then its two ends
_ENOUGH_WORDS = 4  # to state a rule
_RULING = re.compile(
    r"\b(?:always|never|don['’]?t|do not|shouldn['’]?t|should not|must|stop|avoid|instead|rather than|prefer\w*"
    r"|from now on|in (?:the )?future|going forward|next time|every time|whenever|remember|convention|we use"
    r"|i told you|why (?:did|are|do) you|you (?:keep|should|forgot))\b|^\W*no\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Ranked:
    exchange: Exchange
    score: float
    conversations: int


def ranked(exchanges: Sequence[Exchange], embedder: Embedder | None) -> list[Ranked]:
    """One for each id, the likeliest first. Of those that share an id, the first given stands for them."""
    sessions: dict[str, set[str]] = {}
    for each in exchanges:
        sessions.setdefault(each.id, set()).add(each.page.session)
    distinct = list({each.id: each for each in reversed(exchanges)}.values())
    likeness, alike = _by_meaning(distinct, embedder) if embedder and distinct else (None, None)
    found = []
    for at, each in enumerate(distinct):
        others = [] if alike is None else [distinct[other].id for other in np.flatnonzero(alike[at] > profile.SIMILAR)]
        count = len(sessions[each.id].union(*(sessions[id] for id in others)))
        substance = min(gist_of(each.text).words / _ENOUGH_WORDS, 1)
        signals = {
            "likeness": 0 if likeness is None else float(likeness[at]),
            "wording": bool(_RULING.search(each.text)),
            "refusal": each.refused,
            "interruption": each.interrupts,
            "recurrence": (count > 1) * substance,
            "substance": substance,
            "opening": not (each.said or each.action),
        }
        found.append(Ranked(each, sum(profile.LASTING[name] * value for name, value in signals.items()), count))
    return sorted(found, key=lambda each: (-each.score, -each.exchange.time))


def _by_meaning(exchanges: Sequence[Exchange], embedder: Embedder) -> tuple[Floats, Floats]:
    """How like a rule each one's likeliest sentence is, and how alike each pair of those sentences are."""
    rules = np.array([embedder.embed(rule) for rule in profile.RULES])
    likeness, vectors = [], []
    for each in exchanges:
        sentences = [embedder.embed_query(sentence) for sentence in _sentences(each.text)]
        nearest = [np.sort(rules @ sentence.vector)[-2:].mean() for sentence in sentences]
        scores = [embedder.profile.relevance(float(near)) * s.trust for near, s in zip(nearest, sentences, strict=True)]
        best = sentences[int(np.argmax(scores))]
        likeness.append(max(scores))
        vectors.append(best.vector * best.trust)
    matrix = np.array(vectors)
    return np.array(likeness), embedder.profile.likeness(matrix @ matrix.T)


def _sentences(text: str) -> list[str]:
    found = [part[:300] for part in _SENTENCE_END.split(text) if len(part.split()) > 2] or [text[:300]]
    ruling = [part for part in found if _RULING.search(part)]
    return list(dict.fromkeys([*ruling, found[0], found[-1], *found]))[:_MAX_SENTENCES]

"""Which typed prompts are likeliest to hold a lasting rule, and which say the same. This only orders them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bridged.conversations.archive import Archive
from bridged.embedding import profile
from bridged.embedding.arrays import Floats
from bridged.embedding.model import Embedder
from bridged.index.catalog import Entry
from bridged.rules.demands import is_a_demand
from bridged.rules.exchanges import Exchange
from bridged.rules.typed import Typed
from bridged.search.view import View
from bridged.text.excerpts import GAP
from bridged.text.sentences import sentence_key, sentences_of

_ENOUGH_WORDS = 4  # to state a rule


@dataclass(frozen=True)
class Ranked:
    exchange: Exchange
    score: float
    conversations: int  # in which it, or a sentence much like one of its own, was typed
    note: Entry | None  # the nearest, if one is near


@dataclass(frozen=True)
class Repeat:
    conversations: int
    wordings: list[tuple[str, Exchange]]  # the most typical first


def sifted(exchanges: Sequence[Exchange], archive: Archive, view: View) -> tuple[list[Ranked], list[Repeat]]:
    """One for each id, the likeliest first; and the sentences of several conversations, the commonest first."""
    with archive.pages.read() as snapshot:
        typed, model, scale = Typed.of(snapshot, archive, view.caller.project or ""), snapshot.model, snapshot.profile
        stored = dict(zip(typed.keys, typed.vectors(), strict=True)) if typed.keys else {}
    whole = ((at, each.text) for at, each in enumerate(exchanges) if f"\n{GAP}\n" not in each.text)  # and not a plan
    said = [(one, at) for at, text in whole for one in sentences_of(text) if sentence_key(one) in stored]
    owners, sessions = np.array([at for _, at in said], int), [each.page.session for each in exchanges]
    likeness, counts, notes = np.zeros(len(exchanges)), np.ones(len(exchanges), int), dict[int, Entry]()
    repeats: list[Repeat] = []
    if said and (embedder := view.model.embedder) and embedder.key == model:
        vectors = np.array([stored[sentence_key(one)] for one, _ in said])
        np.maximum.at(likeness, owners, scale.relevance(np.sort(vectors @ _stock(embedder).T)[:, -2:].mean(axis=1)))
        near = [np.flatnonzero(scale.likeness(row) >= profile.SAME_SUBJECT) for row in _cosines(vectors)]
        times = np.array([len({sessions[at] for at in owners[each].tolist()}) for each in near])
        np.maximum.at(counts, owners, times)
        taken = np.zeros(len(said), bool)
        for centre in np.argsort(-times, kind="stable").tolist():
            members = [centre, *(each for each in near[centre].tolist() if each != centre and not taken[each])]
            if not taken[centre] and (count := len({sessions[said[each][1]] for each in members})) > 1:
                taken[members] = True
                repeats.append(Repeat(count, [(said[each][0], exchanges[said[each][1]]) for each in members]))
        notes = dict(_nearest_notes(vectors, owners.tolist(), view))
    same: dict[str, set[str]] = {}
    for each in exchanges:
        same.setdefault(each.id, set()).add(each.page.session)
    firsts = {each.id: at for at, each in reversed(list(enumerate(exchanges)))}
    ranked = []
    for id, at in firsts.items():
        count = max(int(counts[at]), len(same[id]))
        ranked.append(Ranked(exchanges[at], _score(exchanges[at], float(likeness[at]), count), count, notes.get(at)))
    ranked.sort(key=lambda each: (-each.score, -each.exchange.time))
    return ranked, sorted(repeats, key=lambda each: -each.conversations)


def _cosines(vectors: Floats) -> Iterator[Floats]:
    """Of each to all, a few rows at a time."""
    for start in range(0, len(vectors), 256):
        yield from vectors[start : start + 256] @ vectors.T


@lru_cache(maxsize=1)
def _stock(embedder: Embedder) -> Floats:
    return np.array([embedder.embed(rule) for rule in profile.RULES])


def _score(exchange: Exchange, likeness: float, conversations: int) -> float:
    substance = min(exchange.gist.words / _ENOUGH_WORDS, 1)
    signals = {
        "likeness": likeness,
        "wording": is_a_demand(exchange.text),
        "refusal": exchange.refused,
        "interruption": exchange.interrupts,
        "recurrence": (conversations > 1) * substance,
        "substance": substance,
        "opening": not (exchange.said or exchange.action),
    }
    return sum(profile.LASTING[name] * value for name, value in signals.items())


def _nearest_notes(vectors: Floats, owners: Sequence[int], view: View) -> Iterator[tuple[int, Entry]]:
    """For the owner of each sentence that is near one; the nearest last."""
    with view.index.read() as snapshot:
        catalog = snapshot.catalog
        own = catalog.homes.among([view.caller.project, None]) & catalog.states.among(["live"]) & ~catalog.is_index
        slots, _, texts = catalog.passages_of(own)
        if len(slots):
            likeness = snapshot.profile.likeness(snapshot.cosines(vectors.T, texts))
            for at in np.argsort(best := likeness.max(axis=0)).tolist():
                if best[at] >= profile.COVERED_BY_RULE:
                    yield owners[at], catalog.by_slot[int(slots[likeness[:, at].argmax()])]

"""Chooses what to hand to a prompt: up to three memories that bear on it, or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bridged.config import Recall
from bridged.recall import gate, ranking
from bridged.recall.framing import Item
from bridged.recall.scope import Caller
from bridged.recall.search import comparable, read_query
from bridged.recall.signals import Query, gather, keyword_scores
from bridged.store.catalog import END, LINE, START, Entry, Floats, Mask
from bridged.store.embedder import Embedder
from bridged.store.index import Index
from bridged.store.standings import Standings
from bridged.text.chunks import Span
from bridged.text.prompts import WHOLE_CHARACTERS, pieces
from bridged.text.stored import CRITIQUE_LABEL
from bridged.text.terms import query_terms

MAX_MEMORIES = 3
LOADED_LINES, LOADED_CHARACTERS = 200, 25_000  # of MEMORY.md, by Claude Code itself
_MAX_PIECES_ASKED = 3
_MAX_WHOLE_CHARACTERS = 1200  # of a longer prompt, both ends stand for the whole


@dataclass(frozen=True)
class Occasion:
    text: str
    caller: Caller
    loaded_index: str | None  # the path of the MEMORY.md that this conversation already has the head of
    unasked: bool = False  # a failed command: nobody put a question, so it takes stronger evidence


@dataclass(frozen=True)
class Choice:
    item: Item
    confidence: float
    why: dict[str, float]


@dataclass(frozen=True)
class _Match:
    entry: Entry
    confidence: float
    why: dict[str, float]
    fit: Floats


@dataclass
class Handover:
    choices: list[Choice] = field(default_factory=list)
    elsewhere: Entry | None = None  # a strong match that may only be pointed to


def choose(
    index: Index, embedder: Embedder | None, occasion: Occasion, standing: Standings, settings: Recall
) -> Handover:
    with index.lock:
        visible = occasion.caller.visible(index.catalog)
        if not visible.any():
            return Handover()
        texts = _questions(index, occasion.text, visible)
    queries = [read_query(text, embedder, "hybrid") for text in texts]
    with index.lock:
        queries = [comparable(query, embedder, index) for query in queries]
        near, far = _reach(index, occasion, standing)
        threshold = gate.FAR_THRESHOLD if occasion.unasked else gate.THRESHOLD
        matches = _matches(index, queries, near, threshold)
        distant = _matches(index, queries, far, gate.FAR_THRESHOLD)
        if settings.scope == "all":  # but one repository's rules are not advice for another
            matches += [match for match in distant if match.entry.type != "feedback"]
            distant = []
        matches.sort(key=lambda match: -match.confidence)
        choices: dict[bytes, Choice] = {}
        for match in matches:
            if len(choices) < MAX_MEMORIES and (item := _item(index, match, occasion.loaded_index)):
                choices.setdefault(match.entry.fingerprint, Choice(item, match.confidence, match.why))
    strongest = max(distant, key=lambda match: match.confidence, default=None)
    worth_a_line = (
        strongest
        and strongest.entry.fingerprint not in choices
        and not (matches and choices and matches[0].confidence >= strongest.confidence)
    )
    return Handover(list(choices.values()), strongest.entry if strongest and worth_a_line else None)


def _questions(index: Index, text: str, scope: Mask) -> list[str]:
    """The prompt; and of a long one, also the few parts whose words the memories know best."""
    if len(text) <= WHOLE_CHARACTERS:
        return [text]
    half = _MAX_WHOLE_CHARACTERS // 2
    whole = text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}"
    parts = sorted(pieces(text), key=lambda part: -keyword_scores(index, query_terms(part))[scope].max())
    return [whole, *parts[:_MAX_PIECES_ASKED]]


def _reach(index: Index, occasion: Occasion, standing: Standings) -> tuple[Mask, Mask]:
    """The memories that are this project's to be handed, and the rest of those that it may see."""
    catalog, caller = index.catalog, occasion.caller
    allowed = caller.visible(catalog) & catalog.states.among(["live", "lesson"]) & ~catalog.mask_of(standing.muted)
    own = catalog.homes.among([caller.project, None, "", caller.projects.user_memory]) | catalog.mask_of(
        standing.everywhere
    )
    for slot in np.flatnonzero(own & catalog.is_index).tolist():
        if catalog.by_slot[slot].path == occasion.loaded_index:
            last = catalog.chunks_of(slot)[:, -1]
            allowed[slot] &= last[END] > LOADED_CHARACTERS or last[LINE] + last[END] - last[START] > LOADED_LINES
    return allowed & own, allowed & ~own


def _matches(index: Index, queries: Sequence[Query], scope: Mask, threshold: float) -> list[_Match]:
    matches: dict[int, _Match] = {}
    for query in queries if scope.any() else ():
        found = gather(index, query, scope, None, MAX_MEMORIES)
        if not len(found.slots):
            continue
        confidences = gate.confidence(
            found.signals, np.array(list(ranking.contributions(found.signals, "hybrid").values())).sum(0)
        )
        for at in np.flatnonzero(confidences >= threshold).tolist():
            slot, confidence = int(found.slots[at]), round(float(confidences[at]), 3)
            if slot not in matches or matches[slot].confidence < confidence:
                why = {name: round(float(values[at]), 3) for name, values in found.signals.items() if values[at]}
                matches[slot] = _Match(index.catalog.by_slot[slot], confidence, why, found.fit_of(at))
    return list(matches.values())


def _item(index: Index, match: _Match, loaded_index: str | None) -> Item | None:
    """None if what matches is in the part of MEMORY.md that the conversation already has."""
    entry = match.entry
    text = index.reader.contents([entry.slot])[entry.slot]
    spans = [Span(*row) for row in index.catalog.chunks_of(entry.slot)[[START, END, LINE], 1:].T.tolist()]
    best = int(match.fit[1:].argmax()) if spans else 0
    if entry.type == "failure" and not entry.path:
        best = next((at for at, span in enumerate(spans) if CRITIQUE_LABEL in text[span.start : span.end]), best)
    if not entry.path or entry.path != loaded_index:
        return Item(entry, text, spans, best)
    head = len("\n".join(text.split("\n", LOADED_LINES)[:LOADED_LINES]))
    head = (
        head if head <= LOADED_CHARACTERS else max(text.rfind("\n", 0, LOADED_CHARACTERS + 1), 0) or LOADED_CHARACTERS
    )
    if not spans or spans[best].end <= head:
        return None
    rest = [span for span in spans if span.end > head]
    start = max(rest[0].start, head + 1)
    rest[0] = Span(start, rest[0].end, text.count("\n", 0, start) + 1)
    return Item(entry, text, rest, best - (len(spans) - len(rest)), partial=True)

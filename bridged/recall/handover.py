"""Chooses what to hand to a prompt: up to three memories that bear on it, or nothing."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bridged.config import Recall
from bridged.indexing.folds import View, newest_first
from bridged.recall import gate
from bridged.recall.framing import Item
from bridged.recall.keywords import Keywords
from bridged.recall.library import Library
from bridged.recall.query import Query, read_query
from bridged.recall.scope import Caller
from bridged.recall.signals import gather
from bridged.store.catalog import END, LINE, START, Entry, Mask
from bridged.store.embedder import Embedder
from bridged.store.index import Index
from bridged.text.chunks import Span
from bridged.text.links import links_in
from bridged.text.loaded import loaded_head
from bridged.text.prompts import WHOLE_CHARACTERS, pieces
from bridged.text.quotes import as_name
from bridged.text.snippets import needles
from bridged.text.stored import CRITIQUE_LABEL
from bridged.text.terms import query_terms

MAX_MEMORIES = 3
_MAX_PIECES_ASKED = 3
_MAX_WHOLE_CHARACTERS = 900  # of a longer prompt, both ends stand for the whole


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
    passage: int
    query: Query


@dataclass
class Handover:
    choices: list[Choice] = field(default_factory=list)
    elsewhere: Entry | None = None  # a strong match that may only be pointed to


def choose(library: Library, embedder: Embedder | None, occasion: Occasion, settings: Recall) -> Handover:
    index = library.index
    with index.lock:
        visible = occasion.caller.visible(index.catalog)
        if not visible.any():
            return Handover()
        texts = questions(index, occasion.text, visible)
    queries = [read_query(text, embedder, index) for text in texts]
    strict = gate.stricter(settings.min_confidence)
    with index.lock:
        near, far = reach(library, occasion)
        matches = _matches(library, queries, near, strict if occasion.unasked else settings.min_confidence)
        choices = _choices(index, matches, occasion)
        if settings.scope == "project":  # the one line is only for a prompt that would otherwise get nothing
            distant = [] if choices else _matches(library, queries, far, strict)
            return Handover(choices, distant[0].entry if distant else None)
        # One repository's rules are not advice for another, and its index is only a list of its files.
        lessons = [match for match in _matches(library, queries, far, strict) if match.entry.type != "feedback"]
        matches += [match for match in lessons if not match.entry.is_index]
        return Handover(_choices(index, sorted(matches, key=lambda match: -match.confidence), occasion))


def questions(index: Index, text: str, scope: Mask) -> list[str]:
    """The prompt; and of a long one, also the few parts whose words the memories know best."""
    if len(text) <= WHOLE_CHARACTERS:
        return [text]

    def promise(part: str) -> float:
        keywords = Keywords(index, query_terms(part))
        return float(keywords.bm25[scope].max() / keywords.total**0.5)

    half = _MAX_WHOLE_CHARACTERS // 2
    whole = text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}"
    return [whole, *sorted(pieces(text), key=promise, reverse=True)[:_MAX_PIECES_ASKED]]


def reach(library: Library, occasion: Occasion) -> tuple[View, View]:
    """The memories that are this project's to be handed, and the rest of those that it may see."""
    catalog, caller, standings = library.index.catalog, occasion.caller, library.standings
    allowed = caller.visible(catalog) & catalog.states.among(["live", "lesson"])
    allowed[list(library.mutes(caller.projects))] = False
    own = catalog.homes.among([caller.project, None, "", caller.projects.user_memory])
    own |= catalog.mask_of(standings.everywhere)
    for slot in (own & catalog.is_index).nonzero()[0].tolist():
        if catalog.by_slot[slot].path == occasion.loaded_index:
            text = library.index.reader.contents([slot])[slot]
            allowed[slot] &= loaded_head(text) < len(text)
    copies = library.folds.view(allowed, caller.project)
    copies_of_own = np.zeros(len(own), bool)
    copies_of_own[copies.hidden[own[copies.shown]]] = True
    near, far = (library.folds.view(mask, None) for mask in (allowed & own, allowed & ~own & ~copies_of_own))
    return _without_superseded(library.index, near), _without_superseded(library.index, far)


def _without_superseded(index: Index, view: View) -> View:
    """Within one project, the newer of two that disagree stands for both."""
    hidden, shown = [], []
    disputed = np.fromiter(index.disputed(), np.int64)
    for slot in disputed[view.mask[disputed]].tolist():
        entry = index.catalog.by_slot[slot]
        rivals = [other for other in index.conflicts_of(entry) if other.home == entry.home and view.mask[other.slot]]
        if (newest := min([entry, *rivals], key=newest_first)) is not entry:
            hidden.append(slot)
            shown.append(newest.slot)
    if not hidden:
        return view
    mask = view.mask.copy()
    mask[hidden] = False
    return View(mask, np.append(view.hidden, hidden), np.append(view.shown, shown))


def _matches(library: Library, queries: Sequence[Query], view: View, threshold: float) -> list[_Match]:
    """The surest first."""
    matches: dict[int, _Match] = {}
    in_scope = int(view.mask.sum())
    for number, query in enumerate(queries if in_scope else ()):
        if not (found := gather(library, query, view, None, MAX_MEMORIES)):
            continue
        confidences = gate.confidence(found, in_scope, piece=number > 0)
        for at in (confidences >= threshold).nonzero()[0].tolist():
            slot, confidence = int(found.slots[at]), round(float(confidences[at]), 3)
            if slot not in matches or matches[slot].confidence < confidence:
                why = {name: round(float(values[at]), 3) for name, values in found.signals.items() if values[at]}
                entry = library.index.catalog.by_slot[slot]
                matches[slot] = _Match(entry, confidence, why, found.best_passage(at), query)
    return sorted(matches.values(), key=lambda match: -match.confidence)


def _choices(index: Index, matches: list[_Match], occasion: Occasion) -> list[Choice]:
    promoted = {id for match in matches for id in match.entry.evidence}  # the skill says what its pattern does
    choices: dict[bytes, Choice] = {}
    for match in matches:
        wanted = len(choices) < MAX_MEMORIES and match.entry.id not in promoted
        if wanted and (item := _item(index, match, occasion.loaded_index)) and not _only_lists(item, matches):
            choices.setdefault(match.entry.fingerprint, Choice(item, match.confidence, match.why))
    return list(choices.values())


def _only_lists(item: Item, matches: list[_Match]) -> bool:
    """A passage of MEMORY.md adds nothing beside the note that it points to."""
    if not (item.entry.is_index and item.spans):
        return False
    span = item.spans[item.best]
    listed = {os.path.basename(link.target) for link in links_in(item.text[span.start : span.end])}
    notes = (match.entry for match in matches if match.entry.home == item.entry.home and not match.entry.is_index)
    return any(os.path.basename(note.path or "") in listed for note in notes)


def _item(index: Index, match: _Match, loaded_index: str | None) -> Item | None:
    """None if what matches is in the part of MEMORY.md that the conversation already has."""
    entry, best = match.entry, max(match.passage - 1, 0)
    text = index.reader.contents([entry.slot])[entry.slot]
    spans = [Span(*row) for row in index.catalog.chunks_of(entry.slot)[[START, END, LINE], 1:].T.tolist()]
    if entry.type == "failure" and not entry.path:
        best = next((at for at, span in enumerate(spans) if CRITIQUE_LABEL in text[span.start : span.end]), best)
    if not entry.path or entry.path != loaded_index:
        older = [
            other.id
            for other in index.conflicts_of(entry)
            if other.home == entry.home and other.modified <= entry.modified
        ]
        ids = ", ".join(map(as_name, older[:3]))
        remark = f"An older note in this project differs from this one (id {ids})." if older else ""
        return Item(entry, text, spans, best, remark=remark, wanted=needles(match.query.terms))
    head = loaded_head(text)
    if not spans or spans[best].end <= head:
        return None
    rest = [span for span in spans if span.end > head]
    start = max(rest[0].start, head + 1)
    rest[0] = Span(start, rest[0].end, text.count("\n", 0, start) + 1)
    return Item(entry, text, rest, best - (len(spans) - len(rest)), partial=True)

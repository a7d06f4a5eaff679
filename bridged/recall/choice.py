"""Chooses what to hand to a prompt: up to three memories that bear on it, or nothing."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bridged.agents.agent import Loaded
from bridged.arrays import Mask
from bridged.config import Recall
from bridged.index.catalog import Entry, newest_first
from bridged.index.folds import View
from bridged.index.snapshot import Snapshot
from bridged.projects.callers import Caller
from bridged.recall import gate
from bridged.recall.frame import Item
from bridged.recall.keywords import Keywords
from bridged.recall.library import Library
from bridged.recall.pipeline import Match, Policy, recall
from bridged.recall.query import Query
from bridged.recall.supersession import without_superseded
from bridged.store.standings import Standings
from bridged.text.chunks import Span
from bridged.text.links import links_in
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
    loaded: Loaded | None
    unasked: bool = False  # a failed command: nobody put a question, so it takes stronger evidence


@dataclass(frozen=True)
class Choice:
    item: Item
    confidence: float
    why: dict[str, float]


@dataclass
class Chosen:
    choices: list[Choice] = field(default_factory=list)
    elsewhere: Entry | None = None  # a strong match that may only be pointed to


def choose(library: Library, occasion: Occasion, settings: Recall) -> Chosen:
    with library.index.read() as snapshot:
        if not (visible := occasion.caller.visible(snapshot.catalog)).any():
            return Chosen()
        texts = questions(snapshot, occasion.text, visible)
    queries, strict = list(map(library.query, texts)), gate.stricter(settings.min_confidence)
    with library.index.read() as snapshot:
        near, far = _reach(library, snapshot, occasion)
        matching = partial(_matches, snapshot, library.standings, queries)
        matches = matching(near, strict if occasion.unasked else settings.min_confidence)
        if settings.scope == "project":  # the one line is only for a prompt that would otherwise get nothing
            choices = _choices(snapshot, matches, occasion)
            return Chosen(choices, next((match.entry for match in (() if choices else matching(far, strict))), None))
        # One repository's rules are not advice for another, and its index is only a list of its files.
        matches += [each for each in matching(far, strict) if each.entry.type != "feedback" and not each.entry.is_index]
        return Chosen(_choices(snapshot, sorted(matches, key=lambda match: -match.score), occasion))


def questions(snapshot: Snapshot, text: str, scope: Mask) -> list[str]:
    """The prompt; and of a long one, also the few parts whose words the memories know best."""
    if len(text) <= WHOLE_CHARACTERS:
        return [text]

    def promise(part: str) -> float:
        keywords = Keywords(snapshot, query_terms(part))
        return float(keywords.bm25[scope].max() / keywords.total**0.5)

    half = _MAX_WHOLE_CHARACTERS // 2
    whole = text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}"
    return [whole, *sorted(pieces(text), key=promise, reverse=True)[:_MAX_PIECES_ASKED]]


def _reach(library: Library, snapshot: Snapshot, occasion: Occasion) -> tuple[View, View]:
    """The memories that are this project's to be handed, and the rest of those that it may see."""
    catalog, caller, folds = snapshot.catalog, occasion.caller, snapshot.folds
    allowed = caller.visible(catalog) & catalog.states.among(["live", "lesson"])
    allowed[list(library.mutes(snapshot))] = False
    own = catalog.homes.among([caller.project, None, "", *library.projects.common_folders])
    own |= catalog.mask_of(library.standings.everywhere)
    for entry in catalog.entries(own & catalog.is_index):
        if occasion.loaded and entry.path == occasion.loaded.path:
            allowed[entry.slot] &= occasion.loaded.head(text := snapshot.text(entry)) < len(text)
    copies = folds.view(allowed, caller.project)
    copies_of_own = np.zeros(len(own), bool)
    copies_of_own[copies.hidden[own[copies.shown]]] = True
    return folds.view(allowed & own), folds.view(allowed & ~own & ~copies_of_own)


def _matches(snapshot: Snapshot, standings: Standings, queries: Sequence[Query], view: View, bar: float) -> list[Match]:
    """The surest first."""
    matches: list[Match] = []
    for number, query in enumerate(queries if view.mask.any() else ()):
        standing = without_superseded(snapshot, query, view)
        score = partial(gate.score, in_scope=int(standing.mask.sum()), bar=bar, piece=number > 0)
        matches += recall(snapshot, standings, query, Policy(standing, score, MAX_MEMORIES))
    surest = {match.entry.slot: match for match in sorted(matches, key=lambda match: match.score)}
    return sorted(surest.values(), key=lambda match: -match.score)


def _choices(snapshot: Snapshot, matches: list[Match], occasion: Occasion) -> list[Choice]:
    promoted = {id for match in matches for id in match.entry.evidence}  # the skill says what its pattern does
    choices: dict[bytes, Choice] = {}
    for match in matches:
        wanted = len(choices) < MAX_MEMORIES and match.entry.id not in promoted
        if wanted and (item := _item(snapshot, match, occasion.loaded)) and not _only_lists(item, matches):
            why = {name: round(value, 3) for name, value in match.signals.items() if value}
            choices.setdefault(match.entry.fingerprint, Choice(item, round(match.score, 3), why))
    return list(choices.values())


def _only_lists(item: Item, matches: list[Match]) -> bool:
    """A passage of an index file adds nothing beside the note that it points to."""
    if not (item.entry.is_index and item.spans):
        return False
    span = item.spans[item.best]
    listed = {os.path.basename(link.target) for link in links_in(item.text[span.start : span.end])}
    notes = (match.entry for match in matches if match.entry.home == item.entry.home and not match.entry.is_index)
    return any(os.path.basename(note.path or "") in listed for note in notes)


def _item(snapshot: Snapshot, match: Match, loaded: Loaded | None) -> Item | None:
    """None if what matches is in the part of an index file that the conversation already has."""
    entry, text, spans, best = match.entry, match.text, snapshot.spans(match.entry)[1:], max(match.ordinal - 1, 0)
    if entry.type == "failure" and not entry.path:
        best = next((at for at, span in enumerate(spans) if CRITIQUE_LABEL in text[span.start : span.end]), best)
    if not loaded or entry.path != loaded.path:
        return Item(entry, text, spans, best, remark=_dissent(snapshot, entry), wanted=needles(match.query.terms))
    head = loaded.head(text)
    if not spans or spans[best].end <= head:
        return None
    rest = [span for span in spans if span.end > head]
    start = max(rest[0].start, head + 1)
    rest[0] = Span(start, rest[0].end, text.count("\n", 0, start) + 1)
    return Item(entry, text, rest, best - (len(spans) - len(rest)), partial=True)


def _dissent(snapshot: Snapshot, entry: Entry) -> str:
    rivals = sorted((other for other in snapshot.conflicts_of(entry) if other.home == entry.home), key=newest_first)
    if not rivals:
        return ""
    which = "A newer" if newest_first(rivals[0]) < newest_first(entry) else "An older"
    return (
        f"{which} note in this project differs from this one (id {', '.join(as_name(each.id) for each in rivals[:3])})."
    )

"""What the choosers of every kind of moment share: which memories may be handed over, and in what form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bridged.agents.agent import Loaded
from bridged.embedding.arrays import Mask
from bridged.host.config import Recall
from bridged.index.catalog import Entry, newest_first
from bridged.index.snapshot import Snapshot
from bridged.memories.texts import CRITIQUE_LABEL
from bridged.projects.callers import Caller
from bridged.projects.workplaces import is_within
from bridged.recall.frame import Item
from bridged.recall.gate import Bars
from bridged.search.library import Library
from bridged.text.chunks import Span
from bridged.text.quotes import as_name
from bridged.text.snippets import found_in

MAX_MEMORIES = 3
_PASSAGES_SEARCHED = 200


@dataclass(frozen=True)
class Occasion:
    caller: Caller
    settings: Recall
    loaded: Loaded | None = None


@dataclass(frozen=True)
class Choice:
    item: Item
    confidence: float
    is_sure: bool  # then it is quoted, and otherwise only pointed to
    why: dict[str, float] = field(default_factory=dict)
    cue: str = ""  # the one that matched

    @property
    def entry(self) -> Entry:
        return self.item.entry


@dataclass(frozen=True)
class Question:
    text: str
    bars: Bars
    in_pieces: bool = True
    min_coverage: float = 0


@dataclass(frozen=True)
class Chosen:
    choices: Sequence[Choice] = ()  # the best first
    elsewhere: Entry | None = None  # a strong match outside the scope, which gets only an anonymous line
    asked: Sequence[Question] = ()  # what the memories were ranked by


@dataclass(frozen=True)
class Reach:
    """The memories that the caller may be handed. Copies are not folded yet, since only one may have cues."""

    own: Mask
    others: Mask


def reach(library: Library, snapshot: Snapshot, occasion: Occasion) -> Reach:
    catalog, caller = snapshot.catalog, occasion.caller
    allowed = caller.visible(catalog) & catalog.states.among(["live", "lesson"])
    allowed[list(library.mutes(snapshot))] = False
    own = catalog.homes.among([caller.project, None, "", *library.projects.common_folders])
    own |= catalog.mask_of(library.standings.everywhere)
    if caller.notes_folder:
        for entry in catalog.entries(allowed & catalog.kinds.among(["note"])):
            is_used = is_within(entry.path or "", caller.notes_folder)
            own[entry.slot] |= is_used
            allowed[entry.slot] = is_used or (entry.home, entry.source) != (caller.project, "claude-code")
    for entry in catalog.entries(own & catalog.is_index) if occasion.loaded else ():
        if occasion.loaded and entry.path == occasion.loaded.path:
            allowed[entry.slot] &= occasion.loaded.head(text := snapshot.text(entry)) < len(text)
    copies = snapshot.folds.view(allowed, caller.project)
    copies_of_own = np.zeros(len(own), bool)
    copies_of_own[copies.hidden[own[copies.shown]]] = True
    return Reach(allowed & own, allowed & ~own & ~copies_of_own)


def travels(entry: Entry) -> bool:
    """One repository's rules are not advice for another, and its index is only a list of its files."""
    return entry.type != "feedback" and not entry.is_index


def cued(snapshot: Snapshot, within: Reach, settings: Recall) -> list[Entry]:
    """The memories in scope that have cues: the project's own first, and then the newest."""
    catalog = snapshot.catalog
    others = catalog.entries(within.others & catalog.is_cued) if settings.scope == "all" else []
    own = catalog.entries(within.own & catalog.is_cued)
    return [*sorted(own, key=newest_first), *sorted(filter(travels, others), key=newest_first)]


def distinct(choices: Iterable[Choice]) -> list[Choice]:
    """A skill says what the pattern that it was made from does, and a copy what its original does."""
    listed = list(choices)
    promoted = {id for choice in listed for id in choice.entry.evidence}
    kept: dict[bytes, Choice] = {}
    for choice in listed:
        if choice.entry.id not in promoted:
            kept.setdefault(choice.entry.exact_wording or choice.entry.fingerprint, choice)
    return list(kept.values())


def with_stale_paths(chosen: Chosen, library: Library) -> Chosen:
    marked = [replace(each, item=replace(each.item, gone=library.staleness.of(each.entry))) for each in chosen.choices]
    return replace(chosen, choices=marked)


def item_about(snapshot: Snapshot, entry: Entry, wanted: Sequence[str]) -> Item:
    """For a memory that was not ranked: its best passage is the first with the most of these words."""
    text, spans = snapshot.text(entry), snapshot.spans(entry)[1:]
    counts = [len(found_in(text[span.start : span.end], wanted)) for span in spans[:_PASSAGES_SEARCHED]]
    return item_at(snapshot, entry, text, counts.index(max(counts)) if counts else 0, wanted)


def item_at(snapshot: Snapshot, entry: Entry, text: str, best: int, wanted: Sequence[str]) -> Item:
    spans = snapshot.spans(entry)[1:]
    if entry.type == "failure" and not entry.path:
        best = next((at for at, span in enumerate(spans) if CRITIQUE_LABEL in text[span.start : span.end]), best)
    return Item(entry, text, spans, best, remark=_dissent(snapshot, entry), wanted=wanted)


def beyond(item: Item, loaded: Loaded | None) -> Item | None:
    """None if what matches is in the part of an index file that the conversation already has."""
    if not loaded or item.entry.path != loaded.path:
        return item
    text, spans, head = item.text, item.spans, loaded.head(item.text)
    if not spans or spans[item.best].end <= head:
        return None
    rest = [span for span in spans if span.end > head]
    start = max(rest[0].start, head + 1)
    rest[0] = Span(start, rest[0].end, text.count("\n", 0, start) + 1)
    return Item(item.entry, text, rest, item.best - (len(spans) - len(rest)), partial=True)


def _dissent(snapshot: Snapshot, entry: Entry) -> str:
    rivals = sorted((other for other in snapshot.conflicts_of(entry) if other.home == entry.home), key=newest_first)
    if not rivals:
        return ""
    which = "A newer" if newest_first(rivals[0]) < newest_first(entry) else "An older"
    return (
        f"{which} note in this project differs from this one (id {', '.join(as_name(each.id) for each in rivals[:3])})."
    )

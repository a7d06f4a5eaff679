"""A memory that was chosen for a moment, and the passage of it that is handed over."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bridged.agents.agent import Loaded
from bridged.index.catalog import Entry
from bridged.index.snapshot import Snapshot
from bridged.memories.texts import CRITIQUE_LABEL
from bridged.recall.frame import Item
from bridged.text.chunks import Span
from bridged.text.snippets import found_in

MAX_MEMORIES = 3
MAX_RIVALS = 3  # that are named
_PASSAGES_SEARCHED = 200


@dataclass(frozen=True)
class Choice:
    item: Item
    confidence: float
    is_sure: bool  # then it is quoted, and otherwise only pointed to
    why: dict[str, float] = field(default_factory=dict)
    cue: str = ""  # the one that matched
    needed: float | None = None  # the confidence that a quote takes, if the model weighed it

    @property
    def entry(self) -> Entry:
        return self.item.entry


@dataclass(frozen=True)
class Chosen:
    choices: Sequence[Choice] = ()  # the best first
    elsewhere: Entry | None = None  # a strong match outside the scope, which gets only an anonymous line


def distinct(choices: Iterable[Choice]) -> list[Choice]:
    """A skill says what the pattern that it was made from does, and a copy what its original does."""
    listed = list(choices)
    promoted = {id for choice in listed for id in choice.entry.evidence if choice.entry.kind == "skill"}
    kept: dict[bytes, Choice] = {}
    for choice in listed:
        if choice.entry.id not in promoted:
            kept.setdefault(choice.entry.exact_wording or choice.entry.fingerprint, choice)
    return list(kept.values())


def item_about(snapshot: Snapshot, entry: Entry, wanted: Sequence[str]) -> Item:
    """For a memory that was not ranked: its best passage is the first with the most of these words."""
    text, spans = snapshot.text(entry), snapshot.spans(entry)[1:]
    counts = [len(found_in(text[span.start : span.end], wanted)) for span in spans[:_PASSAGES_SEARCHED]]
    return item_at(snapshot, entry, text, counts.index(max(counts)) if counts else 0, wanted)


def item_at(snapshot: Snapshot, entry: Entry, text: str, best: int, wanted: Sequence[str]) -> Item:
    spans = snapshot.spans(entry)[1:]
    if entry.type == "failure" and not entry.path:
        best = next((at for at, span in enumerate(spans) if CRITIQUE_LABEL in text[span.start : span.end]), best)
    rivals = [other for other in snapshot.conflicts_of(entry) if other.home == entry.home]
    return Item(entry, text, spans, best, rivals=rivals[:MAX_RIVALS], wanted=wanted)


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

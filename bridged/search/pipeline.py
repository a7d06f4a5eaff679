"""The one way from a query to the memories that answer it: retrieve, score, adjust, select.

Search, the hook and lessons are each a `Policy`. What comes out is frozen and carries its text, so it can be shown
after the snapshot has ended.
"""

import heapq
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace

from bridged.embedding.arrays import Mask
from bridged.feedback.standings import Standings
from bridged.index.catalog import LINE, START, Entry
from bridged.index.folds import Folded
from bridged.index.snapshot import Snapshot
from bridged.search import ranking
from bridged.search.candidates import Candidates, gather
from bridged.search.graph import Route
from bridged.search.keywords import WordMatches
from bridged.search.query import Query
from bridged.search.ranking import Signals
from bridged.text.chunks import Span

Scores = dict[int, float]  # by slot


@dataclass(frozen=True)
class Policy:
    view: Folded  # the memories that count
    score: Callable[[Candidates], tuple[Signals, Mask]]  # the parts that sum to each one's score, and which pass
    breadth: int  # how many are wanted, which decides how many are measured
    limit: int | None = None  # how many are returned, if not all that pass
    here: str | None = None  # the project that is preferred
    adjustments: Sequence[Callable[["Pool"], None]] = ()  # what one memory's score does to another's


@dataclass(frozen=True)
class Match:
    entry: Entry
    score: float
    text: str
    ordinal: int  # of its best chunk: 0, the head, only if it has no body
    span: Span  # of that chunk
    query: Query
    route: Route | None
    adjustments: dict[str, float]
    _measured: tuple[Signals, Signals, int]

    @property
    def passage(self) -> str:
        return self.text[self.span.start : self.span.end] if self.ordinal else ""

    @property
    def signals(self) -> dict[str, float]:
        signals, _, at = self._measured
        return {name: float(values[at]) for name, values in signals.items()}

    @property
    def parts(self) -> dict[str, float]:
        _, parts, at = self._measured
        return {name: float(values[at]) for name, values in parts.items()}


def recall(snapshot: Snapshot, standings: Standings, query: Query, policy: Policy) -> list[Match]:
    """The best first."""
    pool = Pool(snapshot, standings, query, replace(policy, view=_as_named(policy.view, query.words_in(snapshot))))
    for adjust in policy.adjustments if pool.own else ():
        adjust(pool)
    return pool.matches(pool.leaders())


def _as_named(view: Folded, words: WordMatches) -> Folded:
    """Duplicates may differ in their names. The one that has the most of the query's words stands for the others."""
    coverage = words.shares["coverage"]
    named = (coverage[view.hidden] > coverage[view.shown] + 1e-6).nonzero()[0]
    if not len(named):
        return view
    mask, hidden, shown = view.mask.copy(), view.hidden.copy(), view.shown.copy()
    for at in sorted(named.tolist(), key=lambda at: coverage[view.hidden[at]]):
        old, new = shown[at], hidden[at]
        mask[old], mask[new], hidden[at], shown[shown == old] = False, True, old, new
    return Folded(mask, hidden, shown)


class Pool:
    """The candidates and their scores. An adjustment may take in more memories."""

    def __init__(self, snapshot: Snapshot, standings: Standings, query: Query, policy: Policy) -> None:
        self.snapshot, self.query, self.policy = snapshot, query, policy
        self.own: Scores = {}  # of all, before any adjustment
        self.scores: Scores = {}  # of those that pass
        self.routes: dict[int, Route] = {}
        self._standings = standings
        self._adjustments: dict[str, Scores] = {}
        self._retrieve(set())

    def include(self, slots: Set[int]) -> None:
        if slots - self.own.keys():
            self._retrieve(slots | self.own.keys())

    def adjust(self, name: str, adds: Scores) -> None:
        """Replaces any earlier adjustment of that name. What is lifted passes."""
        if adds:
            self._adjustments[name] = adds
            for slot in adds:
                self.scores[slot] = self.own[slot] + sum(each.get(slot, 0) for each in self._adjustments.values())

    def leaders(self) -> list[Entry]:
        """Recency breaks a tie."""
        by_slot, limit = self.snapshot.catalog.by_slot, self.policy.limit or len(self.scores)
        floor = min(heapq.nlargest(limit, self.scores.values()), default=0) - 1e-5
        ahead = (by_slot[slot] for slot, score in self.scores.items() if score >= floor)
        return sorted(ahead, key=lambda each: (-round(self.scores[each.slot], 5), -each.modified, each.id))[:limit]

    def matches(self, entries: Sequence[Entry]) -> list[Match]:
        matches = []
        for entry, text in zip(entries, self.snapshot.texts(entries), strict=True):
            slot, at = entry.slot, self._place[entry.slot]
            ordinal = self._found.best_passage(at)
            span = Span(*self.snapshot.catalog.chunks_of(slot)[START : LINE + 1, ordinal].tolist())
            adjusted = {name: adds[slot] for name, adds in self._adjustments.items() if slot in adds}
            measured, route = (self._found.signals, self._parts, at), self.routes.get(slot)
            matches.append(Match(entry, self.scores[slot], text, ordinal, span, self.query, route, adjusted, measured))
        return matches

    def _retrieve(self, also: Set[int]) -> None:
        policy = self.policy
        if found := gather(self.snapshot, self._standings, self.query, policy.view, policy.here, policy.breadth, also):
            slots = found.slots.tolist()
            self._found, self._place = found, dict(zip(slots, range(len(slots)), strict=True))
            self._parts, passing = policy.score(found)
            self.own = dict(zip(slots, ranking.total(self._parts).tolist(), strict=True))
            self.scores = {slot: self.own[slot] for slot in found.slots[passing].tolist()}
            for name, adds in list(self._adjustments.items()):
                self.adjust(name, adds)

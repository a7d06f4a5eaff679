"""One search, from a query to its hits."""

import heapq
from collections.abc import Sequence
from typing import Any

from bridged import operations as ops
from bridged.recall import adjusting, ranking
from bridged.recall.adjusting import Route, Scores
from bridged.recall.library import Library
from bridged.recall.query import Query
from bridged.recall.scope import Scope
from bridged.recall.signals import Candidates, gather
from bridged.store.catalog import END, LINE, START, Entry
from bridged.text.document import facts_in
from bridged.text.filenames import printable
from bridged.text.snippets import Snippet, facts_snippet, needles, snippet


class _Ranking:
    """The candidates and their scores, which can take in more memories. The index's lock is held throughout."""

    def __init__(self, library: Library, query: Query, scope: Scope, args: ops.Search) -> None:
        self._library, self._query, self._here, self._args = library, query, scope.caller.project, args
        self.view = library.folds.view(scope.mask(library.index.catalog), self._here)
        self.found: Candidates | None = None
        self.place: dict[int, int] = {}
        self.parts: ranking.Signals = {}
        self.scores: Scores = {}  # of those that are hits
        self.own: Scores = {}  # of all, before any adjustment
        self.adjustments: dict[str, Scores] = {}
        self._measure(())

    def include(self, slots: set[int]) -> None:
        if slots - self.place.keys():
            self._measure(slots | self.place.keys())

    def adjust(self, name: str, adds: Scores) -> None:
        """Replaces any earlier adjustment of that name. What is lifted becomes a hit."""
        if adds:
            self.adjustments[name] = adds
            for slot in adds:
                self.scores[slot] = self.own[slot] + sum(each.get(slot, 0) for each in self.adjustments.values())

    def leaders(self) -> list[Entry]:
        """Recency breaks a tie."""
        by_slot = self._library.index.catalog.by_slot
        floor = min(heapq.nlargest(self._args.limit, self.scores.values()), default=0) - 1e-5
        order = sorted(
            (-round(score, 5), -by_slot[slot].modified, by_slot[slot].id, slot)
            for slot, score in self.scores.items()
            if score >= floor
        )
        return [by_slot[key[-1]] for key in order[: self._args.limit]]

    def passage(self, entry: Entry, text: str) -> tuple[str, int]:
        """Its best passage, and that passage's line."""
        assert self.found
        chunks = self._library.index.catalog.chunks_of(entry.slot)
        ordinal = self.found.best_passage(self.place[entry.slot])
        return (text[chunks[START, ordinal] : chunks[END, ordinal]] if ordinal else ""), int(chunks[LINE, ordinal])

    def explain(self, slot: int) -> dict[str, ops.Signal]:
        assert self.found
        at, signals = self.place[slot], self.found.signals
        own = {
            name: ops.Signal(round(float(signals[name][at]), 4), round(float(part[at]), 5))
            for name, part in self.parts.items()
        }
        return own | {
            name: ops.Signal(1, round(adds[slot], 5)) for name, adds in self.adjustments.items() if slot in adds
        }

    def _measure(self, also: set[int] | tuple[()]) -> None:
        self.found = found = gather(self._library, self._query, self.view, self._here, self._args.limit, also)
        if found:
            slots = found.slots.tolist()
            self.place = {slot: at for at, slot in enumerate(slots)}
            self.parts = ranking.contributions(found.signals, self._args.mode)
            self.own = dict(zip(slots, ranking.total(self.parts).tolist(), strict=True))
            hits = found.slots[ranking.is_hit(found.signals, found.trust, self._args.mode)].tolist()
            self.scores = {slot: self.own[slot] for slot in hits}
            for name, adds in list(self.adjustments.items()):
                self.adjust(name, adds)


def search(library: Library, query: Query, scope: Scope, args: ops.Search) -> list[ops.Hit]:
    index = library.index
    wanted = needles(query.terms)
    with index.lock:
        ranked = _Ranking(library, query, scope, args)
        if not ranked.found:
            return []
        via = _hop(library, ranked, args.hops)
        _put_notes_before_indexes(library, ranked, wanted)
        if index.disputed():
            coverage = dict(zip(ranked.place, ranked.found.signals["coverage"].tolist(), strict=True))
            ranked.adjust("superseded", adjusting.superseded(index, ranked.scores, coverage))
        leaders = ranked.leaders()
        texts = index.reader.contents([entry.slot for entry in leaders])
        rows = [
            (entry, *ranked.passage(entry, texts[entry.slot]), library.relations(entry, scope.caller))
            for entry in leaders
        ]
    hits = []
    for entry, passage, line, relations in rows:
        shown, line = _snippet(entry, texts[entry.slot], passage, line, wanted)
        route = via.get(entry.slot)
        hits.append(
            ops.Hit(
                **summary_fields(entry),
                **relations,
                line=line if entry.path else None,
                snippet=shown.text,
                highlights=shown.highlights,
                score=round(ranked.scores[entry.slot], 5),
                via=ops.Via(route.origin.id, route.origin.title, route.edge.why) if route else None,
                explain=ranked.explain(entry.slot) if args.explain else None,
            )
        )
    return hits


def _hop(library: Library, ranked: _Ranking, hops: int) -> dict[int, Route]:
    routes: list[Route] = []
    lifts: dict[int, tuple[float, Route]] = {}
    visited: set[int] = set()
    for hop in range(hops):
        frontier = {slot: score for slot, score in ranked.scores.items() if not hop or slot in lifts}
        routes += adjusting.routes_from_best(library.index, frontier, visited, ranked.view.mask)
        ranked.include({route.edge.entry.slot for route in routes})
        lifts = adjusting.spread(routes, ranked.own)
        ranked.adjust("hops", {slot: lift for slot, (lift, _) in lifts.items()})
    return {slot: route for slot, (_, route) in lifts.items()}


def _put_notes_before_indexes(library: Library, ranked: _Ranking, wanted: list[str]) -> None:
    index = library.index
    if indexes := [entry for entry in ranked.leaders() if entry.is_index]:
        texts = index.reader.contents([entry.slot for entry in indexes])
        pointers = {
            entry.slot: note.slot
            for entry in indexes
            if (
                note := adjusting.pointed_to(
                    index, entry, ranked.passage(entry, texts[entry.slot])[0], wanted, ranked.own
                )
            )
            and ranked.view.mask[note.slot]
        }
        ranked.include(set(pointers.values()))
        ranked.adjust("listed_in_index", adjusting.ahead_of_index(pointers, ranked.own | ranked.scores))


def _snippet(entry: Entry, text: str, passage: str, line: int, wanted: Sequence[str]) -> tuple[Snippet, int]:
    """From the body, unless the facts answer better, or only the description has the query's words."""
    shown = snippet(passage, wanted)
    if entry.has_facts and (factual := facts_snippet(facts_in(text), passage, entry.description, wanted)):
        return factual, 1 + factual.lines_down
    if entry.description and not shown.highlights:
        described = snippet(entry.description, wanted)
        if described.highlights or not passage:
            return described, text.count("\n", 0, max(text.find("description", 0, 4096), 0)) + 1
    return shown, line + shown.lines_down


def summary_fields(entry: Entry) -> dict[str, Any]:
    return {
        "id": entry.id,
        "kind": entry.kind,
        "source": entry.source,
        "project": entry.project,
        "path": entry.path and printable(entry.path),
        "title": entry.title,
        "description": entry.description,
        "type": entry.type,
        "modified": ops.timestamp(entry.modified),
        "author": entry.author or None,
        "machine": entry.machine or None,
    }

"""Duplicates, folded. Nothing is stored: folds are worked out from the catalog, so they come undone by themselves.

Memories fold when their words are the same, or when they differ only in words that carry no meaning and their vectors
agree too. Every method is called with the index's lock held.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from bridged.sources.projects import Projects
from bridged.store.catalog import Entry, Ints, Mask
from bridged.store.index import Index
from bridged.store.standings import Standings

_MAX_WORDINGS = 32  # compared within one set of twins


@dataclass(frozen=True)
class View:
    """A scope in which each fold is one memory."""

    mask: Mask
    hidden: Ints
    shown: Ints  # for each hidden memory, the one that stands for it


class Folds:
    def __init__(self, index: Index, projects: Projects, standings: Standings) -> None:
        self.min_cosine = 0.95
        self._index = index
        self._projects = projects
        self._standings = standings
        self._rules: object = None
        self._apart_from: dict[str, set[str]] = {}
        self._by_key: dict[bytes, list[list[Entry]]] = {}
        self._by_slot: dict[int, list[Entry]] = {}
        self._awaiting_vectors: set[bytes] = set()
        self._vector_count = 0
        self._members = self._starts = self._sizes = np.zeros(0, np.int64)

    def all(self) -> list[list[Entry]]:
        """Each with its most recent member first."""
        self._refresh()
        return [fold for folds in self._by_key.values() for fold in folds]

    def others(self, entry: Entry) -> list[Entry]:
        self._refresh()
        return [member for member in self._by_slot.get(entry.slot, ()) if member.id != entry.id]

    def view(self, scope: Mask, here: str | None) -> View:
        """Of each fold's members in scope, the most recent is shown, unless the caller's own project has one."""
        self._refresh()
        members, starts, sizes = self._members, self._starts, self._sizes
        if not len(members):
            return View(scope, members, members)
        inside = scope[members]
        own = self._index.catalog.homes.among([here] if here else [])[members]
        claims = (inside * (1 + own) + 1) * len(members) - np.arange(len(members))
        shown = np.repeat(members[-np.maximum.reduceat(claims, starts) % len(members)], sizes)
        hidden = inside & (members != shown)
        mask = scope.copy()
        mask[members[hidden]] = False
        return View(mask, members[hidden], shown[hidden])

    def _refresh(self) -> None:
        catalog = self._index.catalog
        stale, catalog.changed_twins = catalog.changed_twins, set()
        rules = (self.min_cosine, self._projects.generation, self._standings.apart, self._index.model, catalog)
        if rules != self._rules:
            self._rules = rules
            self._apart_from = defaultdict(set)
            for id, other in self._standings.apart:
                self._apart_from[id].add(other)
            stale |= self._by_key.keys() | {key for key, slots in catalog.twins.items() if len(slots) > 1}
        if self._vector_count != len(self._index.vectors):
            self._vector_count = len(self._index.vectors)
            stale |= self._awaiting_vectors
        if not stale:
            return
        for key in stale:
            self._awaiting_vectors.discard(key)
            self._by_key.pop(key, None)
            if folds := self._fold(key, [catalog.by_slot[slot] for slot in catalog.twins.get(key, ())]):
                self._by_key[key] = folds
        folds = [fold for folds in self._by_key.values() for fold in folds]
        self._by_slot = {member.slot: fold for fold in folds for member in fold}
        self._members = np.fromiter(self._by_slot, np.int64)
        self._sizes = np.array([len(fold) for fold in folds], np.int64)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def _fold(self, key: bytes, twins: list[Entry]) -> list[list[Entry]]:
        by_group: defaultdict[object, dict[bytes, list[Entry]]] = defaultdict(dict)
        for entry in sorted(twins, key=newest_first):
            by_group[self._projects.groups_of(*entry.place)].setdefault(entry.exact_wording, []).append(entry)
        folds = []
        for wordings in by_group.values():
            merged: list[list[Entry]] = []
            for same in wordings.values():
                into = next((fold for fold in merged[:_MAX_WORDINGS] if self._agree(key, fold[0], same[0])), None)
                merged.append(same) if into is None else into.extend(same)
            folds += [self._without_exempt(sorted(fold, key=newest_first)) for fold in merged]
        return [fold for fold in folds if len(fold) > 1]

    def _agree(self, key: bytes, one: Entry, other: Entry) -> bool:
        vectors = self._index.body_vectors(np.array([one.slot, other.slot]))
        if vectors is None:
            self._awaiting_vectors.add(key)
        return vectors is not None and float(vectors[0] @ vectors[1]) > self.min_cosine

    def _without_exempt(self, fold: list[Entry]) -> list[Entry]:
        ids = {entry.id for entry in fold}
        return [entry for entry in fold if ids.isdisjoint(self._apart_from.get(entry.id, ()))]


def newest_first(entry: Entry) -> tuple[bool, float, str]:
    """A copy from the brain never stands in for one of the user's own."""
    return entry.source == "brain", -entry.modified, entry.id

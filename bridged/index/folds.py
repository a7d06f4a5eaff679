"""Duplicates, folded. Nothing is stored: folds are worked out from the catalog, so they come undone by themselves.

Memories fold when their words are the same, or when they differ only in words that carry no meaning and their vectors
agree too.
"""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bridged import TYPE_CHECKING
from bridged.embedding.arrays import Ints, Mask
from bridged.index.catalog import Catalog, Entry, newest_first

if TYPE_CHECKING:
    from bridged.index.snapshot import Snapshot

_MAX_WORDINGS = 32  # compared within one set of twins


@dataclass(frozen=True)
class Folded:
    """A scope in which each fold is one memory."""

    mask: Mask
    hidden: Ints
    shown: Ints  # for each hidden memory, the one that stands for it


class FoldRules(NamedTuple):
    min_cosine: float
    apart: frozenset[tuple[str, str]]  # pairs of ids that the user has parted
    groups_of: Callable[..., object]  # of a place: nothing folds across groups
    groups_version: int


class FoldTable:
    def __init__(self, folds: list[list[Entry]], catalog: Catalog) -> None:
        self.all = folds  # each with its most recent member first
        self._catalog = catalog
        self._by_slot = {member.slot: fold for fold in folds for member in fold}
        self._members = np.fromiter(self._by_slot, np.int64)
        self._sizes = np.array([len(fold) for fold in folds], np.int64)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def others(self, entry: Entry) -> list[Entry]:
        return [member for member in self._by_slot.get(entry.slot, ()) if member.id != entry.id]

    def view(self, scope: Mask, here: str | None = None) -> Folded:
        """Of each fold's members in scope, the most recent is shown, unless the caller's own project has one."""
        members, starts, sizes = self._members, self._starts, self._sizes
        if not len(members):
            return Folded(scope, members, members)
        inside = scope[members]
        own = self._catalog.homes.among([here] if here else [])[members]
        claims = (inside * (1 + own) + 1) * len(members) - np.arange(len(members))
        shown = np.repeat(members[-np.maximum.reduceat(claims, starts) % len(members)], sizes)
        hidden = inside & (members != shown)
        mask = scope.copy()
        mask[members[hidden]] = False
        return Folded(mask, members[hidden], shown[hidden])


class Folds:
    """The first reader after a change works out what it touched. With no rules, nothing folds."""

    def __init__(self, catalog: Catalog, rules: Callable[[], FoldRules] | None) -> None:
        self._current_rules = rules
        self._lock = threading.Lock()
        self._made_under: object = None
        self._apart_from: dict[str, set[str]] = {}
        self._by_key: dict[bytes, list[list[Entry]]] = {}
        self._awaiting_vectors: set[bytes] = set()
        self._embedded = 0
        self._table = FoldTable([], catalog)

    def table(self, snapshot: "Snapshot") -> FoldTable:
        if not self._current_rules:
            return self._table
        catalog, rules = snapshot.catalog, self._current_rules()
        with self._lock:
            stale, catalog.changed_twins = catalog.changed_twins, set()
            if (rules, snapshot.model) != self._made_under:
                self._made_under, self._apart_from = (rules, snapshot.model), defaultdict(set)
                for id, other in rules.apart:
                    self._apart_from[id].add(other)
                stale |= self._by_key.keys() | {key for key, slots in catalog.twins.items() if len(slots) > 1}
            if self._embedded != snapshot.embedded:
                self._embedded = snapshot.embedded
                stale |= self._awaiting_vectors
            for key in stale:
                self._awaiting_vectors.discard(key)
                self._by_key.pop(key, None)
                if folds := self._fold(snapshot, rules, key):
                    self._by_key[key] = folds
            if stale:
                self._table = FoldTable([fold for folds in self._by_key.values() for fold in folds], catalog)
            return self._table

    def _fold(self, snapshot: "Snapshot", rules: FoldRules, key: bytes) -> list[list[Entry]]:
        def agree(one: Entry, other: Entry) -> bool:
            if (likeness := snapshot.likeness(one.slot, [other.slot])) is None:
                self._awaiting_vectors.add(key)
            return likeness is not None and likeness[0] > rules.min_cosine

        by_group: defaultdict[object, dict[bytes, list[Entry]]] = defaultdict(dict)
        twins = (snapshot.catalog.by_slot[slot] for slot in snapshot.catalog.twins.get(key, ()))
        for entry in sorted(twins, key=newest_first):
            by_group[rules.groups_of(*entry.place)].setdefault(entry.exact_wording, []).append(entry)
        folds = []
        for wordings in by_group.values():
            merged: list[list[Entry]] = []
            for same in wordings.values():
                into = next((fold for fold in merged[:_MAX_WORDINGS] if agree(fold[0], same[0])), None)
                merged.append(same) if into is None else into.extend(same)
            folds += [self._without_exempt(sorted(fold, key=newest_first)) for fold in merged]
        return [fold for fold in folds if len(fold) > 1]

    def _without_exempt(self, fold: list[Entry]) -> list[Entry]:
        ids = {entry.id for entry in fold}
        return [entry for entry in fold if ids.isdisjoint(self._apart_from.get(entry.id, ()))]

"""What the index knows of the notes under audit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bridged.indexing.folds import Folds, newest_first
from bridged.store.catalog import Catalog, Entry, Mask
from bridged.store.index import Index

_SAME_LESSON = 0.8  # the cosine of two rules' bodies; lower, and the corpus's pairs are merely on one subject


@dataclass(frozen=True)
class Facts:
    notes: Sequence[Entry]
    skipped: Sequence[tuple[str, str]]
    folds: Sequence[Sequence[Entry]]
    conflicts: Sequence[tuple[Entry, Entry]]  # the older, and the newer
    repeats: Sequence[Sequence[Entry]]  # close in meaning, in different projects


def gather(index: Index, folds: Folds, scope: Callable[[Catalog], Mask], skipped: Sequence[tuple[str, str]]) -> Facts:
    with index.lock:
        catalog = index.catalog
        mask = scope(catalog) & ~catalog.sources.among(["brain"])
        found = [catalog.by_slot[slot] for slot in np.flatnonzero(mask).tolist()]
        notes = sorted(found, key=lambda note: note.path or "")
        copies = [kept for fold in folds.all() if len(kept := [note for note in fold if mask[note.slot]]) > 1]
        conflicts = [
            (note, other)
            for note in notes
            for other in index.conflicts_of(note)
            if other.home == note.home and newest_first(other) < newest_first(note)
        ]
    rules = [note for note in found if note.type in ("feedback", "user")]
    return Facts(notes, skipped, copies, conflicts, _repeats(index, rules))


def _repeats(index: Index, rules: list[Entry]) -> list[list[Entry]]:
    """Each rule, with those in other projects that say the same in their own words."""
    vectors = {}
    for rule in rules:
        with index.lock:
            if (
                index.catalog.by_slot.get(rule.slot) is rule
                and (found := index.body_vectors(np.array([rule.slot]))) is not None
            ):
                vectors[rule.id] = found[0]
    rules = [rule for rule in rules if rule.id in vectors]
    matrix = np.array(list(vectors.values()))
    repeats = []
    for rule in rules:
        close = (rules[at] for at in np.flatnonzero(matrix @ vectors[rule.id] >= _SAME_LESSON).tolist())
        disputed = {other.id for other in index.conflicts_of(rule)}
        if others := [other for other in close if other.home != rule.home and other.id not in disputed]:
            repeats.append([rule, *others])
    return repeats

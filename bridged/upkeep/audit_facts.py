"""What the index knows of the notes under audit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bridged.arrays import Mask
from bridged.embedding.profile import SAME_LESSON, Profile
from bridged.index.catalog import Catalog, Entry, newest_first
from bridged.index.collection import Collection


@dataclass(frozen=True)
class Facts:
    notes: Sequence[Entry]
    skipped: Sequence[tuple[str, str]]
    folds: Sequence[Sequence[Entry]]
    conflicts: Sequence[tuple[Entry, Entry]]  # the older, and the newer
    repeats: Sequence[Sequence[Entry]]  # close in meaning, in different projects


def gather(index: Collection, scope: Callable[[Catalog], Mask], skipped: Sequence[tuple[str, str]]) -> Facts:
    with index.read() as snapshot:
        catalog = snapshot.catalog
        mask = scope(catalog) & ~catalog.sources.among(["brain"])
        found = catalog.entries(mask)
        notes = sorted(found, key=lambda note: note.path or "")
        copies = [kept for fold in snapshot.folds.all if len(kept := [note for note in fold if mask[note.slot]]) > 1]
        conflicts = [
            (note, other)
            for note in notes
            for other in snapshot.conflicts_of(note)
            if other.home == note.home and newest_first(other) < newest_first(note)
        ]
    rules = [note for note in found if note.type in ("feedback", "user")]
    return Facts(notes, skipped, copies, conflicts, _repeats(index, rules))


def _repeats(index: Collection, rules: list[Entry]) -> list[list[Entry]]:
    """Each rule, with those in other projects that say the same in their own words."""
    vectors, disputed, profile = {}, {}, Profile()
    for rule in rules:
        with index.read() as snapshot:
            if (
                snapshot.catalog.by_slot.get(rule.slot) is rule
                and (found := snapshot.body_vectors([rule.slot])) is not None
            ):
                vectors[rule.id], profile = found[0], snapshot.profile
                disputed[rule.id] = {other.id for other in snapshot.conflicts_of(rule)}
    rules = [rule for rule in rules if rule.id in vectors]
    matrix = np.array(list(vectors.values()))
    repeats = []
    for rule in rules:
        close = (
            rules[at] for at in np.flatnonzero(profile.likeness(matrix @ vectors[rule.id]) >= SAME_LESSON).tolist()
        )
        if others := [other for other in close if other.home != rule.home and other.id not in disputed[rule.id]]:
            repeats.append([rule, *others])
    return repeats

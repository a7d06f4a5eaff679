"""What a stored memory disagrees with.

The index compares whole memories of about one length. A stored pattern is often a single sentence, and what it
contradicts is one sentence of a longer note, so that is looked for here, when it is asked for.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bridged.index.catalog import Entry, newest_first
from bridged.index.disagreement import sentences_disagree
from bridged.index.snapshot import Snapshot
from bridged.recall.choice import MAX_RIVALS, Choice

_MAX_PATTERN = 400  # characters
_MAX_READ, _MAX_CHARACTERS = 20, 20_000
_FEW_WORDS = 2  # with no more telling words than this, its common ones count too


def _meet(one: Entry, other: Entry) -> bool:
    """Whether both apply in some project. Two projects may well have different rules."""
    return one.home == other.home or not one.home or not other.home


def rivals_of(snapshot: Snapshot, entry: Entry) -> list[Entry]:
    """The newest first."""
    rivals = {other for other in snapshot.conflicts_of(entry) if _meet(entry, other)}
    if _is_short_pattern(snapshot, entry):
        rivals.update(other for other in _sharing_words(snapshot, entry) if _contradicts(snapshot, entry, other))
    return sorted(rivals, key=newest_first)


def with_rivals_named(snapshot: Snapshot, choices: Sequence[Choice]) -> list[Choice]:
    """Two that disagree are never handed over together without a word, wherever each is from."""
    entries = [each.entry for each in choices if snapshot.catalog.by_slot.get(each.entry.slot) is each.entry]
    pairs = {(entry, other) for entry in entries for other in snapshot.conflicts_of(entry) if other in entries}
    for pattern in (entry for entry in entries if _is_short_pattern(snapshot, entry)):
        for other in entries:
            if other is not pattern and _contradicts(snapshot, pattern, other):
                pairs |= {(pattern, other), (other, pattern)}
    named = []
    for choice in choices:
        rivals = (other for one, other in pairs if one is choice.entry and other not in choice.item.rivals)
        item = replace(choice.item, other_rivals=sorted(rivals, key=newest_first)[:MAX_RIVALS])
        named.append(replace(choice, item=item))
    return named


def _is_short_pattern(snapshot: Snapshot, entry: Entry) -> bool:
    return (
        entry.type == "pattern" and not entry.path and bool(entry.probes) and len(snapshot.body(entry)) <= _MAX_PATTERN
    )


def _sharing_words(snapshot: Snapshot, entry: Entry) -> list[Entry]:
    catalog, probes = snapshot.catalog, entry.probes.split()
    if len(probes) <= _FEW_WORDS:
        probes = sorted({*probes, *filter(str.isalpha, snapshot.terms_of(entry))})
    shared = np.bincount(np.concatenate([posting.by_memory[0] for posting in snapshot.postings(probes)]))
    mask = np.zeros(len(catalog.alive), bool)
    mask[: len(shared)] = shared >= max(len(probes) // 2, 1)
    if entry.home:
        mask &= catalog.homes.among([entry.home, None, ""])
    others = (other for other in catalog.entries(mask & catalog.alive) if other is not entry)
    return sorted(others, key=lambda other: (-shared[other.slot], newest_first(other)))[:_MAX_READ]


def _contradicts(snapshot: Snapshot, pattern: Entry, other: Entry) -> bool:
    """A warning says what not to do in the words of doing it, so its sentences prove nothing."""
    if not other.probes or (other.type == "warning" and not other.path):
        return False
    theirs = f"{other.description}\n{snapshot.body(other)[:_MAX_CHARACTERS]}"
    return sentences_disagree(snapshot.body(pattern), theirs)

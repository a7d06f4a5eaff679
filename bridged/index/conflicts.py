"""Finds look-alikes that disagree. Each memory is compared with the few that are most like it.

Two memories look alike if each has most of the other's telling words, which the keyword index finds far more cheaply
than comparing every pair of vectors. The cosine must then agree, and the text decides. The result depends only on
what the index holds, and not on the order of arrival: whoever a newcomer is closest to is compared again.
"""

import numpy as np

from bridged.embedding.arrays import Ints
from bridged.embedding.profile import MAY_CONFLICT
from bridged.index.catalog import Catalog, Entry, hashed
from bridged.index.disagreement import disagree
from bridged.index.look_alikes import MAX_COMPARED, Likeness, LookAlikes
from bridged.index.snapshot import Snapshot

_MIN_SHARED = 0.5  # of the telling words
_MIN_LENGTH_RATIO = 0.6


def compare(snapshot: Snapshot, known: LookAlikes, slot: int) -> tuple[dict[int, Likeness], set[int]] | None:
    """Its list, and those whose lists it belongs in. None while a vector is still to come."""
    catalog = snapshot.catalog
    entry = catalog.by_slot[slot]
    if snapshot.body_vectors([slot]) is None:
        return None
    slots, shared = _look_alikes(snapshot, entry)
    apart = catalog.homes.codes[slots] != catalog.homes.codes[slot]
    order = np.lexsort((abs(catalog.modified[slots] - entry.modified), -shared, apart))
    sharing = dict(zip(slots[order].tolist(), shared[order].tolist(), strict=True))
    closest = _closest(catalog, entry, sharing)
    if (cosines := snapshot.likeness(slot, closest)) is None:
        return None
    close = [catalog.by_slot[other] for other, cosine in zip(closest, cosines, strict=True) if cosine >= MAY_CONFLICT]
    claim = snapshot.claim(entry) if close else ""
    rivals = {other.slot for other in close if disagree(claim, snapshot.claim(other))}
    arrived = known.arrived.get(slot, 0)
    earlier = (other for other in sharing.keys() - known.uncompared if known.compared.get(other, 0) < arrived)
    displacing = {other for other in earlier if _would_list(catalog, known, other, entry, sharing[other])}
    return {other: (sharing[other], other in rivals) for other in closest}, displacing


def _distance(one: Entry, other: Entry, shared: int) -> tuple[bool, int, float, int]:
    """The same from both sides. Among a thousand notes from one template, a newcomer displaces only a few."""
    return (
        one.home != other.home,
        -shared,
        abs(one.modified - other.modified),
        hashed([one.id])[0] ^ hashed([other.id])[0],
    )


def _closest(catalog: Catalog, entry: Entry, sharing: dict[int, int]) -> list[int]:
    """`sharing` is in order but for the last part of the distance."""
    found: list[tuple[tuple[bool, int, float, int], int]] = []
    for other, shared in sharing.items():
        distance = _distance(entry, catalog.by_slot[other], shared)
        if len(found) >= MAX_COMPARED and distance[:3] != found[-1][0][:3]:
            break
        found.append((distance, other))
    return [other for _, other in sorted(found)[:MAX_COMPARED]]


def _would_list(catalog: Catalog, known: LookAlikes, slot: int, newcomer: Entry, shared: int) -> bool:
    by_slot, listed = catalog.by_slot, known.lists.get(slot, {})
    distance = _distance(by_slot[slot], newcomer, shared)
    further = (distance < _distance(by_slot[slot], by_slot[other], its) for other, (its, _) in listed.items())
    return len(listed) < MAX_COMPARED or any(further)


def _look_alikes(snapshot: Snapshot, entry: Entry) -> tuple[Ints, Ints]:
    """Their slots, and how many telling words each shares with it, counted both ways."""
    catalog, probes = snapshot.catalog, entry.probes.split()
    if not probes:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    has_ours = np.bincount(np.concatenate([posting.slots for posting in snapshot.postings(probes)]))
    slots = np.flatnonzero(has_ours >= _MIN_SHARED * len(probes))
    theirs, ours = catalog.body_words(slots), catalog.body_words(np.array([entry.slot]))[0]
    alike = np.minimum(theirs, ours) >= _MIN_LENGTH_RATIO * np.maximum(theirs, ours)
    slots = slots[alike & (catalog.probes[0, slots] > 0) & (catalog.wordings[slots] != catalog.wordings[entry.slot])]
    if not len(slots):
        return slots, slots
    their_probes = catalog.probes[:, slots]
    we_have = (np.isin(their_probes, hashed(snapshot.terms_of(entry))) & (their_probes > 0)).sum(axis=0)
    mutual = we_have >= _MIN_SHARED * (their_probes > 0).sum(axis=0)
    return slots[mutual], (has_ours[slots] + we_have)[mutual]

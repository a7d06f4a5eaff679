"""Finds look-alikes that disagree. Each memory is compared with the few that are most like it.

Two memories look alike if each has most of the other's telling words, which the keyword index finds far more cheaply
than comparing every pair of vectors. The cosine must then agree, and the text decides. The result depends only on
what the index holds, and not on the order of arrival: whoever a newcomer is closest to is compared again.
"""

import time
from collections.abc import Callable

import numpy as np

from bridged.store.catalog import Entry, Ints, hashed
from bridged.store.index import Index
from bridged.store.look_alikes import MAX_COMPARED, Likeness
from bridged.text.disagreement import disagree

_MIN_SHARED = 0.5  # of the telling words
_MIN_LENGTH_RATIO = 0.6
_MIN_COSINE = 0.5  # only a check against strangers: in a short note, "yarn" for "pnpm" alone brings it to 0.57
_SLICE_SECONDS = 0.02


def compare_new(index: Index, keep_going: Callable[[], bool]) -> int:
    """Returns how many memories it compared. One whose vectors are still to come stays for a later call."""
    done = before = -1
    while done < 0 or done > before:
        done = before = max(done, 0)
        with index.lock:
            waiting = sorted(index.look_alikes.uncompared, reverse=True)
        while waiting and keep_going():
            done += _compare_some(index, waiting)
    return done


def _compare_some(index: Index, waiting: list[int]) -> int:
    lists: dict[int, dict[int, Likeness]] = {}
    again: set[int] = set()
    with index.writing:
        due = time.monotonic() + _SLICE_SECONDS
        while waiting and time.monotonic() < due:
            if (slot := waiting.pop()) in index.look_alikes.uncompared and (result := _compare(index, slot)):
                lists[slot], displacing = result
                again |= displacing
        if lists:
            index.record_look_alikes(lists, again)
    return len(lists)


def _compare(index: Index, slot: int) -> tuple[dict[int, Likeness], set[int]] | None:
    """Its list, and those whose lists it belongs in. None while a vector is still to come."""
    with index.lock:
        catalog, known = index.catalog, index.look_alikes
        entry = catalog.by_slot[slot]
        if (own := index.body_vectors(np.array([slot]))) is None:
            return None
        slots, shared = _look_alikes(index, entry)
        apart = catalog.homes.codes[slots] != catalog.homes.codes[slot]
        order = np.lexsort((abs(catalog.modified[slots] - entry.modified), -shared, apart))
        sharing = dict(zip(slots[order].tolist(), shared[order].tolist(), strict=True))
        closest = _closest(index, entry, sharing)
        if (theirs := index.body_vectors(np.array(closest)) if closest else own[:0]) is None:
            return None
        close = [
            catalog.by_slot[other]
            for other, cosine in zip(closest, theirs @ own[0], strict=True)
            if cosine >= _MIN_COSINE
        ]
        claim, *claims = index.claims([entry, *close]) if close else [""]
        arrived = known.arrived.get(slot, 0)
        earlier = (other for other in sharing.keys() - known.uncompared if known.compared.get(other, 0) < arrived)
        displacing = {other for other in earlier if _would_list(index, other, entry, sharing[other])}
    rivals = {other.slot for other, its in zip(close, claims, strict=True) if disagree(claim, its)}
    return {other: (sharing[other], other in rivals) for other in closest}, displacing


def _distance(one: Entry, other: Entry, shared: int) -> tuple[bool, int, float, int]:
    """The same from both sides. Among a thousand notes from one template, a newcomer displaces only a few."""
    return (
        one.home != other.home,
        -shared,
        abs(one.modified - other.modified),
        hashed([one.id])[0] ^ hashed([other.id])[0],
    )


def _closest(index: Index, entry: Entry, sharing: dict[int, int]) -> list[int]:
    """`sharing` is in order but for the last part of the distance."""
    found: list[tuple[tuple[bool, int, float, int], int]] = []
    for other, shared in sharing.items():
        distance = _distance(entry, index.catalog.by_slot[other], shared)
        if len(found) >= MAX_COMPARED and distance[:3] != found[-1][0][:3]:
            break
        found.append((distance, other))
    return [other for _, other in sorted(found)[:MAX_COMPARED]]


def _would_list(index: Index, slot: int, newcomer: Entry, shared: int) -> bool:
    by_slot, listed = index.catalog.by_slot, index.look_alikes.lists.get(slot, {})
    distance = _distance(by_slot[slot], newcomer, shared)
    further = (distance < _distance(by_slot[slot], by_slot[other], its) for other, (its, _) in listed.items())
    return len(listed) < MAX_COMPARED or any(further)


def _look_alikes(index: Index, entry: Entry) -> tuple[Ints, Ints]:
    """Their slots, and how many telling words each shares with it, counted both ways."""
    catalog, probes = index.catalog, entry.probes.split()
    if not probes:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    has_ours = np.bincount(np.concatenate([posting.slots for posting in index.postings.many(probes)]))
    slots = np.flatnonzero(has_ours >= _MIN_SHARED * len(probes))
    theirs, ours = catalog.body_words(slots), catalog.body_words(np.array([entry.slot]))[0]
    alike = np.minimum(theirs, ours) >= _MIN_LENGTH_RATIO * np.maximum(theirs, ours)
    slots = slots[alike & (catalog.probes[0, slots] > 0) & (catalog.wordings[slots] != catalog.wordings[entry.slot])]
    if not len(slots):
        return slots, slots
    their_probes = catalog.probes[:, slots]
    we_have = (np.isin(their_probes, hashed(index.reader.terms_of(entry.slot))) & (their_probes > 0)).sum(axis=0)
    mutual = we_have >= _MIN_SHARED * (their_probes > 0).sum(axis=0)
    return slots[mutual], (has_ours[slots] + we_have)[mutual]

"""Finds look-alikes that disagree. Each memory is compared once, when it arrives, with the few that share its words.

Look-alikes have most words in common, so the keyword index nominates them, which is far cheaper than comparing every
pair of vectors. The cosine must then agree, and the text decides.
"""

from collections.abc import Callable

import numpy as np

from bridged.store.catalog import Entry, Ints
from bridged.store.index import Index
from bridged.store.vectors import best
from bridged.text.disagreement import disagree
from bridged.text.terms import STOP_WORDS, stem

_PROBES = 12  # of a memory's words, the longest, which are the likeliest to be rare
_MIN_SHARED = 0.6
_MIN_LENGTH_RATIO = 0.6
_MIN_COSINE = 0.85
_MAX_COMPARED = 12
_BATCH = 16
_COMMON = frozenset(map(stem, STOP_WORDS))


def compare_new(index: Index, keep_going: Callable[[], bool]) -> int:
    """Returns how many memories it compared. One whose vectors are still to come stays for a later call."""
    with index.lock:
        waiting = sorted(index.uncompared)
    done = 0
    for start in range(0, len(waiting), _BATCH):
        results = []
        for slot in waiting[start : start + _BATCH]:
            if not keep_going():
                return done
            if (result := _compare(index, slot)) is not None:
                results.append(result)
        if results:
            index.record_conflicts(results)
            done += len(results)
    return done


def _compare(index: Index, slot: int) -> tuple[Entry, list[Entry]] | None:
    with index.lock:
        catalog = index.catalog
        if (entry := catalog.by_slot.get(slot)) is None or (own := index.body_vectors(np.array([slot]))) is None:
            return None
        close = []
        for other in _nominees(index, entry).tolist():
            theirs = index.body_vectors(np.array([other]))  # if they are still to come, so is its own comparison
            if theirs is not None and own[0] @ theirs[0] >= _MIN_COSINE:
                close.append(catalog.by_slot[other])
        claims = index.claims([entry, *close]) if close else []
    return entry, [other for other, claim in zip(close, claims[1:], strict=True) if disagree(claims[0], claim)]


def _nominees(index: Index, entry: Entry) -> Ints:
    catalog = index.catalog
    words = [word for word in index.reader.body_terms(entry.slot) if word.isalpha()]
    probes = sorted(words, key=lambda word: (-len(word), word))[:_PROBES]
    if not probes or entry.is_index or entry.state != "live" or entry.kind == "episode":
        return np.zeros(0, np.int64)
    # Nearly every memory has "the", and reading which do would make one edit cost more as the collection grows.
    telling = [word for word in probes if word not in _COMMON] or probes
    shared = np.bincount(np.concatenate([posting.slots for posting in index.postings.many(telling)]))
    slots = np.flatnonzero(shared >= max(_MIN_SHARED * len(probes) - (len(probes) - len(telling)), 1))
    lengths = catalog.body_words(slots) / max(catalog.body_words(np.array([entry.slot]))[0], 1)
    alike = (lengths >= _MIN_LENGTH_RATIO) & (lengths <= 1 / _MIN_LENGTH_RATIO) & ~catalog.is_index[slots]
    slots = slots[alike & ~np.isin(slots, catalog.twins.get(entry.loose_wording, [entry.slot]))]
    slots = slots[(catalog.states.among(["live"]) & ~catalog.kinds.among(["episode"]))[slots]]
    neighbourly = catalog.homes.codes[slots] == catalog.homes.codes[entry.slot]
    return slots[best(shared[slots] + _PROBES * neighbourly + catalog.modified[slots] / 1e12, _MAX_COMPARED)]

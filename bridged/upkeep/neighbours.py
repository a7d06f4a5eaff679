"""Which notes of one project are about the same thing.

Three measures count alike: the meaning of the whole notes, that of their two closest passages, and the rare words,
names from code and links that they share. Each is taken in standard deviations from the project's own average, so
nothing here depends on the model, or on how narrow the project's subject is.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bridged.embedding.arrays import Floats, Ints, best
from bridged.index.catalog import TEXT, Entry
from bridged.index.snapshot import Snapshot

# These only bound the work in a large project.
_NEIGHBOURS = 32
_SAMPLE = 128  # notes, on whose pairs the averages are taken
_PASSAGES = 24  # of one note
_COMMON = 200  # a word in more notes than this says nothing of two of them
_BLOCK = 64

Graph = list[dict[int, float]]  # for each note, how much closer than the average each of its neighbours is


@dataclass(frozen=True)
class Traits:
    terms: Ints  # numbered within the project
    vectors: Floats | None  # of its head and passages; None while any is still to come


def traits_of(snapshot: Snapshot, note: Entry, numbers: dict[str, int]) -> Traits:
    texts = snapshot.catalog.chunks_of(note.slot)[TEXT][:_PASSAGES]
    texts = texts[texts > 0]
    # A link and the name that it leads to become one term, which the two notes then share.
    terms = sorted({"#is" + term[3:] if term.startswith("#to") else term for term in snapshot.terms_of(note)})
    return Traits(
        np.array([numbers.setdefault(term, len(numbers)) for term in terms], np.int32),
        snapshot.vectors(texts) if len(texts) and snapshot.has_vectors(texts).all() else None,
    )


class _Words:
    """The cosine of two notes' sets of terms, each weighed by its rarity."""

    def __init__(self, notes: Sequence[Traits]) -> None:
        self._notes = notes
        terms = np.concatenate([note.terms for note in notes])
        owners = np.repeat(np.arange(len(notes)), [len(note.terms) for note in notes])
        self._counts = np.bincount(terms)
        self._weights = np.log((len(notes) + 1) / np.maximum(self._counts, 1)) ** 2
        self._holders, self._starts = owners[terms.argsort(kind="stable")], self._counts.cumsum() - self._counts
        self._lengths = np.sqrt(np.bincount(owners, self._weights[terms], len(notes))) + 1e-9

    def row(self, note: int) -> Floats:
        terms = self._notes[note].terms
        terms = terms[self._counts[terms] <= _COMMON]
        counts = self._counts[terms]
        places = np.arange(counts.sum()) + np.repeat(self._starts[terms] - (counts.cumsum() - counts), counts)
        shared = np.bincount(self._holders[places], np.repeat(self._weights[terms], counts), len(self._notes))
        row: Floats = shared / (self._lengths * self._lengths[note])
        return row


class _Meanings:
    """Its cosines are NaN where either note has no vectors yet."""

    def __init__(self, notes: Sequence[Traits]) -> None:
        dimension = Counter(note.vectors.shape[1] for note in notes if note.vectors is not None)
        absent = np.full((1, max(dimension, key=dimension.__getitem__, default=1)), np.nan, np.float32)
        self._passages = [  # the model may have been changed while the notes were read
            note.vectors if note.vectors is not None and note.vectors.shape[1] == absent.shape[1] else absent
            for note in notes
        ]
        sums = np.array([vectors.sum(axis=0) for vectors in self._passages])
        self._wholes = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)

    def rows(self, notes: Ints) -> Floats:
        rows: Floats = self._wholes[notes] @ self._wholes.T
        return rows

    def closest_passages(self, note: int, others: Ints) -> Floats:
        theirs = [self._passages[other] for other in others.tolist()]
        cosines = (np.concatenate(theirs) @ self._passages[note].T).max(axis=1)
        closest: Floats = np.maximum.reduceat(cosines, np.cumsum([0, *map(len, theirs[:-1])]))
        return closest


def _standard(sample: Floats) -> Callable[[Floats], Floats]:
    """From a measure to its standard score, given the measure between all the notes of a sample. Unknown is average."""
    known = sample[~np.eye(len(sample), dtype=bool) & ~np.isnan(sample)]
    mean, spread = (known.mean(), max(known.std(), 1e-3)) if len(known) else (0.0, 1.0)
    return lambda measured: np.where(np.isnan(measured), 0, (measured - mean) / spread)


def neighbours(notes: Sequence[Traits], give_way: Callable[[], object]) -> Graph:
    """Of two notes or more."""
    words, meanings, everyone = _Words(notes), _Meanings(notes), np.arange(len(notes))
    sample = everyone[:: -(-len(notes) // _SAMPLE)]
    by_words = _standard(np.array([words.row(note)[sample] for note in sample]))
    by_whole = _standard(meanings.rows(sample)[:, sample])
    by_passage = _standard(np.array([meanings.closest_passages(note, sample) for note in sample]))
    graph: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for block in np.array_split(everyone, len(notes) // _BLOCK + 1):
        give_way()
        for note, wholes in zip(block.tolist(), by_whole(meanings.rows(block)), strict=True):
            scores = wholes + by_words(words.row(note))
            near = best(scores, _NEIGHBOURS + 1)
            weights = scores[near] + by_passage(meanings.closest_passages(note, near))
            for other, weight in zip(near.tolist(), weights.tolist(), strict=True):
                if weight > 0 and other != note:
                    graph[note][other] = graph[other][note] = weight
    return [graph[note] for note in range(len(notes))]

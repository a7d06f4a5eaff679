"""One whole moment of a collection. It is good only inside the `with collection.read()` that gave it."""

import contextlib
from collections.abc import Sequence, Set
from dataclasses import dataclass, field

import numpy as np

from bridged.embedding.arrays import Floats, Ints, Mask
from bridged.embedding.profile import Profile
from bridged.index.catalog import END, LINE, SLOT, START, TEXT, Catalog, Entry, newest_first
from bridged.index.document import claim_of
from bridged.index.folds import Folds, FoldTable
from bridged.index.look_alikes import LookAlikes
from bridged.index.postings import Posting, Postings
from bridged.index.tables import Reader
from bridged.index.vectors import Vectors
from bridged.store.sqlite import connect
from bridged.text.chunks import Span

_IDLE_READERS = 4


@dataclass
class Resident:
    """The half of a collection that is in memory, kept in step with its file."""

    path: str
    catalog: Catalog
    vectors: Vectors
    look_alikes: LookAlikes
    folds: Folds
    model: str | None  # every stored vector is this model's
    profile: Profile
    postings: Postings = field(default_factory=Postings)
    readers: list[Reader] = field(default_factory=list)  # idle connections


class Snapshot:
    def __init__(self, resident: Resident, whole: "Snapshot | None" = None) -> None:
        self._resident, self._whole = resident, whole
        self._connection: Reader | None = None
        self._folds: FoldTable | None = None
        self.catalog, self.model, self.profile = resident.catalog, resident.model, resident.profile
        self.moment = (resident.catalog, resident.catalog.generation)  # equal while no memory has changed

    def limited(self, visible: Mask) -> "Snapshot":
        """The same moment, in which nothing leads to any other memory, and no other's text can be read."""
        seen = Snapshot(self._resident, self._whole or self)
        seen.catalog = self.catalog.limited(visible)
        return seen

    @property
    def _reader(self) -> Reader:
        if self._whole:
            return self._whole._reader
        if not self._connection:
            with contextlib.suppress(IndexError):
                self._connection = self._resident.readers.pop()
            self._connection = self._connection or Reader(connect(self._resident.path))
        return self._connection

    def close(self) -> None:
        if reader := self._connection:
            idle, self._connection = self._resident.readers, None
            idle.append(reader) if len(idle) < _IDLE_READERS else reader.sql.close()

    # Text

    def texts(self, entries: Sequence[Entry]) -> list[str]:
        slots = [entry.slot for entry in entries if self.catalog.alive[entry.slot]]
        found = self._reader.contents(slots) if slots else {}
        return [found[entry.slot] for entry in entries]

    def text(self, entry: Entry) -> str:
        return self.texts([entry])[0]

    def spans(self, entry: Entry) -> list[Span]:
        """Of its head, and then of each passage."""
        return [Span(*row) for row in self.catalog.chunks_of(entry.slot)[[START, END, LINE]].T.tolist()]

    def body(self, entry: Entry) -> str:
        return self.text(entry)[self.catalog.chunks_of(entry.slot)[END, 0] :]

    def claim(self, entry: Entry) -> str:
        return claim_of(self.body(entry), entry.description, entry.title)

    # Words

    def postings(self, terms: Sequence[str]) -> list[Posting]:
        return self._resident.postings.of(terms, lambda: self._reader, self.catalog.total_chunks)

    def known_terms(self, terms: Sequence[str]) -> list[str]:
        """Those that some memory has. For many guesses, which would crowd the cache of postings."""
        return self._reader.known_terms(terms)

    def terms_of(self, entry: Entry) -> set[str]:
        return self._reader.terms_of(entry.slot)

    # Vectors. These cosines are the model's own, until `profile` has mapped them.

    @property
    def vector_index(self) -> str:
        return self._resident.vectors.name

    @property
    def embedded(self) -> int:
        return len(self._resident.vectors)

    @property
    def unembedded(self) -> int:
        return int(np.count_nonzero(self.catalog.uses[1:])) - self.embedded

    def progress(self) -> tuple[int, int]:
        """How many passages of its memories are embedded, and how many are not."""
        if not self._whole:
            return self.embedded, self.unembedded
        held = self.has_vectors(self.catalog.texts_of(self.catalog.alive))
        return int(held.sum()), int((~held).sum())

    def has_vectors(self, texts: Ints) -> Mask:
        return self._resident.vectors.holds(texts)

    def passages(self, texts: Sequence[int]) -> dict[int, str]:
        """What is to be embedded for those of these texts that are in use."""
        uses = self.catalog.uses
        return self._reader.texts([text for text in texts if text < len(uses) and uses[text]])

    def vectors(self, texts: Ints) -> Floats:
        """As the model gave them. Those in memory are rounded."""
        return self._resident.vectors.stored(texts, self._reader)

    def at_hand(self, texts: Ints) -> Floats:
        return self._resident.vectors.get(texts, self._reader)

    def cosines(self, query: Floats, texts: Ints) -> Floats:
        return self._resident.vectors.cosines(query, texts, self._reader)

    def nearest(self, query: Floats, count: int, among: Ints | None = None) -> tuple[Ints, bool]:
        """The memories that hold the `count` nearest texts, and whether there are no more texts than that."""
        texts, _ = self._resident.vectors.nearest(query, count, among, self._reader)
        near = np.zeros(len(self.catalog.uses), bool)
        near[texts] = True
        chunks = self.catalog.chunks
        return np.unique(chunks[SLOT][near.take(chunks[TEXT])]), len(texts) < count

    def sum_lengths(self, slots: Ints) -> Floats:
        """The length of the sum of each memory's vectors. It is kept, once the memory has them all."""
        catalog = self.catalog
        lengths: Floats = catalog.sum_lengths[slots]
        if len(unknown := (lengths == 0).nonzero()[0]):
            rows, starts = catalog.rows_of(slots[unknown])
            texts = catalog.chunks[TEXT][rows]
            sums = np.array([vectors.sum(axis=0) for vectors in np.split(self.at_hand(texts), starts[1:])])
            lengths[unknown] = np.linalg.norm(sums, axis=1)
            complete = unknown[np.logical_and.reduceat(self.has_vectors(texts) | (texts == 0), starts)]
            catalog.sum_lengths[slots[complete]] = lengths[complete]
        return lengths

    def body_vectors(self, slots: Sequence[int] | Ints) -> Floats | None:
        """One for each memory, the mean of its passages'; None while any of those is still to come."""
        slots = np.asarray(slots)
        rows, starts = self.catalog.rows_of(slots)
        texts = self.catalog.chunks[TEXT][rows]
        texts[starts[self.catalog.chunk_count[slots] > 1]] = 0
        if not self.has_vectors(texts[texts > 0]).all():
            return None
        sums = np.add.reduceat(self.at_hand(texts), starts)
        vectors: Floats = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)
        return vectors

    def likeness(self, slot: int, others: Sequence[int]) -> Floats | None:
        """Of one memory's body to each other's, mapped; None while a vector is still to come."""
        vectors = self.body_vectors([slot, *others])
        return None if vectors is None else self.profile.likeness(vectors[1:] @ vectors[0])

    # Duplicates and conflicts

    @property
    def folds(self) -> FoldTable:
        self._folds = self._folds or self._resident.folds.table(self._whole or self)
        return self._folds

    def copies_of(self, entry: Entry) -> list[Entry]:
        return [other for other in self.folds.others(entry) if self.catalog.alive[other.slot]]

    def conflicts_of(self, entry: Entry) -> list[Entry]:
        """The newest first, and not by slot, which would be another in a fresh index."""
        slots = self._resident.look_alikes.conflicts_of(entry.slot)
        return sorted((self.catalog.by_slot[slot] for slot in slots if self.catalog.alive[slot]), key=newest_first)

    @property
    def disputed(self) -> Set[int]:
        """The slots that have a conflict."""
        return self._resident.look_alikes.disputed()

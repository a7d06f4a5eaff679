"""What the index holds, in memory and by column, so that no search loops over memories in Python.

A memory has a slot, a small number that indexes every column. Its chunks are consecutive rows of `chunks`, the head
first. Rows of removed memories stay, with text 0, until they outnumber the rest.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from bridged.cues.cues import NO_CUES, Cues
from bridged.embedding.arrays import Ints, Mask, grown
from bridged.index.document import Bookmark, Place, State
from bridged.text.yaml_fields import Fact
from bridged.wire.records import AnyKind, AnySource

Label = TypeVar("Label")

SLOT, TEXT, START, END, LINE, WORDS = range(6)  # of `chunks`; TEXT is 0 for a chunk that has nothing to embed
CHUNK_FIELDS = 6
PROBES = 12


class Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    slot: int
    id: str
    kind: AnyKind
    source: AnySource
    project: str | None
    place: Place
    path: str | None
    title: str
    description: str
    type: str
    modified: float
    is_index: bool  # it lists the other notes of its folder
    stamp: str
    digest: bytes
    fingerprint: bytes
    state: State = "live"
    reward: float | None = None
    exact_wording: bytes = b""
    loose_wording: bytes = b""
    evidence: tuple[str, ...] = ()
    author: str = ""
    machine: str = ""
    probes: str = ""  # the words by which look-alikes are found
    facts: tuple[Fact, ...] = ()
    masked_path: str = ""  # if its path holds a secret, or is not valid Unicode
    cues: Cues = NO_CUES
    bookmark: Bookmark | None = None
    names_a_runner: bool = False  # such as `uv run`, which may then be its remedy for a command

    @property
    def session(self) -> str:
        return self.bookmark.session if self.bookmark else ""

    @property
    def agent(self) -> str:
        return self.bookmark.agent if self.bookmark else ""

    @property
    def shown_path(self) -> str | None:
        return self.masked_path or self.path

    @property
    def home(self) -> str | None:
        return self.place.home


def hashed(words: Iterable[str]) -> list[int]:
    return [zlib.crc32(word.encode()) for word in words]


def newest_first(entry: Entry) -> tuple[bool, float, str]:
    """A copy from the brain never stands in for one of the user's own."""
    return entry.source == "brain", -entry.modified, entry.id


class Labels(Generic[Label]):
    """A column of strings with few distinct values."""

    def __init__(self) -> None:
        self.codes = np.zeros(0, np.int32)
        self.counts: Counter[Label] = Counter()
        self._code_of: dict[Label, int] = {}

    def set(self, slot: int, label: Label) -> None:
        self.codes[slot] = self._code_of.setdefault(label, len(self._code_of) + 1)
        self.counts[label] += 1

    def unset(self, slot: int, label: Label) -> None:
        self.codes[slot] = 0
        self.counts[label] -= 1
        if not self.counts[label]:
            del self.counts[label]

    def limited(self, visible: Mask) -> "Labels[Label]":
        seen = Labels[Label]()
        seen.codes, seen._code_of = self.codes * visible, self._code_of
        counts = np.bincount(seen.codes, minlength=len(self._code_of) + 1).tolist()
        seen.counts.update({label: counts[code] for label, code in self._code_of.items() if counts[code]})
        return seen

    def among(self, labels: Iterable[Label]) -> Mask:
        wanted = np.zeros(len(self._code_of) + 1, bool)
        wanted[[self._code_of[label] for label in labels if label in self._code_of]] = True
        return wanted.take(self.codes)


class _Visible(Mapping[str, Entry]):
    def __init__(self, by_id: Mapping[str, Entry], visible: Mask) -> None:
        self._by_id, self._visible = by_id, visible

    def __getitem__(self, id: str) -> Entry:
        if not self._visible[(entry := self._by_id[id]).slot]:
            raise KeyError(id)
        return entry

    def __iter__(self) -> Iterator[str]:
        return (id for id, entry in self._by_id.items() if self._visible[entry.slot])

    def __len__(self) -> int:
        return int(self._visible.sum())


class Catalog:
    def __init__(self) -> None:
        self._by_id: dict[str, Entry] = {}
        self.by_id: Mapping[str, Entry] = self._by_id
        self.by_slot: dict[int, Entry] = {}
        self.twins: dict[bytes, set[int]] = {}  # the slots of the live memories with each loose wording
        self.changed_twins: set[bytes] = set()  # for whoever works out folds to take
        self.generation = 0  # rises with every change, for caches to compare

        self.kinds, self.sources, self.states = Labels[str](), Labels[str](), Labels[str]()
        self.projects, self.homes, self.places = Labels[str | None](), Labels[str | None](), Labels[Place]()
        self.sessions, self.agents, self.types = Labels[str](), Labels[str](), Labels[str]()
        self.by_fingerprint: dict[bytes, set[int]] = {}
        self.wordings = np.zeros(0, np.int64)  # the start of its loose wording; equal for twins
        self.probes = np.zeros((PROBES, 0), np.uint32)  # hashed; 0 where it has fewer
        self.alive = np.zeros(0, bool)
        self.is_index = np.zeros(0, bool)
        self.is_cued = np.zeros(0, bool)
        self.modified = np.zeros(0, np.float64)
        self.rewards = np.zeros(0, np.float32)  # the middle, where there is none
        self.sum_lengths = np.zeros(0, np.float32)  # of the sum of its chunks' vectors; 0 until a search needs it
        self.words = np.zeros(0, np.int32)
        self.first_chunk = np.zeros(0, np.int32)
        self.chunk_count = np.zeros(0, np.int32)
        self.total_chunks = 0

        self.uses = np.zeros(1, np.int32)  # by text id: how many chunks have that text
        self._chunks = np.zeros((CHUNK_FIELDS, 0), np.int32)
        self._rows = 0

    def __len__(self) -> int:
        """Of the whole collection, so that a wall changes no word's weight."""
        return len(self.by_slot)

    def limited(self, visible: Mask) -> "Catalog":
        """The same, but that no id, label or mask leads to any other memory. It is only to be read."""
        seen = copy(self)
        vars(seen).update(
            {name: each.limited(visible) for name, each in vars(self).items() if isinstance(each, Labels)}
        )
        seen.alive, seen.is_cued, seen.is_index = visible, self.is_cued & visible, self.is_index & visible
        seen.by_id = _Visible(self.by_id, visible)
        return seen

    @property
    def chunks(self) -> Ints:
        return self._chunks[:, : self._rows]

    def chunks_of(self, slot: int) -> Ints:
        first = self.first_chunk[slot]
        return self._chunks[:, first : first + self.chunk_count[slot]]

    def rows_of(self, slots: Ints) -> tuple[Ints, Ints]:
        """The chunk rows of these memories, one after another, and where each memory's start among them."""
        counts = self.chunk_count[slots]
        starts = np.cumsum(counts) - counts
        return np.arange(counts.sum()) + np.repeat(self.first_chunk[slots] - starts, counts), starts

    def passages_of(self, scope: Mask) -> tuple[Ints, Ints, Ints]:
        """For each chunk of these memories: its slot, its place in that memory, and its text."""
        rows, _ = self.rows_of(scope.nonzero()[0])
        slots = self.chunks[SLOT][rows]
        return slots, rows - self.first_chunk[slots], self.chunks[TEXT][rows]

    def body_words(self, slots: Ints) -> Ints:
        words: Ints = self.words[slots] - self._chunks[WORDS][self.first_chunk[slots]]
        return words

    def texts_of(self, scope: Mask) -> Ints:
        """The distinct texts of the memories in scope."""
        wanted = np.zeros(len(self.uses), bool)
        wanted[self.chunks[TEXT][scope.take(self.chunks[SLOT])]] = True
        wanted[0] = False
        return np.flatnonzero(wanted)

    def mask_of(self, ids: Iterable[str]) -> Mask:
        mask = np.zeros(len(self.alive), bool)
        mask[[self.by_id[id].slot for id in ids if id in self.by_id]] = True
        return mask

    def entries(self, mask: Mask) -> list[Entry]:
        return [self.by_slot[slot] for slot in (mask & self.alive).nonzero()[0].tolist()]

    def saying(self, fingerprint: bytes) -> list[Entry]:
        return [self.by_slot[slot] for slot in self.by_fingerprint.get(fingerprint, ()) if self.alive[slot]]

    def used_texts(self) -> Ints:
        return np.flatnonzero(self.uses[1:]) + 1

    def free_slots(self, count: int) -> list[int]:
        free: list[int] = np.flatnonzero(~self.alive)[:count].tolist()
        return free + list(range(len(self.alive), len(self.alive) + count - len(free)))

    def add(self, entry: Entry, chunks: Ints) -> None:
        slot, count = entry.slot, chunks.shape[1]
        if slot >= len(self.alive):
            self._grow(slot + 1)
        self.replace(entry)
        self.sum_lengths[slot] = 0
        for labels, label in self._labels_of(entry):
            labels.set(slot, label)
        self.by_fingerprint.setdefault(entry.fingerprint, set()).add(slot)
        self.wordings[slot] = int.from_bytes(entry.loose_wording[:7]) or -1 - slot
        self.probes[:, slot] = [*hashed(probes := entry.probes.split()), *[0] * (PROBES - len(probes))]
        self.is_cued[slot] = bool(entry.cues)
        self.rewards[slot] = 0.5 if entry.reward is None else entry.reward
        self.alive[slot], self.is_index[slot], self.modified[slot] = True, entry.is_index, entry.modified
        self.words[slot], self.first_chunk[slot], self.chunk_count[slot] = chunks[WORDS].sum(), self._rows, count
        self.total_chunks += count
        self._chunks = grown(self._chunks, self._rows + count)
        self._chunks[:, self._rows : self._rows + count] = chunks
        self._rows += count
        self.uses = grown(self.uses, int(chunks[TEXT].max()) + 1)
        np.add.at(self.uses, chunks[TEXT], 1)
        if entry.loose_wording and entry.state == "live":
            twins = self.twins.setdefault(entry.loose_wording, set())
            twins.add(slot)
            if len(twins) > 1:
                self.changed_twins.add(entry.loose_wording)
        self.generation += 1

    def replace(self, entry: Entry) -> None:
        """For a change that no column holds."""
        self._by_id[entry.id] = self.by_slot[entry.slot] = entry

    def remove(self, entry: Entry) -> Ints:
        """Returns the texts that it used."""
        slot = entry.slot
        del self._by_id[entry.id], self.by_slot[slot]
        if entry.loose_wording and entry.state == "live":
            self.twins[entry.loose_wording].remove(slot)
            if self.twins[entry.loose_wording]:
                self.changed_twins.add(entry.loose_wording)
            else:
                del self.twins[entry.loose_wording]
        for labels, label in self._labels_of(entry):
            labels.unset(slot, label)
        self.by_fingerprint[entry.fingerprint].remove(slot)
        if not self.by_fingerprint[entry.fingerprint]:
            del self.by_fingerprint[entry.fingerprint]
        chunks = self.chunks_of(slot)
        texts: Ints = chunks[TEXT].copy()
        np.subtract.at(self.uses, texts, 1)
        chunks[TEXT] = 0
        self.total_chunks -= len(texts)
        self.alive[slot], self.is_cued[slot], self.chunk_count[slot] = False, False, 0
        if self._rows > 2 * self.total_chunks + 256:
            slots = np.flatnonzero(self.alive)
            rows, self.first_chunk[slots] = self.rows_of(slots)
            self._chunks, self._rows = np.ascontiguousarray(self._chunks[:, rows]), len(rows)
        self.generation += 1
        return texts

    def _labels_of(self, entry: Entry) -> Iterator[tuple[Labels[Any], object]]:
        yield from ((self.kinds, entry.kind), (self.types, entry.type), (self.states, entry.state))
        yield from ((self.projects, entry.project), (self.homes, entry.home), (self.places, entry.place))
        yield from ((self.sources, entry.source), (self.sessions, entry.session), (self.agents, entry.agent))

    def _grow(self, size: int) -> None:
        for name, column in vars(self).items():
            if isinstance(column, np.ndarray) and name not in ("uses", "_chunks"):  # the others go by slot
                setattr(self, name, grown(column, size))
            elif isinstance(column, Labels):
                column.codes = grown(column.codes, size)

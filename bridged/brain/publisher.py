"""Brings the server up to this machine: a survey fills the outbox, and a push empties it.

A memory that is missing from the index is removed from the server only once its source says that it is gone.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bridged.brain.local import NO_VECTORS, LocalDb, Outgoing
from bridged.brain.masked_copy import masked, outgoing
from bridged.brain.policy import Sharing
from bridged.brain.records import Parcel, Shelf
from bridged.embedding.arrays import Floats
from bridged.embedding.model import Embedder
from bridged.host.repositories import Refused
from bridged.index import document
from bridged.index.catalog import TEXT, Entry
from bridged.index.collection import Collection
from bridged.markdown.links import spellings
from bridged.memories.table import Memories
from bridged.notes.exclusions import Exclusions
from bridged.notes.notes import Notes

if TYPE_CHECKING:
    from bridged.brain.server import Server

_BATCH = 32  # memories in one transaction


@dataclass(frozen=True)
class Machine:
    secret: str  # never sent; it salts signatures, from which a masked number could otherwise be guessed
    name: str

    @property
    def id(self) -> str:
        return document.digest(self.secret).hex()


@dataclass(frozen=True)
class _Planned:
    entry: Entry
    project: str
    wall: str
    signature: str
    travelling: frozenset[str] | None  # for an index file, which sums up the others: the names of those that go too


@dataclass(eq=False)
class Publisher:
    _local: LocalDb
    _index: Collection
    _memories: Memories
    _notes: Notes
    _withhold: Callable[[list[Entry], Sharing], Sharing]

    def __post_init__(self) -> None:
        self.absent: list[Outgoing] = []  # on the server, and neither in the index nor known to be deleted
        self.shared = 0
        self._plan: dict[str, _Planned] = {}
        self._surveyed: object = None

    def survey(self, policy: Sharing, machine: Machine, exclude: Sequence[str]) -> None:
        """Needs no server. If nothing has changed, it looks at no memory."""
        with self._index.read() as snapshot:
            state = (snapshot.moment, model := snapshot.model, policy, policy.projects.generation, machine)
            entries = None if state == self._surveyed else list(snapshot.catalog.by_id.values())
        changed = []
        if entries is not None:
            policy = self._withhold(entries, policy)
            rows, present = self._local.rows(), {entry.id for entry in entries}
            self._plan = self._planned(entries, policy, machine, model)
            roots = {root.path for root in self._notes.roots}
            for id, planned in self._plan.items():
                entry = planned.entry
                if (
                    row := Outgoing(id, entry.home, _root_of(entry.path, roots), entry.path, planned.signature)
                ) != rows.get(id):
                    changed.append(row)
            unplanned = [row for id, row in rows.items() if id not in self._plan and row.wanted]
            changed += [row._replace(wanted=None) for row in unplanned if row.id in present]
            self.absent = [row for row in unplanned if row.id not in present]
        gone = {row.id: row._replace(wanted=None) for row in self.absent if self._is_gone(row, policy, exclude)}
        if changed or gone:
            self._local.enqueue([*changed, *gone.values()])
        self.absent = [row for row in self.absent if row.id not in gone]
        self.shared = len(self._plan)
        self._surveyed = state

    def _planned(
        self, entries: list[Entry], policy: Sharing, machine: Machine, model: str | None
    ) -> dict[str, _Planned]:
        going = [entry for entry in entries if not policy.why_not(entry)]
        names: defaultdict[str | None, set[str]] = defaultdict(set)
        plan = {}
        for entry in going:
            names[entry.home].update(spellings(entry.path or "")[:1], spellings(entry.title)[:1])
        for entry in going:
            place = (policy.name_for(entry.id, entry.home) or "", policy.wall(*entry.place))
            listed = frozenset(names[entry.home]) if entry.is_index else None
            inputs = (
                entry.digest or entry.stamp,
                place,
                sorted(listed or ()),
                model,
                document.VERSION,
                machine,
            )
            plan[entry.id] = _Planned(entry, *place, document.digest(repr(inputs)).hex(), listed)
        return plan

    def _is_gone(self, row: Outgoing, policy: Sharing, exclude: Sequence[str]) -> bool:
        if not policy.name_for(row.id, row.home):
            return True
        if not row.folder:
            stored = self._memories.get(row.id)
            return not stored or bool(stored.archived)
        if _was_unlinked(row, policy):
            return True
        if not os.access(row.folder, os.R_OK | os.X_OK):
            return False
        if not row.path:  # known only from the server, so only a whole pass over the folder can speak for it
            return any(root.path == row.folder for root in self._notes.roots)
        if Exclusions(exclude).cover(row.path, row.folder):
            return True
        path = row.path
        while not os.path.lexists(path):
            path = os.path.dirname(path)
        return path != row.path and os.access(path, os.R_OK | os.X_OK)

    def check(self, server: "Server", shelves: Sequence[Shelf], policy: Sharing, machine: Machine) -> bool:
        """False if the server differed from what it acknowledged: after a kill, a restore, or the loss of brain.db."""
        revisions = [shelf.revision for shelf in shelves if (shelf.author, shelf.machine) == (server.role, machine.id)]
        if self._local.agrees_with(revisions):
            return True
        homes = {name: slug for slug, name in policy.shares.projects.items()}
        rows = []
        for id, project, signature in server.published(machine.id):
            home = homes.get(project)
            folder = policy.projects.folder_of(home or "")
            rows.append(Outgoing(id, home, folder if id.startswith("n") else None, None, signature))
        self._local.take_servers_word(rows, revisions)
        self._surveyed = None
        return False

    def push(
        self,
        server: "Server",
        machine: Machine,
        embedder: Embedder | None,
        may_send: Callable[[Entry], bool],
        keep_going: Callable[[], bool],
    ) -> tuple[int, int]:
        """How many were sent, and how many removed."""
        waiting, sent, removed = self._local.waiting(has_model=embedder is not None), 0, 0
        for start in range(0, len(waiting), _BATCH):
            put, remove = [], []
            for id, wanted in waiting[start : start + _BATCH]:
                if not keep_going():
                    return sent, removed
                planned = self._plan.get(id)
                if wanted is None:
                    remove.append(id)
                elif planned and may_send(planned.entry) and (parcel := self._parcel(planned, embedder)):
                    put.append(parcel)
            if put or remove:
                model = embedder.key if embedder else None
                revisions = server.publish(machine.id, machine.name, model, put, remove)
                self._local.acknowledge([(parcel.id, parcel.signature) for parcel in put], remove, revisions)
                sent, removed = sent + len(put), removed + len(remove)
        return sent, removed

    def _parcel(self, planned: _Planned, embedder: Embedder | None) -> Parcel | None:
        if not (memory := outgoing(planned.entry, self._index, self._memories, planned.travelling)):
            return None
        chunks = memory.document().chunks()
        vectors: dict[str, Floats] = {}
        if embedder:
            # By the masked text, so a vector is reused only where masking changed nothing.
            vectors = self._known_vectors(planned.entry.id, embedder)
            for text in {chunk.embedded for chunk in chunks} - vectors.keys() - {""}:
                vectors[text] = embedder.embed(text)
        signature = planned.signature + ("" if embedder else NO_VECTORS)
        paired = [(chunk, vectors.get(chunk.embedded)) for chunk in chunks]
        return Parcel(planned.entry.id, masked(planned.project), planned.wall, signature, memory, paired)

    def _known_vectors(self, id: str, embedder: Embedder) -> dict[str, Floats]:
        with self._index.read() as snapshot:
            if snapshot.model != embedder.key or not (entry := snapshot.catalog.by_id.get(id)):
                return {}
            ids = snapshot.catalog.chunks_of(entry.slot)[TEXT]
            texts = snapshot.passages(ids[snapshot.has_vectors(ids)].tolist())
            return dict(zip(texts.values(), snapshot.vectors(np.array(list(texts), np.int64)), strict=True))


def _was_unlinked(row: Outgoing, policy: Sharing) -> bool:
    """Asked of the records, not of the last pass, which has not yet seen a folder that was only just mounted."""
    projects = policy.projects
    if not row.home or row.home.startswith("/"):
        return False
    with contextlib.suppress(Refused):  # then it is not under Claude Code's folder
        if row.folder == projects.folder_of(projects.slug_at(f"{row.folder}")):
            return False
    return all(folder.path != row.folder for folder in projects.records.folders.values())


def _root_of(path: str | None, roots: set[str]) -> str | None:
    if not path:
        return None
    folder = os.path.dirname(path)
    while folder != "/" and folder not in roots:
        folder = os.path.dirname(folder)
    return folder if folder in roots else os.path.dirname(path)

"""What passes between a machine and the server."""

from dataclasses import dataclass

import msgspec

from bridged.agents.agent import is_index_file
from bridged.cues.cues import NO_CUES, Cues, cues_of_metadata
from bridged.embedding.arrays import Floats
from bridged.index.document import Chunk, Content, Document, Place, cues_in, facts_in, printable_time
from bridged.memories.texts import LEARNED
from bridged.wire.records import Kind

MAX_WORD = 100  # characters; PostgreSQL refuses a very long lexeme
_BEFORE_CUES = "\ncues: "


def labels_with(labels: str, cues: Cues) -> str:
    """A stored memory's cues travel as its labels' last line, so a brain that an older release made can hold them."""
    return labels + _BEFORE_CUES + msgspec.json.encode(cues).decode() if cues else labels


def _parted(labels: str) -> tuple[str, Cues]:
    words, _, last = labels.rpartition(_BEFORE_CUES)
    try:
        return words, cues_of_metadata(msgspec.json.decode(last, type=Cues).written()).masked()
    except msgspec.DecodeError:
        return labels, NO_CUES


class Shelf(msgspec.Struct, frozen=True):
    """What one machine has published of one project."""

    key: int
    author: str
    machine: str
    machine_name: str
    project: str
    wall: str  # the group that the project is in on that machine, or ""
    revision: str  # new with every change, so that a sync with nothing to do reads no memory


class Shared(msgspec.Struct, frozen=True):
    """A memory as it travels. Every text in it is masked."""

    kind: Kind
    title: str
    text: str
    body_start: int
    name: str
    description: str
    type: str
    labels: str
    modified: float
    identity: str = ""  # of a stored memory: what a tombstone is matched by

    def document(self, id: str = "", home: str | None = None, author: str = "", machine: str = "") -> Document:
        start = min(max(self.body_start, 0), len(self.text))
        facts = facts_in(self.text) if start else ()
        labels, cues = (self.labels, cues_in(self.text)) if start else _parted(self.labels)
        content = Content(self.text, start, self.name, self.description, self.type, labels, facts=facts, cues=cues)
        modified = printable_time(self.modified)
        return Document(
            id,
            self.kind,
            "brain",
            home,
            content,
            modified,
            None,
            Place(home),
            self.title,
            state="archived" if is_learned_fix(self) else "live",
            is_index=self.kind == "note" and is_index_file(f"{self.title}.md"),
            author=author,
            machine=machine,
        )

    @property
    def sameness(self) -> bytes:
        """Equal for one memory on several machines."""
        document = self.document()
        return document.wording.exact or document.content.fingerprint


@dataclass(frozen=True)
class Parcel:
    id: str
    project: str
    wall: str
    signature: str
    memory: Shared
    chunks: list[tuple[Chunk, Floats | None]]


@dataclass(frozen=True)
class Copy:
    """Another machine's memory."""

    id: str
    shelf: int
    signature: str
    memory: Shared


@dataclass(frozen=True)
class Passage:
    id: str
    shelf: int
    kind: Kind
    title: str
    description: str
    type: str
    modified: float
    identity: str
    sameness: bytes
    text: str
    cosine: float | None  # None if it has no vector of the query's model
    frontmatter: str  # only beside the head, whose text is empty


@dataclass(frozen=True)
class Lookup:
    words: list[str]
    vector: Floats | None
    model: str | None
    limit: int
    kinds: list[str] | None = None
    since: float | None = None
    until: float | None = None


def is_learned_fix(memory: Shared | Passage) -> bool:
    """A machine that runs 0.2.0 may still share one."""
    return memory.kind == "episode" and memory.type == LEARNED

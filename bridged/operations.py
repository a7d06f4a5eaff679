"""Each operation's arguments and result, defined once. The daemon binds the handlers; front ends are views."""

from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, field

Kind = Literal["note", "pattern", "episode", "skill"]
Source = Literal["claude-code", "auto-memory", "agentdb"]
Namespace = Literal["claude-memories", "auto-memory", "patterns", "episodes", "skills"]  # as the MCP tools have them
Mode = Literal["hybrid", "rrf", "semantic", "keyword"]
Name = Annotated[str, Meta(max_length=4096)]


def timestamp(seconds: float) -> str:
    """A time as the wire carries it."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


class Args(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    cwd: Name | None = None
    all_groups: bool = False


class Record(msgspec.Struct, frozen=True):
    pass


class Filters(Args, frozen=True, kw_only=True):
    project: Name | None = None
    kind: Kind | None = None
    source: Source | None = None
    namespaces: list[Namespace] | None = None
    since: Name | None = None


class Summary(Record, frozen=True):
    id: str
    kind: Kind
    source: Source
    project: str | None
    path: str | None
    title: str
    description: str
    type: str
    modified: str


class Search(Filters, frozen=True, kw_only=True):
    query: str
    limit: Annotated[int, Meta(ge=1, le=1000)] = 10
    mode: Mode = "hybrid"
    explain: bool = False


class Signal(Record, frozen=True):
    value: float
    adds: float


class Hit(Summary, frozen=True):
    line: int | None
    snippet: str
    highlights: list[tuple[int, int]]
    score: float
    also_in: list[str] = field(default_factory=list)
    conflicts_with: list[str] = field(default_factory=list)
    explain: dict[str, Signal] | None = None


class Hits(Record, frozen=True):
    hits: list[Hit]
    mode: Mode
    notices: list[str]


class ById(Args, frozen=True, kw_only=True):
    id: Name


class Memory(Summary, frozen=True):
    content: str
    muted: bool
    scope: Literal["project", "all"]


class Mute(ById, frozen=True, kw_only=True):
    muted: bool = True


class SetScope(ById, frozen=True, kw_only=True):
    scope: Literal["project", "all"]


class Marked(Record, frozen=True):
    id: str
    title: str
    muted: bool
    scope: Literal["project", "all"]


class Link(Args, frozen=True, kw_only=True):
    old: Name
    remove: bool = False


class Linked(Record, frozen=True):
    old: str
    project: str | None
    memories: int


class Project(Record, frozen=True):
    slug: str
    paths: list[str]
    remote: str | None
    group: str | None
    memories: int


class Moved(Record, frozen=True):
    old: str
    new: str
    path: str


class Projects(Record, frozen=True):
    projects: list[Project]
    moved: list[Moved]


class Hook(Args, frozen=True, kw_only=True):
    event: str
    project_dir: str = ""
    project_name: str = ""
    entrypoint: str = ""


class HookOutput(Record, frozen=True):
    """The hook matches the bytes of this reply, so it has one field for ever."""

    output: str


class Recalled(Summary, frozen=True):
    confidence: float
    why: dict[str, float]


class Recall(Record, frozen=True):
    time: str
    event: str
    session: str
    project: str | None
    memories: list[Recalled]
    elsewhere: bool
    characters: int


class Recent(Args, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 20


class Recalls(Record, frozen=True):
    recalls: list[Recall]


class Preview(Args, frozen=True, kw_only=True):
    prompt: str


class Previewed(Record, frozen=True):
    memories: list[Recalled]
    context: str


class List(Filters, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=100_000)] = 50
    offset: Annotated[int, Meta(ge=0)] = 0


class Listing(Record, frozen=True):
    memories: list[Summary]
    total: int


class Problem(Record, frozen=True):
    what: str
    fix: str


class Skipped(Record, frozen=True):
    path: str
    reason: str


class Files(Record, frozen=True):
    found: int
    indexed: int
    skipped: list[Skipped]


class Download(Record, frozen=True):
    done: int
    total: int


class VectorCounts(Record, frozen=True):
    done: int
    pending: int
    embedded_since_start: int
    model: str
    index: str
    model_state: Literal["loading", "downloading", "ready", "failed"]
    download: Download | None


class Job(Record, frozen=True):
    last_run: str | None
    next_run: str
    result: str | None


class Status(Record, frozen=True):
    version: str
    pid: int
    state: Literal["ready", "indexing", "degraded"]
    problems: list[Problem]
    projects: int
    files: Files
    entries: dict[str, int]
    vectors: VectorCounts
    jobs: dict[str, Job]
    learning: dict[str, int]
    started: str
    paths: dict[str, str]
    sources: dict[str, int]


class Import(Args, frozen=True, kw_only=True):
    all_projects: bool = False
    project: Name | None = None
    force: bool = False
    exclude: list[Name] = field(default_factory=list)
    wait: Annotated[float, Meta(ge=0, le=86400)] | None = None


class Imported(Record, frozen=True):
    complete: bool
    project: str | None
    projects: int
    files: Files
    changed: int
    removed: int
    excluded: int
    embedded: int
    vectors: VectorCounts
    problems: list[Problem]


class Pid(Record, frozen=True):
    pid: int
    version: str

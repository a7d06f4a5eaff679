"""status, revisions, import and stop."""

from typing import Annotated, Literal

from msgspec import Meta, field

from bridged.conversations.operations import ConversationCounts
from bridged.projects.operations import PausedProject
from bridged.wire.operation import Operation
from bridged.wire.records import Args, Download, Name, OtherProject, Problem, Record, offered


class Skipped(Record):
    path: str
    reason: str


class Files(Record):
    found: int
    indexed: int
    shown: int  # each indexed file is either shown, or folded under a duplicate
    folded: int
    skipped: list[Skipped]


class VectorCounts(Record):
    done: int
    pending: int
    embedded_since_start: int
    model: str
    index: str  # exact or hnsw
    model_state: Literal["loading", "downloading", "ready", "failed"]
    download: Download | None
    by_meaning: bool  # whether `model` is at work: an earlier one stays so until another is ready


class Job(Record):
    last_run: str | None
    next_run: str
    result: str | None


class ImportExclusion(Record):
    glob: str
    reach: Literal["project", "group", "all"]
    name: str | None  # of the project or group


class Status(Record):
    version: str
    pid: int
    state: Literal["ready", "indexing", "degraded"]
    problems: list[Problem]
    projects: int  # that have memories; all counts are of what the caller sees
    files: Files
    entries: dict[str, int]  # by kind, without archived memories and followed copies
    vectors: VectorCounts
    jobs: dict[str, Job]
    # `memories` with feedback; `helpful`, `unhelpful`, `validations`, and their sum, `signals`.
    learning: dict[str, int]
    started: str
    paths: dict[str, str]  # `claude`, `state` and `config`
    sources: dict[str, int]  # how many memories are from each
    rebuilt: str | None  # when and why the index was, if it has been since the daemon started
    warnings: list[Problem]  # what the user may have meant; they don't make the state degraded
    group: str | None  # the caller's
    walled: bool  # whether there are groups
    conversations: ConversationCounts
    paused: list[PausedProject]
    exclusions: list[ImportExclusion]


class Revisions(Record):
    """Each differs from the last whenever an answer about its subject might."""

    memories: str
    conversations: str
    recalls: str
    walls: str  # when this differs, an earlier answer may hold what is now hidden


class Pid(Record):
    pid: int
    version: str


class Import(Args, kw_only=True):
    all_projects: Annotated[bool, offered("Every project, not only the current one.")] = False
    project: OtherProject = None
    force: Annotated[bool, offered("Read and embed everything again.")] = False
    dedupe: Annotated[bool, offered("Run dedupe afterwards.")] = False
    conversations: Annotated[bool, offered("Also read every transcript. This counts as your agreement.")] = False
    exclude: Annotated[list[Name], offered("Leave out the notes that match, from now on.", "GLOB")] = field(
        default_factory=list
    )
    stop_excluding: Annotated[list[Name], offered("Lift an exclusion that status lists.", "GLOB")] = field(
        default_factory=list
    )
    wait: Annotated[float, Meta(ge=0, le=86400)] | None = None  # seconds, after which it returns with `complete` false


class Imported(Record):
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
    run: str | None
    conversations: ConversationCounts
    warnings: list[Problem]
    exclusions: list[ImportExclusion]


STATUS = Operation(
    "status", Args, Status, "Say what is indexed, pending, skipped or broken.", awaits="nothing", in_viewer=True
)
STOP = Operation("stop", Args, Pid, "Stop the daemon, after replying.", awaits="nothing")
REVISIONS = Operation(
    "revisions",
    Args,
    Revisions,
    "Say whether anything has changed, for a client that would otherwise repeat its questions.",
    awaits="nothing",
)
IMPORT = Operation(
    "import", Import, Imported, "Bring the index up to date now, and wait for the vectors.", awaits="nothing"
)

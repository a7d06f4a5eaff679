"""dedupe, consolidate, history, undo, audit and tidy."""

from typing import Annotated

from msgspec import Meta

from bridged.wire.operation import Operation
from bridged.wire.records import Action, Args, DryRun, Name, OnlyProject, Record, offered

VERBS = {"fold": "folded", "archive": "archived", "promote": "promoted", "learn": "learned", "store": "stored"}


class Sweep(Args, kw_only=True):
    dry_run: DryRun = False


class Change(Record):
    action: Action
    id: str  # empty if the memory has been forgotten since
    title: str
    path: str | None
    other: str | None
    reason: str
    project: str | None = None
    fix: str | None = None  # that was learned
    other_title: str | None = None  # null if that memory has gone
    other_project: str | None = None


class Run(Record):
    run: str  # its id; empty for a dry run
    job: str
    time: str
    dry_run: bool
    undone: bool
    folded: int
    archived: int
    promoted: int
    changes: list[Change]
    learned: int = 0
    stored: int = 0
    already_undone: bool = False  # then `undo` changed nothing
    notices: tuple[str, ...] = ()


class History(Record):
    runs: list[Run]


class Undo(Args, kw_only=True):
    run: Annotated[Name, offered("Its id, which `history` shows.")]


class Audit(Args, kw_only=True):
    project: OnlyProject = None
    kind: Annotated[
        Name | None, offered("Only findings of this kind, such as secret, conflict or unlisted.", "KIND")
    ] = None
    dismissed: Annotated[bool, offered("List instead the findings that were set aside.")] = False


class Dismiss(Args, kw_only=True):
    keys: list[Name]
    project: Name | None = None
    dismissed: bool = True  # false brings them back


class Spot(Record):
    path: str
    line: int
    what: str
    id: str | None


class Finding(Record):
    kind: str
    path: str
    line: int
    what: str
    ids: list[str]
    key: str
    places: list[Spot]
    minor: bool


class Dismissed(Record):
    findings: list[Finding]
    dismissed: bool


class Advice(Record):
    kind: str
    title: str
    fix: str
    count: int


class Cued(Record):
    id: str
    title: str
    path: str | None
    cues: dict[str, list[str]]


class Audited(Record):
    files: int
    summary: list[Advice]
    findings: list[Finding]
    cued: list[Cued]
    dismissed: int
    notices: list[str]


class Tidy(Args, kw_only=True):
    project: Annotated[Name | None, offered("By default this one or, if it has no notes, all.", "PROJECT")] = None
    settled: bool = False  # list instead what was settled, which `dismiss` brings back


class Chore(Record):
    """Notes to look at, and why. `ids`, `paths` and `titles` are in the same order; a stored memory has no path."""

    key: str  # what `settle` takes
    project: str | None
    reason: str
    ids: list[str]
    paths: list[str]
    titles: list[str]
    beside: list[str]  # for a group, the project's CLAUDE.md and AGENTS.md


class Chores(Record):
    notes: int
    groups: list[Chore]  # the best first
    stale: list[Chore]
    finished: list[Chore]
    repeated: list[Chore]
    unhelpful: list[Chore]
    overridden: list[Chore]
    settled: int
    notices: list[str]
    muted: list[str]  # ids
    projects: list[str | None]  # those that `notes` counts


class Settle(Args, kw_only=True):
    keys: Annotated[list[Name], Meta(min_length=1, max_length=10_000)]


class Settled(Record):
    settled: int
    notes: int  # of theirs that still exist


class Latest(Args, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=1000), offered("How many runs.")] = 20


DEDUPE = Operation("dedupe", Sweep, Run, "Record the folded duplicates, so that undo can part them.", pace="long")
CONSOLIDATE = Operation(
    "consolidate", Sweep, Run, "Archive weak memories, and promote proven patterns to skills.", pace="long"
)
UNDO = Operation("undo", Undo, Run, "Reverse a run of upkeep, of `remember --from`, or a rewording.", in_viewer=True)
HISTORY = Operation("history", Latest, History, "List the runs of upkeep, and what each changed.", in_viewer=True)
AUDIT = Operation(
    "audit", Audit, Audited, "List what is wrong with memory, and how to mend it.", pace="long", in_viewer=True
)
DISMISS = Operation(
    "dismiss", Dismiss, Dismissed, "Put findings of the audit away, or bring them back.", pace="long", in_viewer=True
)
TIDY = Operation(
    "tidy",
    Tidy,
    Chores,
    "List groups of notes that may disagree, and what is out of date.",
    pace="long",
    in_viewer=True,
)
SETTLE = Operation(
    "settle", Settle, Settled, "Put away what `tidy` listed, until it changes.", pace="long", in_viewer=True
)

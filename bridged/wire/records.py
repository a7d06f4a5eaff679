"""The pieces that several operations share."""

from datetime import UTC, datetime
from typing import Annotated, Literal, dataclass_transform

import msgspec
from msgspec import Meta

Kind = Literal["note", "pattern", "episode", "skill"]
StoredKind = Literal["pattern", "episode", "skill"]
Action = Literal["fold", "archive", "promote", "learn", "store"]
Source = Literal["claude-code", "auto-memory", "agentdb", "brain"]
# Conversations are found only by those who ask for them.
AnyKind = Literal["note", "pattern", "episode", "skill", "conversation"]
AnySource = Literal["claude-code", "auto-memory", "agentdb", "brain", "transcript"]
Namespace = Literal["claude-memories", "auto-memory", "patterns", "episodes", "skills"]  # as the MCP tools have them
# What the agent did: it read a note that was pointed to, changed a held command, or ran one anyway.
Response = Literal["followed", "changed", "overridden"]
Mode = Literal["hybrid", "rrf", "semantic", "keyword"]
Name = Annotated[str, Meta(max_length=4096)]


def offered(help: str, placeholder: str | None = None) -> Meta:
    """Puts a field on the command line: as an argument if it has no default, and else as an option.

    The placeholder stands for its value in the help. One that ends in "..." takes all the words that are left.
    """
    return Meta(description=help, extra={"placeholder": placeholder})


OnlyProject = Annotated[
    Name | None, offered("Only this project: a path ('.' is the current one), slug or name.", "PROJECT")
]
OtherProject = Annotated[Name | None, offered("Another project than this one: a path, a slug or a name.", "PROJECT")]
DryRun = Annotated[bool, offered("Only say what it would do.")]


def timestamp(seconds: float) -> str:
    """A time as the wire carries it."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Record(msgspec.Struct, frozen=True):
    """Its subclasses are frozen too, which mypy must be told."""


class Context(Record, kw_only=True):
    """Who is calling. On the wire these stand among the arguments, and the daemon takes them out first."""

    cwd: Name | None = None  # an absolute path, which says what project the caller is in
    all_groups: bool = False  # every group's projects, and not only those of the caller's
    project_name: str = ""  # the caller's CLAUDE_CODE_PROJECT_DIR_NAME
    readers: tuple[str, ...] = ()  # the agents whose models will read the result
    headless: bool = False  # it is part of an agent's run that no person attends


class Args(Record, kw_only=True, forbid_unknown_fields=True):
    """An operation's arguments. This class itself is for one that takes none."""


class Filters(Args, kw_only=True):
    project: OnlyProject = None
    kind: Annotated[
        AnyKind | None, offered("Only this kind. Past conversations come only when they are asked for.")
    ] = None
    source: Annotated[
        AnySource | None,
        offered("Only projects' notes, other folders' notes, stored memories, followed copies, or conversations."),
    ] = None
    namespaces: list[Namespace] | None = None
    since: Annotated[
        Name | None, offered("Only what changed since a date (2026-03-31) or an age (12h, 7d).", "DATE")
    ] = None
    until: Annotated[Name | None, offered("Only what changed up to the end of a date, or up to an age.", "DATE")] = None
    type: Annotated[Name | None, offered("Only notes of this type, such as user or feedback, in any case.", "TYPE")] = (
        None
    )
    muted: Annotated[bool | None, offered("Only what is muted, or only what is not.")] = None
    for_agent: bool = False  # then conversations are the project's own, unless `recall.scope` is all


class ById(Args, kw_only=True):
    id: Annotated[Name, offered("From a search result or a recalled note; or a note's name or path.")]


class Summary(Record):
    id: str
    kind: AnyKind
    source: AnySource  # a project's notes, other folders' notes, stored (agentdb), a followed copy, or a conversation
    project: str | None  # its slug
    path: str | None  # absolute
    title: str
    description: str
    type: str
    modified: str
    author: str | None  # these two are set for what came from the brain
    machine: str | None
    muted: bool  # also true of a muted memory's copies, and of a skill made from it


class Problem(Record):
    what: str
    fix: str
    topic: str = ""


class Check(Record):
    """One of doctor's. A warning is something that the user may have chosen, or that costs them little."""

    check: str
    state: Literal["ok", "warning", "failed"]
    what: str
    fix: str | None = None


class Download(Record):
    done: int
    total: int

"""The pieces that several operations share."""

from datetime import UTC, datetime
from typing import Annotated, Literal, dataclass_transform

import msgspec
from msgspec import Meta

Kind = Literal["note", "pattern", "episode", "skill"]
StoredKind = Literal["pattern", "episode", "skill"]
Action = Literal["fold", "archive", "promote", "learn"]
Source = Literal["claude-code", "auto-memory", "agentdb", "brain"]
# Conversations are found only by those who ask for them.
AnyKind = Literal["note", "pattern", "episode", "skill", "conversation"]
AnySource = Literal["claude-code", "auto-memory", "agentdb", "brain", "transcript"]
Namespace = Literal["claude-memories", "auto-memory", "patterns", "episodes", "skills"]  # as the MCP tools have them
# What the agent did: it read a note that was pointed to, changed a held command, or ran one anyway.
Response = Literal["followed", "changed", "overridden"]
Mode = Literal["hybrid", "rrf", "semantic", "keyword"]
Name = Annotated[str, Meta(max_length=4096)]


def timestamp(seconds: float) -> str:
    """A time as the wire carries it."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Record(msgspec.Struct, frozen=True):
    """Its subclasses are frozen too, which mypy must be told."""


class Args(Record, kw_only=True, forbid_unknown_fields=True):
    cwd: Name | None = None
    all_groups: bool = False
    project_name: str = ""  # the caller's CLAUDE_CODE_PROJECT_DIR_NAME
    readers: tuple[str, ...] = ()  # the agents whose models will read the result


class Filters(Args, kw_only=True):
    project: Name | None = None
    kind: AnyKind | None = None
    source: AnySource | None = None
    namespaces: list[Namespace] | None = None
    since: Name | None = None
    type: Name | None = None  # a note's, such as feedback
    muted: bool | None = None  # only what is muted, or only what is not
    for_agent: bool = False  # then conversations are those of `recall.scope`


class ById(Args, kw_only=True):
    id: Name


class Summary(Record):
    id: str
    kind: AnyKind
    source: AnySource
    project: str | None
    path: str | None
    title: str
    description: str
    type: str
    modified: str
    author: str | None  # these two are set for what came from the brain
    machine: str | None
    muted: bool


class Problem(Record):
    what: str
    fix: str
    topic: str = ""

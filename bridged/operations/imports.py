"""import."""

from typing import Annotated

from msgspec import Meta, field

from bridged.operations.common import Args, Name, Problem, Record
from bridged.operations.conversations import ConversationCounts
from bridged.operations.status import Files, ImportExclusion, VectorCounts


class Import(Args, kw_only=True):
    all_projects: bool = False
    project: Name | None = None
    force: bool = False
    dedupe: bool = False
    conversations: bool = False
    exclude: list[Name] = field(default_factory=list)
    stop_excluding: list[Name] = field(default_factory=list)
    wait: Annotated[float, Meta(ge=0, le=86400)] | None = None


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

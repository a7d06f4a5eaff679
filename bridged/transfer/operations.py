"""export, restore and migrate."""

from typing import Annotated

from bridged.wire.operation import Operation
from bridged.wire.records import Args, DryRun, Name, OnlyProject, Record, offered


class File(Args, kw_only=True):
    path: Annotated[Name, offered("The file, or the folder.", "PATH")]


class Export(File, kw_only=True):
    project: OnlyProject = None
    markdown: Annotated[bool, offered("Write a folder of notes that plain Claude Code can read.")] = False


class Exported(Record):
    path: str
    memories: int
    records: int
    in_other_groups: int


class BadLine(Record):
    line: int
    reason: str


class Unplaced(Record):
    """A project that is not at the path where it was."""

    project: str
    paths: list[str]
    group: str | None


class Restored(Record):
    memories: int
    records: int
    unchanged: int
    forgotten: int
    skipped: list[BadLine]
    masked: dict[str, int]
    to_link: list[Unplaced]


class Migrate(File, kw_only=True):
    project: Annotated[
        Name | None, offered("Whose they become; by default, the project that holds the store.", "PROJECT")
    ] = None
    dry_run: DryRun = False


class Reason(Record):
    reason: str
    count: int
    examples: list[str]


class Migrated(Record):
    rows: int
    imported: int
    skipped: int
    kinds: dict[str, int]
    reasons: list[Reason]
    project: str | None
    masked: dict[str, int]
    dry_run: bool


EXPORT = Operation(
    "export", Export, Exported, "Write stored memories and feedback to a file, as JSON Lines.", pace="long"
)
RESTORE = Operation(
    "restore", File, Restored, "Add what an export or a backup holds. Nothing here is lost.", pace="long"
)
MIGRATE = Operation(
    "migrate", Migrate, Migrated, "Copy in ruflo's or AgentDB's memories. Their files stay as they are.", pace="long"
)

"""export, restore and migrate."""

from bridged.operations.common import Args, Name, Record


class File(Args, frozen=True, kw_only=True):
    path: Name


class Export(File, frozen=True, kw_only=True):
    project: Name | None = None
    markdown: bool = False


class Exported(Record, frozen=True):
    path: str
    memories: int
    records: int
    in_other_groups: int


class BadLine(Record, frozen=True):
    line: int
    reason: str


class Unplaced(Record, frozen=True):
    """A project that is not at the path where it was."""

    project: str
    paths: list[str]
    group: str | None


class Restored(Record, frozen=True):
    memories: int
    records: int
    unchanged: int
    forgotten: int
    skipped: list[BadLine]
    masked: dict[str, int]
    to_link: list[Unplaced]


class Migrate(File, frozen=True, kw_only=True):
    project: Name | None = None
    dry_run: bool = False


class Reason(Record, frozen=True):
    reason: str
    count: int
    examples: list[str]


class Migrated(Record, frozen=True):
    rows: int
    imported: int
    skipped: int
    kinds: dict[str, int]
    reasons: list[Reason]
    project: str | None
    masked: dict[str, int]
    dry_run: bool

"""dedupe, consolidate, history, undo and audit."""

from typing import Literal

from bridged.operations.common import Args, Name, Record


class Tidy(Args, frozen=True, kw_only=True):
    dry_run: bool = False


class Change(Record, frozen=True):
    action: Literal["fold", "archive", "promote"]
    id: str
    title: str
    path: str | None
    other: str | None
    reason: str


class Run(Record, frozen=True):
    run: str
    job: str
    time: str
    dry_run: bool
    undone: bool
    folded: int
    archived: int
    promoted: int
    changes: list[Change]


class History(Record, frozen=True):
    runs: list[Run]


class Undo(Args, frozen=True, kw_only=True):
    run: Name


class Audit(Args, frozen=True, kw_only=True):
    project: Name | None = None


class Finding(Record, frozen=True):
    kind: str
    path: str
    line: int
    what: str
    ids: list[str]


class Advice(Record, frozen=True):
    kind: str
    title: str
    fix: str
    count: int


class Audited(Record, frozen=True):
    files: int
    summary: list[Advice]
    findings: list[Finding]

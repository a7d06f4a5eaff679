"""tidy and settle."""

from typing import Annotated

from msgspec import Meta

from bridged.operations.common import Args, Name, Record


class Survey(Args, kw_only=True):
    project: Name | None = None  # else the caller's or, if that has no notes, every one that it sees


class Chore(Record):
    """Notes to look at, and why. `ids`, `paths` and `titles` are in the same order; a stored memory has no path."""

    key: str  # what `settle` takes
    project: str | None
    reason: str
    ids: list[str]
    paths: list[str]
    titles: list[str]


class Chores(Record):
    notes: int
    groups: list[Chore]
    stale: list[Chore]
    finished: list[Chore]
    repeated: list[Chore]
    unhelpful: list[Chore]
    overridden: list[Chore]
    settled: int
    notices: list[str]
    muted: list[str]  # ids


class Settle(Args, kw_only=True):
    keys: Annotated[list[Name], Meta(min_length=1, max_length=10_000)]


class Settled(Record):
    settled: int
    notes: int  # of theirs that still exist

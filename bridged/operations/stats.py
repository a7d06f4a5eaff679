"""stats: what the hook saw and said, and what came of it."""

from typing import Annotated

from msgspec import Meta

from bridged.operations.common import Args, Name, Record, Summary


class Stats(Args, kw_only=True):
    project: Name | None = None
    since: Name | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 10  # of `most` and of `never`


class HookTime(Record):
    """Inside the daemon, in milliseconds. The last three are null where there is nothing to measure."""

    total: float
    mean: float | None
    prompt_mean: float | None
    p95_under: int | None  # also null if it is beyond the hook's deadline


class Activity(Record):
    moments: dict[str, int]  # by kind
    recalls: int  # the moments at which something was said
    quoted: int
    pointed: int
    followed: int
    held: int
    changed: int
    overridden: int
    characters: int
    hook_ms: HookTime


class DayActivity(Activity):
    day: str


class ProjectActivity(Activity):
    project: str


class UsedMemory(Summary):
    quoted: int
    pointed: int
    followed: int
    held: int
    changed: int
    overridden: int


class Statistics(Activity):
    project: str | None
    since: str  # the first day of the period
    days: list[DayActivity]
    projects: list[ProjectActivity]
    most: list[UsedMemory]
    never: list[Summary]
    never_total: int
    notices: list[str]

"""pause and resume."""

from bridged.operations.common import Args, Name, Record


class Pause(Args, kw_only=True):
    project: Name | None = None  # the caller's, if it is left out


class Paused(Record):
    project: str
    paused: bool
    changed: bool  # False if it was so already
    since: str | None  # while it is paused


class PausedProject(Record):
    project: str
    since: str

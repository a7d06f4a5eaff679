"""link and projects."""

from bridged.operations.common import Args, Name, Record


class Link(Args, frozen=True, kw_only=True):
    old: Name
    remove: bool = False


class Linked(Record, frozen=True):
    old: str
    project: str | None
    memories: int


class Project(Record, frozen=True):
    slug: str
    paths: list[str]
    remote: str | None
    group: str | None
    memories: int


class Moved(Record, frozen=True):
    old: str
    new: str
    path: str


class Projects(Record, frozen=True):
    projects: list[Project]
    moved: list[Moved]

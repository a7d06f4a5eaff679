"""link and projects."""

from bridged.operations.common import Args, Name, Record


class Link(Args, kw_only=True):
    old: Name
    remove: bool = False


class Linked(Record):
    old: str
    project: str | None
    memories: int


class Project(Record):
    slug: str
    paths: list[str]
    remote: str | None
    group: str | None
    memories: int
    paused: bool
    name: str  # for a person
    conversations: int


class Moved(Record):
    old: str
    new: str
    path: str


class Projects(Record):
    projects: list[Project]
    moved: list[Moved]

"""link, projects, pause and resume."""

from typing import Annotated

from bridged.wire.operation import Operation
from bridged.wire.records import Args, Name, OtherProject, Record, offered


class Pause(Args, kw_only=True):
    project: OtherProject = None


class Paused(Record):
    project: str
    paused: bool
    changed: bool  # False if it was so already
    since: str | None  # while it is paused


class PausedProject(Record):
    project: str
    since: str


class LinkProject(Args, kw_only=True):
    old: Annotated[Name, offered("Its old path or slug, or a memory folder copied from another machine.")]
    remove: Annotated[bool, offered("Undo the link.")] = False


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


class ProjectList(Record):
    projects: list[Project]
    moved: list[Moved]


LINK = Operation("link", LinkProject, Linked, "Join an old slug, or a folder of notes, to this project.")
PROJECTS = Operation(
    "projects", Args, ProjectList, "List the projects, and how many memories each has.", in_viewer=True
)
PAUSE = Operation("pause", Pause, Paused, "Stop recall and the reading of conversations in a project.")
RESUME = Operation("resume", Pause, Paused, "End a project's pause.", in_viewer=True)

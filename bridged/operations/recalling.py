"""The hook, and what steers it."""

from typing import Annotated, Literal

from msgspec import Meta

from bridged.operations.common import Args, ById, Name, Record, Summary


class Hook(Args, frozen=True, kw_only=True):
    event: str
    project_dir: str = ""
    entrypoint: str = ""


class HookOutput(Record, frozen=True):
    """The hook matches the bytes of this reply, so it has one field for ever."""

    output: str


class Recalled(Summary, frozen=True):
    confidence: float
    why: dict[str, float]


class Recall(Record, frozen=True):
    time: str
    event: str
    session: str
    project: str | None
    memories: list[Recalled]
    elsewhere: bool
    characters: int


class Recent(Args, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 20


class Recalls(Record, frozen=True):
    recalls: list[Recall]


class Preview(Args, frozen=True, kw_only=True):
    prompt: str


class Previewed(Record, frozen=True):
    memories: list[Recalled]
    context: str


class Mute(ById, frozen=True, kw_only=True):
    muted: bool = True


class SetScope(ById, frozen=True, kw_only=True):
    scope: Literal["project", "all"]


class Marked(Record, frozen=True):
    id: str
    title: str
    muted: bool
    scope: Literal["project", "all"]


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

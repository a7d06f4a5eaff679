"""The hook, and the operations that show what it does."""

from typing import Annotated

from msgspec import Meta

from bridged.operations.common import Args, Record, Summary


class Hook(Args, kw_only=True):
    event: str
    project_dir: str = ""
    entrypoint: str = ""


class HookOutput(Record):
    """The hook matches the bytes of this reply, so it has one field for ever."""

    output: str


class Recalled(Summary):
    confidence: float
    why: dict[str, float]


class Recall(Record):
    time: str
    event: str
    session: str
    project: str | None
    memories: list[Recalled]
    elsewhere: bool
    characters: int


class Recent(Args, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 20


class Recalls(Record):
    recalls: list[Recall]


class Preview(Args, kw_only=True):
    prompt: str


class Previewed(Record):
    memories: list[Recalled]
    context: str

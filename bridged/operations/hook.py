"""The hook, and the operations that show what it does."""

from typing import Annotated, Literal

from msgspec import Meta

from bridged.operations.common import Args, Name, Record, Response, Summary


class Hook(Args, kw_only=True):
    event: str
    project_dir: str = ""
    entrypoint: str = ""
    pid: str = ""  # the client's
    agent: str = ""  # Claude Code's hooks give none


class HookOutput(Record):
    """The hook matches the bytes of this reply, so it has one field for ever."""

    output: str


class Recalled(Summary):
    confidence: float
    why: dict[str, float]
    cue: str | None  # the one that matched
    reasons: list[str]  # `why`, in words
    outcome: Response | None = None
    gone: bool = False  # its file has been deleted since


class Recall(Record):
    time: str
    event: str
    session: str
    project: str | None
    memories: list[Recalled]
    elsewhere: bool
    characters: int
    pointers: list[Recalled]
    moment: str
    held: bool
    outcome: Response | None
    turn: str | None  # for `show`
    recap: bool


class Recent(Args, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 20
    project: Name | None = None


class Recalls(Record):
    recalls: list[Recall]
    notices: list[str]


class Preview(Args, kw_only=True):
    prompt: str | None = None
    after: str = ""  # the answer that the prompt follows
    command: str | None = None
    file: Name | None = None
    error: str | None = None
    project: Name | None = None


Cause = Literal[
    "unsure", "vague", "cue", "muted", "given", "loaded", "elsewhere", "budget", "crowded", "superseded",
    "archived", "off", "paused",
]  # fmt: skip


class Missed(Summary):
    cause: Cause
    reason: str
    confidence: float | None
    needed: float | None


class Previewed(Record):
    memories: list[Recalled]
    context: str
    pointers: list[Recalled]
    held: bool
    project: str | None
    near: list[Missed]
    notices: list[str]

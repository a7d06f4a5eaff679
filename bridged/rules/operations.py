"""reflect and reviewed."""

from typing import Annotated

from msgspec import Meta

from bridged.wire.operation import Operation
from bridged.wire.records import Args, Name, Record, offered


class Reflect(Args, kw_only=True):
    characters: Annotated[int, Meta(ge=4000, le=1_000_000), offered("The most text to quote.")] = 16_000
    since: Annotated[Name | None, offered("Only prompts since a date, or an age such as 7d.", "WHEN")] = None
    again: Annotated[bool, offered("Include the prompts that have been reviewed.")] = False


class NearestNote(Record):
    id: str
    title: str
    description: str
    path: str | None


class PastPrompt(Record):
    id: str
    text: str
    time: str
    session: str
    turn: str  # the id that `show` takes
    path: str | None
    line: int
    said: str  # these two are what it answered: the agent's last words, and its last command or edit since
    action: str
    refused: bool  # that command
    interrupts: bool
    conversations: int  # in which this, or something much like it, was typed
    score: float
    note: NearestNote | None


class Reflection(Record):
    prompts: list[PastPrompt]  # the likeliest first
    remaining: int
    context: str  # the prompts, quoted for an agent
    notices: list[str]


class Review(Args, kw_only=True):
    ids: Annotated[list[Name], Meta(min_length=1)]


class Reviewed(Record):
    reviewed: int
    remaining: int


REFLECT = Operation(
    "reflect",
    Reflect,
    Reflection,
    "List this project's prompts that may hold a lasting rule.",
    awaits="model",
)
REVIEWED = Operation(
    "reviewed", Review, Reviewed, "Mark prompts as reviewed, so that `reflect` does not list them again."
)

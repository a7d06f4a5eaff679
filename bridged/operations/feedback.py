"""feedback, mute, unmute and scope."""

from typing import Literal

from bridged.operations.common import ById, Record


class Feedback(ById, frozen=True, kw_only=True):
    helpful: bool


class Tallied(Record, frozen=True):
    id: str
    title: str
    helpful: int
    unhelpful: int
    validations: int


class Mute(ById, frozen=True, kw_only=True):
    muted: bool = True


class SetScope(ById, frozen=True, kw_only=True):
    scope: Literal["project", "all"]


class Marked(Record, frozen=True):
    id: str
    title: str
    muted: bool
    scope: Literal["project", "all"]

"""feedback, mute, unmute and scope."""

from typing import Literal

from bridged.operations.common import ById, Record


class Feedback(ById, kw_only=True):
    helpful: bool


class Tallied(Record):
    id: str
    title: str
    helpful: int
    unhelpful: int
    validations: int


class Mute(ById, kw_only=True):
    muted: bool = True


class SetScope(ById, kw_only=True):
    scope: Literal["project", "all"]


class Marked(Record):
    id: str
    title: str
    muted: bool
    scope: Literal["project", "all"]

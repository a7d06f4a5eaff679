"""feedback, mute, unmute and scope."""

from typing import Literal

from bridged.wire.records import ById, Record


class Feedback(ById, kw_only=True):
    helpful: bool | None = None
    clear: bool = False  # takes all the votes back
    toggle: bool = False  # the user's one vote: again takes it back, and the other kind replaces it


class Tallied(Record):
    id: str
    title: str
    helpful: int
    unhelpful: int
    validations: int
    vote: Literal["helpful", "unhelpful"] | None = None  # the one that was given with `toggle`
    muted: bool = False


class Mute(ById, kw_only=True):
    muted: bool = True


class SetScope(ById, kw_only=True):
    scope: Literal["project", "all"]


class Marked(Record):
    id: str
    title: str
    muted: bool
    scope: Literal["project", "all"]

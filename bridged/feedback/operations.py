"""feedback, mute, unmute and scope."""

from typing import Annotated, Literal

from bridged.wire.operation import Operation
from bridged.wire.records import ById, Record, offered


class Feedback(ById, kw_only=True):
    helpful: bool | None = None
    clear: Annotated[bool, offered("Take back all of its votes.")] = False
    toggle: bool = False  # the viewer's own: the user's one vote, which the same again takes back


class Tallied(Record):
    id: str
    title: str
    helpful: int
    unhelpful: int
    validations: int
    vote: Literal["helpful", "unhelpful"] | None = None  # the viewer's own: the one that was given with `toggle`
    muted: bool = False


class Mute(ById, kw_only=True):
    muted: bool = True


class SetScope(ById, kw_only=True):
    scope: Annotated[Literal["project", "all"], offered("Where it is recalled.")]


class Marked(Record):
    id: str
    title: str
    muted: bool
    scope: Literal["project", "all"]


FEEDBACK = Operation("feedback", Feedback, Tallied, "Say whether a memory helped.", in_viewer=True)
MUTE = Operation("mute", Mute, Marked, "Never recall a memory; search still finds it.", in_viewer=True)
UNMUTE = Operation("unmute", ById, Marked, "Let a muted memory be recalled again.", in_viewer=True)
SCOPE = Operation(
    "scope", SetScope, Marked, "Recall a memory in every project of its group, or only its own.", in_viewer=True
)

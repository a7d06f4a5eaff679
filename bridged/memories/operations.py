"""remember, lessons and forget."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from bridged.wire.operation import Operation
from bridged.wire.records import Args, Kind, Name, Record

Reward = Annotated[float, Meta(ge=0, le=1, description="a number between 0 (useless) and 1 (ideal)")]
MAX_MEMORY_CHARACTERS = 32_000


class Remember(Args, kw_only=True, tag_field="kind"):
    project: Name | None = None
    global_: bool = field(default=False, name="global")
    metadata: dict[str, Any] = field(default_factory=dict)


class Pattern(Remember, kw_only=True, tag="pattern"):
    content: str
    reward: Reward | None = None


class Episode(Remember, kw_only=True, tag="episode"):
    task: str
    reward: Reward
    success: bool
    session_id: str = field(default="", name="sessionId")
    input: str = ""
    output: str = ""
    critique: str = ""


class Skill(Remember, kw_only=True, tag="skill"):
    name: str
    description: str = ""
    precondition: str = ""
    action: str = ""
    outcome: str = ""
    reward: Reward | None = None


Outcome = Literal["created", "updated", "validated", "unchanged"]


class Rival(Record):
    id: str
    title: str
    path: str | None
    text: str  # its start


class Remembered(Record):
    id: str
    kind: Kind
    project: str | None
    title: str
    outcome: Outcome
    created: bool
    validations: int
    masked: dict[str, int]
    cue_faults: list[str] = field(default_factory=list)
    disagrees_with: list[Rival] = field(default_factory=list)
    muted: bool = False


class Lessons(Args, kw_only=True):
    task: str
    limit: Annotated[int, Meta(ge=1, le=50)] = 5


class Lesson(Record):
    id: str
    project: str | None
    task: str
    lesson: str
    reward: float
    modified: str
    muted: bool


class Learned(Record):
    critiques: list[Lesson]
    strategies: list[Lesson]
    summary: str


class Forget(Args, kw_only=True):
    id: Name | None = None
    project: Name | None = None
    learned: bool = False  # all that was learned from conversations, or all of that in the project
    dry_run: bool = False


class Forgotten(Record):
    forgotten: int
    ids: list[str]
    dry_run: bool
    project: str | None
    paths: list[str]  # the project's
    pending: bool  # they are out of use, but their text is still in a file that another program has open
    stats: bool  # the project had stats or past recalls, which go too


REMEMBER = Operation[Pattern | Episode | Skill, Remembered](
    "remember",
    Pattern | Episode | Skill,
    Remembered,
    "Store a pattern, an episode or a skill.",
    awaits="model",
    pace="quick",
)
LESSONS = Operation(
    "lessons", Lessons, Learned, "Say what earlier episodes teach about a task.", awaits="model", pace="quick"
)
FORGET = Operation(
    "forget", Forget, Forgotten, "Erase a stored memory, or all of a project's, for good.", pace="long", in_viewer=True
)

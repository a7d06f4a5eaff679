"""remember, reword, lessons and forget."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from bridged.wire.operation import Operation
from bridged.wire.records import Args, ById, DryRun, Kind, Name, Record, offered

Reward = Annotated[float, Meta(ge=0, le=1, description="a number between 0 (useless) and 1 (ideal)")]
MAX_MEMORY_CHARACTERS = 32_000
_METADATA = (
    "Any keys, such as topic. success: false makes a pattern a warning. Cues, as lists, make it a rule. "
    "at: 'start' for how to work in every conversation, 'finishing' for what to do before work is committed or done. "
    "avoid_commands: only those that go against it, as 'npm install *'. avoid_code: text that an edit should not add. "
    "paths: globs of the files that it is for. when: 3-5 things a user would type when it matters. "
    "evidence: the ids of the turns in which the user said it."
)


class Remember(Args, kw_only=True, tag_field="kind"):
    project: Annotated[
        Name | None, offered("Leave out for this project; else a name, a path, or 'global'.", "PROJECT")
    ] = None
    global_: Annotated[bool, offered("For every project, in every group.")] = field(default=False, name="global")
    metadata: Annotated[dict[str, Any], offered(_METADATA, "JSON")] = field(default_factory=dict)


class Pattern(Remember, kw_only=True, tag="pattern"):
    content: Annotated[str, offered("One self-contained fact, with its reason.")]
    reward: Reward | None = None


class Episode(Remember, kw_only=True, tag="episode"):
    task: Annotated[str, offered("What was attempted, as it might be asked again.")]
    reward: Reward
    success: bool
    session_id: Annotated[str, offered("The session that it happened in.")] = field(default="", name="sessionId")
    input: Annotated[str, offered("The approach that was taken.")] = ""
    output: Annotated[str, offered("What came of it.")] = ""
    critique: Annotated[str, offered("What to do differently next time.")] = ""


class Skill(Remember, kw_only=True, tag="skill"):
    name: Annotated[str, offered("The same name again updates the skill.")]
    description: Annotated[str, offered("What it achieves.")] = ""
    precondition: Annotated[str, offered("When it applies.")] = ""
    action: Annotated[str, offered("The steps.")] = ""
    outcome: Annotated[str, offered("What to expect.")] = ""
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


class RememberAll(Args, kw_only=True):
    lines: str  # a JSON object on each, with the arguments of `remember`; a pattern unless it gives a kind
    project: Name | None = None  # for those that name none


class AllRemembered(Record):
    run: str | None  # for `undo`; none if nothing changed
    memories: list[Remembered]


class Reword(ById, kw_only=True):
    """What is left out stays as it is."""

    content: str | None = None  # of a pattern
    at: list[str] | None = None
    avoid_commands: list[str] | None = None
    avoid_code: list[str] | None = None
    paths: list[str] | None = None
    when: list[str] | None = None


class Lessons(Args, kw_only=True):
    task: Annotated[str, offered("What is about to be attempted.", "TASK...")]
    limit: Annotated[int, Meta(ge=1, le=50), offered("How many failures, and how many successes.")] = 5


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
    id: Annotated[Name | None, offered("A stored memory's whole id.")] = None
    project: Annotated[
        Name | None, offered("Every stored memory of this project: its exact path, slug or name.", "PROJECT")
    ] = None
    learned: Annotated[bool, offered("The fixes that version 0.2.0 learned, in one project or all.")] = False
    dry_run: DryRun = False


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
    "Store a fact, an attempt at a task, or a procedure.",
    awaits="model",
    pace="quick",
)
REMEMBER_ALL = Operation(
    "remember_all",
    RememberAll,
    AllRemembered,
    "Store several memories, as one run that `undo` reverses.",
    awaits="model",
    pace="long",
)
REWORD = Operation(
    "reword",
    Reword,
    Remembered,
    "Change a stored rule's words or cues. New words have a new id, which takes over its evidence and counts.",
    in_viewer=True,
)
LESSONS = Operation(
    "lessons", Lessons, Learned, "Say what failed and what worked on tasks like this one.", awaits="model", pace="quick"
)
FORGET = Operation(
    "forget", Forget, Forgotten, "Erase a stored memory, or all of a project's, for good.", pace="long", in_viewer=True
)

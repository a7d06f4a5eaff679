"""rules, adopt, reflect and reviewed."""

from typing import Annotated, Literal

from msgspec import Meta

from bridged.cues.cues import Stage
from bridged.wire.operation import Operation
from bridged.wire.records import Args, ById, Name, OtherProject, Record, Summary, offered

# Whose a rule is: the user's, a teammate's, a repository's own file, or that of a headless run or a subagent.
Origin = Literal["own", "teammate", "repository", "unattended"]


class InProject(Args, kw_only=True):
    project: OtherProject = None


class Rule(Summary):
    text: str  # as a list has it
    cues: dict[str, list[str]]
    stages: list[Stage]  # what its `at` is taken to mean
    cue_faults: list[str]
    origin: Origin
    is_global: bool
    state: Literal["in force", "not adopted", "muted", "lapsed"]
    left_out: str | None  # why a list that it is for does not have it
    evidence: int  # its turns, repeats, validations and votes together
    turns: list[str]  # that it was drawn from
    given: int
    held: int
    overridden: int
    repeated: int  # times that the user had to say it again


class KnownTrap(Record):
    id: str
    command: str
    error: str
    line: str  # as the briefing has it
    conversations: int
    last: str
    turns: list[str]
    given: int
    muted: bool
    left_out: bool  # of the briefing
    folder: str  # where it ran, if that may be the cause
    is_lint: bool  # then `error` has the names of a linter's rules


class Rules(Record):
    project: str | None
    rules: list[Rule]
    traps: list[KnownTrap]
    inactive: list[Rule]  # muted or lapsed
    muted_traps: list[KnownTrap]
    briefing: str
    finishing: str
    to_reflect_on: int  # conversations; 0 if they are too few, or the project has rules
    notices: list[str]


class Adopted(Record):
    id: str
    text: str
    cues: dict[str, list[str]]


class Reflect(Args, kw_only=True):
    characters: Annotated[int, Meta(ge=4000, le=1_000_000), offered("The most text to quote.")] = 60_000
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
    context: str  # the digest, quoted for an agent
    notices: list[str]


class Review(Args, kw_only=True):
    ids: Annotated[list[Name], Meta(min_length=1)]  # of prompts or their turns; "listed" is all of the last digest


class Reviewed(Record):
    reviewed: int
    remaining: int


RULES = Operation(
    "rules", InProject, Rules, "List the rules and traps that are in force in this project.", in_viewer=True
)
ADOPT = Operation(
    "adopt", ById, Adopted, "Make a rule from elsewhere your own, in its present wording.", in_viewer=True
)
REFLECT = Operation(
    "reflect",
    Reflect,
    Reflection,
    "Give an agent all that it needs to write this project's rules.",
    awaits="model",
)
REVIEWED = Operation(
    "reviewed", Review, Reviewed, "Mark prompts as reviewed, so that `reflect` does not list them again."
)

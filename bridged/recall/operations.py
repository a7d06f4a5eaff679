"""The hook, and the operations that show what it said, would say and cost."""

from typing import Annotated, Literal

from msgspec import Meta

from bridged.agents.moment import HookCall
from bridged.wire.operation import Operation
from bridged.wire.records import Args, Name, OnlyProject, OtherProject, Record, Response, Summary, offered


class HookOutput(Record):
    """The hook matches the bytes of this reply, so it has one field for ever."""

    output: str


class Recalled(Summary):
    confidence: float
    why: dict[str, float]
    cue: str | None  # the one that matched
    reasons: list[str]  # `why`, in words
    outcome: Response | None = None
    gone: bool = False  # its file has been deleted since; `title` is as it was then


class Recall(Record):
    time: str
    event: str
    session: str
    project: str | None
    memories: list[Recalled]  # those that were quoted
    elsewhere: bool  # it said that a search would find a match outside the project
    characters: int
    pointers: list[Recalled]
    moment: str  # start, prompt, subagent, command, edit, file, failure, or output: of a command that ended well
    held: bool
    outcome: Response | None
    ran: bool  # what it held was tried again and let through, however much later
    turn: str | None  # for `show`; null until that part of the conversation is indexed
    recap: bool  # it said where the last conversation stopped
    traps: list[str]  # the ids of those in a briefing
    nudge: str | None  # the earlier turn that a nudge quoted
    earlier: list[str]  # the earlier turns that were named
    agent: str | None  # that got it, such as Codex; null if version 0.2.0 made it


class Recent(Args, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=1000), offered("How many.")] = 20
    project: OtherProject = None


class Recalls(Record):
    recalls: list[Recall]  # the newest first
    notices: list[str]


class Preview(Args, kw_only=True):
    prompt: Annotated[str | None, offered("Show what would be recalled for this prompt.", "TEXT")] = None
    after: Annotated[str, offered("The agent's answer that the prompt follows.", "TEXT")] = ""
    command: Annotated[str | None, offered("Show what would be said before this command. It is not run.", "LINE")] = (
        None
    )
    file: Annotated[Name | None, offered("Show what would come with this file.", "PATH")] = None
    adds: Annotated[str | None, offered("With --file: show what would be said before an edit adds this.", "TEXT")] = (
        None
    )
    edited: Annotated[bool, offered("With --command: after an edit. With --file: after its edit, the first.")] = False
    start: Annotated[bool, offered("Show the briefing that a new conversation would get.")] = False
    error: Annotated[str | None, offered("Show what would come after a command failed with this.", "TEXT")] = None
    project: OtherProject = None


Cause = Literal[
    "unsure", "vague", "cue", "muted", "given", "loaded", "elsewhere", "budget", "crowded", "superseded",
    "archived", "off", "paused", "lapsed", "unadopted",
]  # fmt: skip


class Missed(Summary):
    cause: Cause
    reason: str  # `cause`, in words
    confidence: float | None  # this and `needed` are set if it was too unsure
    needed: float | None


class Previewed(Record):
    memories: list[Recalled]
    context: str  # what the hook would say in a new conversation; nothing is recorded
    pointers: list[Recalled]
    held: bool
    project: str | None
    near: list[Missed]  # the nearest memories that were not quoted
    notices: list[str]
    traps: list[str]  # these three are as in a past recall
    nudge: str | None
    earlier: list[str]


class Stats(Args, kw_only=True):
    project: OnlyProject = None
    since: Annotated[
        Name | None, offered("From a date (2026-03-31), or for days that end with today (7d).", "DATE")
    ] = None
    limit: Annotated[int, Meta(ge=1, le=1000), offered("How many of the notes that come most, and never.")] = 10


class HookTime(Record):
    """Inside the daemon, in milliseconds. The last three are null where there is nothing to measure."""

    total: float
    mean: float | None
    prompt_mean: float | None
    p95_under: int | None  # also null if it is beyond the hook's deadline


class Activity(Record):
    moments: dict[str, int]  # by kind
    recalls: int  # the moments at which something was said
    # By kind: briefing, finishing (the list), rule (a line of either), trap, nudge, earlier; and of `held`,
    # held_edit and held_finishing.
    said: dict[str, int]
    quoted: int  # not the rules in a list
    pointed: int
    followed: int
    held: int
    changed: int
    overridden: int
    characters: int
    hook_ms: HookTime


class DayActivity(Activity):
    day: str


class ProjectActivity(Activity):
    project: str


class UsedMemory(Summary):
    quoted: int
    pointed: int
    followed: int
    held: int
    changed: int
    overridden: int


class Statistics(Activity):
    project: str | None
    since: str  # the first day of the period
    days: list[DayActivity]
    projects: list[ProjectActivity]
    most: list[UsedMemory]
    never: list[Summary]
    never_total: int
    notices: list[str]


HOOK = Operation("hook", HookCall, HookOutput, "Answer one event of an agent's client.", awaits="nothing", pace="quick")
RECALLS = Operation("recalls", Recent, Recalls, "Show what was recalled lately, and why.", in_viewer=True)
RECALL = Operation(
    "recall",
    Preview,
    Previewed,
    "Say what a moment would get, and why it would not get more.",
    awaits="model",
    pace="quick",
    in_viewer=True,
)
STATS = Operation("stats", Stats, Statistics, "Count what was recalled, its cost, and what came of it.", in_viewer=True)

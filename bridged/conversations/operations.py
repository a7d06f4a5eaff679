"""Past conversations: as hits, as turns, in recap and in status."""

from typing import Annotated, Literal

from msgspec import Meta

from bridged.search.operations import Hit, Memory
from bridged.wire.operation import Operation
from bridged.wire.records import Args, OtherProject, Record, Summary, offered


class ConversationHit(Hit, kw_only=True):
    agent: str  # claude, codex or gemini
    session: str  # the conversation's id; a subagent's work counts as its parent's
    cwd: str | None  # where it was launched
    branch: str | None  # at that turn
    resume: str  # the shell command that resumes it
    folder_gone: bool  # then `resume` makes an empty one
    subagent: bool  # then `prompt` is its task
    prompt: str  # this and `answer` are the exchange that matched, shortened
    answer: str


class Listed(Summary):
    agent: str


class Turn(Record):
    kind: str
    text: str
    time: str | None
    line: int
    subagent: bool


class Subagent(Record):
    id: str  # of the subagent's first turn
    task: str  # shortened
    time: str | None


class Conversation(Memory, kw_only=True):
    agent: str
    session: str
    cwd: str | None
    branch: str | None
    resume: str
    folder_gone: bool
    line: int
    turns: list[Turn]  # `content` has the same as text
    earlier: str | None  # the ids of the turns before and after these
    later: str | None
    parent: str | None = None  # with `whole`: for a subagent's work, the turn that its parent was at
    subagents: tuple[Subagent, ...] = ()  # with `whole`: those that the conversation started


class Recap(Args, kw_only=True):
    project: OtherProject = None
    limit: Annotated[int, Meta(ge=1, le=50), offered("How many conversations.")] = 3


class Ending(Record):
    id: str
    agent: str
    session: str
    project: str | None
    path: str | None
    time: str
    cwd: str | None
    branch: str | None
    resume: str
    folder_gone: bool
    request: str
    last_request: str
    answer: str
    files: list[str]
    scripted: bool = False  # no person typed in it


class Recapped(Record):
    conversations: list[Ending]  # the latest first
    notices: list[str]


class ConversationCounts(Record):
    state: Literal["ready", "reading", "embedding", "off", "unasked"]  # unasked until the user agrees
    conversations: int = 0
    transcripts: int = 0
    unread: int = 0  # transcripts with something still to be read
    skipped_rows: int = 0
    unplaced: int = 0  # conversations that only --all-groups shows, since nothing says which group they are in
    embedded: int = 0
    pending: int = 0


RECAP = Operation("recap", Recap, Recapped, "Say where this project's last conversations stopped.", in_viewer=True)

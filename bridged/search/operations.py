"""search, show and list."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from bridged.wire.operation import Operation
from bridged.wire.records import ById, Filters, Mode, Record, Summary, offered


class Search(Filters, kw_only=True):
    query: Annotated[str, offered("A question in plain words, or an exact error, flag or path.", "QUERY...")]
    limit: Annotated[int, Meta(ge=1, le=1000), offered("How many hits.")] = 10
    mode: Annotated[Mode, offered("Meaning and keywords together, fused by score or by rank; or either alone.")] = (
        "hybrid"
    )
    hops: Annotated[
        int, Meta(ge=0, le=4), offered("Also follow links this far from the best hits; 1 or 2 is usual.")
    ] = 0
    explain: Annotated[bool, offered("Show what each signal added to each score.")] = False
    brain: Annotated[bool | Literal["if_connected"], offered("Also search what other machines have shared.")] = False
    hints: bool = True  # the viewer's own: whether a notice says how to search only the conversations that are offered


class Signal(Record):
    value: float
    adds: float  # to the score


class Via(Record):
    id: str
    title: str
    why: str


class Hit(Summary):
    line: int | None  # of the snippet, in the file or the transcript
    snippet: str  # the text that matched best
    highlights: list[tuple[int, int]]  # the start and end of each matching word, in code points of the snippet
    score: float
    also_in: list[str] = field(default_factory=list)  # its duplicates' paths; they get no hit of their own
    duplicates: list[str] = field(default_factory=list)  # their ids
    conflicts_with: list[str] = field(default_factory=list)  # the ids of up to five that disagree with it
    also_held_by: list[str] = field(default_factory=list)  # author@machine, in a search of the brain
    via: Via | None = None  # the memory that `hops` reached it from
    explain: dict[str, Signal] | None = None  # each signal of the ranking
    reasons: list[str] = field(default_factory=list)  # `explain`, in words


class Hits(Record):
    hits: list[Hit]  # one for a memory, however many passages match; of a conversation, a `ConversationHit`
    mode: Mode  # the one that was used
    notices: list[str]
    conversations: list[Hit] = field(default_factory=list)  # up to three that answer better than the hits do


class Show(ById, kw_only=True):
    for_agent: bool = False  # then a conversation gives only the one exchange, with gaps if it is long
    whole: bool = False  # the viewer's own: the turn that is named is not shortened


class StalePath(Record):
    path: str
    line: int
    moved_to: str | None


class Memory(Summary):
    content: str  # for a conversation's id or session, the result is a `Conversation`
    scope: Literal["project", "all"] = "project"
    vote: Literal["helpful", "unhelpful"] | None = None  # the viewer's own
    feedback: dict[str, int] = field(default_factory=lambda: {"helpful": 0, "unhelpful": 0, "validations": 0})
    usage: dict[str, int] = field(default_factory=dict)
    fields: dict[str, Any] | None = None  # of a stored memory
    versions: list[dict[str, Any]] = field(default_factory=list)  # a stored memory's earlier ones
    archived: str | None = None  # why, if it is
    also_in: list[str] = field(default_factory=list)
    duplicates: list[str] = field(default_factory=list)
    conflicts_with: list[str] = field(default_factory=list)
    cues: dict[str, list[str]] = field(default_factory=dict)
    cue_faults: list[str] = field(default_factory=list)
    stale: list[StalePath] = field(default_factory=list)


class Related(ById, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=1000), offered("How many.")] = 30


Relation = Literal[
    "differs from it", "says the same", "links to", "linked from", "made from", "evidence for", "shares", "similar"
]


class Neighbour(Summary):
    relation: Relation
    why: str  # the relation, with any detail


class Neighbours(Record):
    id: str
    title: str
    related: list[Neighbour]
    muted: bool


class List(Filters, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=100_000), offered("How many.")] = 50
    offset: Annotated[int, Meta(ge=0), offered("How many to pass over first.")] = 0
    archived: Annotated[bool, offered("The archive instead: what consolidation has set aside.")] = False
    uncued: Annotated[bool, offered("Only those that have no cues, and could be given some.")] = False


class Listing(Record):
    memories: list[Summary]
    total: int
    notices: list[str]


SEARCH = Operation(
    "search", Search, Hits, "Search all memory, this project's first.", awaits="model", pace="quick", in_viewer=True
)
SHOW = Operation(
    "show",
    Show,
    Memory,
    "Print one memory, whole, or the turns around one of a conversation.",
    pace="quick",
    in_viewer=True,
)
RELATED = Operation("related", Related, Neighbours, "List a memory's neighbours, and why each is one.", pace="quick")
LIST = Operation("list", List, Listing, "List memories, newest first.", in_viewer=True)

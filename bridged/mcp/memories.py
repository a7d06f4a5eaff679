"""The MCP tools that store and learn. The first three take the calls that AgentDB's skill files publish."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from bridged.mcp.toolbox import Arguments, ask, tool
from bridged.memories.operations import Reward
from bridged.wire.protocol import Message

_CUES = (
    "Cues, as lists: when (3-5 things a user would type when it matters), "
    "avoid_commands (only those that go against it, as 'npm install *'), paths (globs)"
)
_DISAGREES = (
    "It is stored, but disagrees with the memories in disagrees_with. Tell the user, and ask which holds: "
    "a note is corrected in its file, and a stored memory is removed with `bridgectl forget ID`."
)


class Placed(Arguments, kw_only=True):
    project: Annotated[str, Meta(description="Leave out for this project; else a name, a path, or 'global'")] = ""
    metadata: Annotated[dict[str, Any], Meta(description=_CUES)] = field(default_factory=dict)


def _remember(kind: str, args: Placed) -> Message:
    stored = ask("remember", kind=kind, **msgspec.to_builtins(args))
    return {"success": True} | stored | ({"notice": _DISAGREES} if stored["disagrees_with"] else {})


class PatternArguments(Placed, kw_only=True):
    content: Annotated[str, Meta(description="One self-contained fact, with its reason")]
    metadata: Annotated[
        dict[str, Any], Meta(description=f"Any keys, such as topic. success: false makes it a warning. {_CUES}")
    ] = field(default_factory=dict)
    reward: Reward | None = None


@tool()
def agentdb_pattern_store(args: PatternArguments) -> Message:
    """Store a technique, convention or anti-pattern that should be recalled when it is relevant again. The user's
    preferences and project facts belong in your own memory notes instead, if you keep any. Secrets are masked."""
    return _remember("pattern", args)


class EpisodeArguments(Placed, kw_only=True):
    task: Annotated[str, Meta(description="What was attempted, as it might be asked again")]
    reward: Reward
    success: bool
    session_id: str = field(default="", name="sessionId")
    input: Annotated[str, Meta(description="The approach that was taken")] = ""
    output: Annotated[str, Meta(description="What came of it")] = ""
    critique: Annotated[str, Meta(description="What to do differently next time")] = ""


@tool()
def agentdb_reflexion_store(args: EpisodeArguments) -> Message:
    """Store an episode: how an attempt at a task went. Use it after a failure or a hard-won success. A failure's
    critique is handed over when a similar task comes up."""
    return _remember("episode", args)


class SkillArguments(Placed, kw_only=True):
    name: Annotated[str, Meta(description="The same name again updates the skill")]
    description: Annotated[str, Meta(description="What it achieves")] = ""
    precondition: Annotated[str, Meta(description="When it applies")] = ""
    action: Annotated[str, Meta(description="The steps")] = ""
    outcome: Annotated[str, Meta(description="What to expect")] = ""


@tool()
def agentdb_skill_create(args: SkillArguments) -> Message:
    """Store a procedure that has worked and will be needed again. It is found later by what it is for."""
    return _remember("skill", args)


class LessonsArguments(Arguments, kw_only=True):
    task: str


@tool(read_only=True)
def memory_lessons(args: LessonsArguments) -> Message:
    """Before a task that may have been tried before: what to do differently, from failed episodes, and what worked."""
    return {"success": True} | ask("lessons", task=args.task)

"""A point in an agent's work at which bridged may speak, what it says, and what the clients' events have in common."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import msgspec

from bridged.wire.records import Args

Trigger = Literal[
    "start",  # of a conversation
    "prompt",
    "command",  # about to run
    "edit",  # about to be made
    "output",  # of a command that ended well, as far as the client can tell
    "failure",  # of a command
    "file",  # just read or edited
    "memory",  # just read or stored, through one of our tools
    "results",  # the calls of one reply are over, and the model is about to read what came of them
    "delegation",  # a subagent is given its task, but can't be reached yet
    "subagent",  # it can be reached now, but its task is not known
    "other",
]
_ESCAPE = re.compile(rb"\\(?:(\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|u[dD][89a-fA-F]\w\w)")
# Our tools, without the prefix that each client gives them.
READS_MEMORY, STORES_MEMORY = "memory_read", "agentdb_[a-z]+_(?:store|create)"
_ID = re.compile(r"\bid\W+(\w+)")

Shape = TypeVar("Shape")


@dataclass(frozen=True)
class Moment:
    trigger: Trigger
    # The conversation's project is the one that it started in, wherever the agent has gone since. If an event does not
    # say, this is filled in from the earlier ones.
    launched_in: str
    text: str = ""  # what was typed, what a command printed, a task, or all that was written to a file
    pasted: str = ""
    command: str = ""
    call: str = ""  # the client's id for this use of a tool
    path: str = ""
    other_paths: tuple[str, ...] = ()  # changed by the same call
    added: tuple[tuple[str, str], ...] = ()  # each file that an edit is about to change, with the lines that it adds
    is_partial: bool = False  # only some of the file was read
    is_edited: bool = False  # the file was changed in place, so `text` does not have it; or the memory was stored
    memory: str = ""  # an id
    cwd: str = ""
    transcript: str = ""
    event: str = ""  # the client's own name for it
    session: str = ""
    subagent: str = ""
    pairing: str = ""  # equal for a delegation and its subagent
    project: str | None = None  # a name that the user chose, instead of the folder's
    notes_folder: str = ""  # that this one session was told to use, instead of its project's
    is_headless: bool = False
    has_forgotten: bool = False  # the conversation was cleared or compacted
    is_resumed: bool = False  # it goes on from earlier work of its own

    @property
    def attempt(self) -> str:
        """What a hold would stop, so that its retry can be known."""
        return "\n".join(map("\n".join, self.added)) or self.command


@dataclass(frozen=True)
class Remark:
    context: str  # for the agent
    notice: str = ""  # for the user
    holds: bool = False  # the call is not to be made


class HookCall(Args, kw_only=True):
    """An event as the client wrote it, and what the hook found in its environment."""

    event: str  # the client's JSON
    project_name: str = ""
    project_dir: str = ""
    entrypoint: str = ""
    pid: str = ""  # Claude Code's; for the others, that of the shell which runs the hook
    agent: str = ""  # codex or gemini; Claude Code's hooks give none


class HookEvent(msgspec.Struct, frozen=True):
    """The fields that we read. A client sends more."""

    hook_event_name: str
    session_id: str = ""
    transcript_path: str | None = None
    cwd: str = ""
    agent_id: str | None = None
    source: str = ""
    prompt: str = ""
    tool_name: str = ""
    tool_input: dict[str, Any] = msgspec.field(default_factory=dict)
    tool_response: Any = None
    tool_use_id: str = ""

    def moment(self, launched_in: str, shell_tool: str = "Bash") -> Moment:
        """Of no kind yet."""
        return Moment(
            "other",
            launched_in,
            command=str(self.tool_input.get("command") or "") if self.tool_name == shell_tool else "",
            call=self.tool_use_id,
            cwd=self.cwd,
            transcript=self.transcript_path or "",
            event=self.hook_event_name,
            session=self.session_id,
            subagent=self.agent_id or "",
        )


def without_halves(json: bytes) -> bytes:
    if b"\\ud" not in json and b"\\uD" not in json:
        return json
    return _ESCAPE.sub(lambda found: found[0] if found[1] else rb"\ufffd", json)


def decoded(text: bytes, shape: type[Shape]) -> Shape | None:
    try:
        return msgspec.convert(json.loads(without_halves(text)), shape)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None


def starting(moment: Moment, source: str) -> Moment:
    has_forgotten, is_resumed = source in ("clear", "compact"), source in ("resume", "compact")
    return replace(moment, trigger="start", has_forgotten=has_forgotten, is_resumed=is_resumed)


def after_our_tool(moment: Moment, tool: str, arguments: Mapping[str, Any], response: object) -> Moment:
    stored = _ID.search(str(response))
    memory = str(arguments.get("id") or (stored[1] if stored else ""))
    return replace(moment, trigger="memory", memory=memory, is_edited=not tool.endswith(READS_MEMORY))


def reply_to(moment: Moment, remark: Remark) -> str:
    """In Claude Code's form, which the others follow wholly or in part."""
    denial = {"permissionDecision": "deny", "permissionDecisionReason": remark.context}
    said = denial if remark.holds else {"additionalContext": remark.context}
    output = {"hookSpecificOutput": {"hookEventName": moment.event, **said}} if remark.context else {}
    return json.dumps(output | ({"systemMessage": remark.notice} if remark.notice else {}), ensure_ascii=False)

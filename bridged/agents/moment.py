"""A point in an agent's work at which bridged may speak, and what it says. Neither depends on the agent."""

from dataclasses import dataclass
from typing import Literal

from bridged.wire.records import Args

Trigger = Literal[
    "start",  # of a conversation
    "prompt",
    "command",  # about to run
    "output",  # of a command that ended well, as far as the client can tell
    "failure",  # of a command
    "file",  # just read or edited
    "memory",  # just read or stored, through one of our tools
    "results",  # the calls of one reply are over, and the model is about to read what came of them
    "delegation",  # a subagent is given its task, but can't be reached yet
    "subagent",  # it can be reached now, but its task is not known
    "other",
]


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


@dataclass(frozen=True)
class Remark:
    context: str  # for the agent
    notice: str = ""  # for the user
    holds: bool = False  # the command is not to run


class HookCall(Args, kw_only=True):
    """An event as the client wrote it, and what the hook found in its environment."""

    event: str  # the client's JSON
    project_name: str = ""
    project_dir: str = ""
    entrypoint: str = ""
    pid: str = ""  # the client's
    agent: str = ""  # codex or gemini; Claude Code's hooks give none

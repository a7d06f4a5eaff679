"""A point in an agent's work at which bridged may speak, and what it says. Neither depends on the agent."""

from dataclasses import dataclass
from typing import Literal

Trigger = Literal[
    "start",  # of a conversation
    "prompt",
    "failure",  # of a command
    "delegation",  # a subagent is given its task, but can't be reached yet
    "subagent",  # it can be reached now, but its task is not known
    "other",
]


@dataclass(frozen=True)
class Moment:
    trigger: Trigger
    launched_in: str  # the conversation's project is the one that it started in, wherever the agent has gone since
    text: str = ""
    event: str = ""  # the client's own name for it
    session: str = ""
    subagent: str = ""
    pairing: str = ""  # equal for a delegation and its subagent
    project: str | None = None  # a name that the user chose, instead of the folder's
    is_headless: bool = False
    has_forgotten: bool = False  # the conversation was cleared or compacted


@dataclass(frozen=True)
class Remark:
    context: str  # for the agent
    notice: str = ""  # for the user

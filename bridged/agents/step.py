"""What a transcript records, in a form that does not depend on the agent."""

from dataclasses import dataclass
from typing import Literal

import msgspec

StepKind = Literal[
    "prompt",  # what the user typed
    "aside",  # typed while the agent worked: on refusing a call, or in answer to its question
    "queued",  # likewise, but it may come again as a prompt
    "unqueued",  # a queued text turns out to be the model's own
    "slash",  # a command with no words after it, such as /next-task
    "local",  # the client has carried out the last slash command by itself, as with /model
    "script",  # what a program asked, in a run with no person at it
    "title",  # that the client made up
    "name",  # a title that the user chose
    "paste",
    "task",  # what a subagent was asked
    "answer",  # the assistant's prose
    "command",
    "read",  # all of a file, by the agent or by the client for it
    "edit",
    "result",  # of a call that ended well, as far as the client can tell
    "error",
    "refusal",  # the call never ran, or was interrupted
    "compaction",  # the model has lost what came before
]
TYPED = ("prompt", "aside", "queued")
ASKED = (*TYPED, "slash", "script", "task")  # by anyone
WORDLESS = ("compaction", "local")


class Step(msgspec.Struct, frozen=True, array_like=True, gc=False):
    kind: StepKind
    text: str = ""  # the words, the command, or a path
    call: str = ""  # the client's id for a tool call, which its outcome repeats; for an answer, that of the reply
    time: float = 0
    cwd: str = ""
    branch: str = ""
    is_subagent: bool = False
    line: int = 0  # of the transcript, from 1


@dataclass(frozen=True, slots=True)
class Row:
    """One line of a transcript."""

    steps: tuple[Step, ...] = ()
    session: str = ""
    cwd: str = ""
    is_message: bool = False  # and not the client's bookkeeping
    opens_stub: bool = False  # the client started this subagent by itself, and gave it nothing to do
    # Turns can be taken back. The conversation then goes on from an earlier row, which these two name.
    asked_after: str = ""  # the row before this one, if this one starts a turn
    tip: str = ""  # the row that the conversation now ends at
    # What the agent typed, with the form's field, or wrote to a file. It is read for secrets and never kept.
    entered: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Transcript:
    path: str
    name: str  # it survives a move of the agent's folder
    project: str  # the client's name for the folder that it was launched in
    session: str  # empty if only its rows say
    is_subagent: bool

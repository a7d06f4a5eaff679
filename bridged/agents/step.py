"""What a transcript records, in a form that does not depend on the agent."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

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
    "skim",  # a part of a file
    "errand",  # the path or the task of any other call. It is read for the folders that it names, and never kept
    "edit",
    "pull",  # the address of a pull request that the conversation made or worked on
    "unmade",  # what a page keeps of an edit that failed, or was held
    "result",  # of a call that ended well, as far as the client can tell
    "error",
    "refusal",  # the call never ran, or was interrupted
    "compaction",  # the model has lost what came before
]
TYPED = ("prompt", "aside", "queued")
ASKED = (*TYPED, "slash", "script", "task")  # by anyone
READS = ("read", "skim")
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


class Setting(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What a client says once, and not in every row. It holds until it is said again; None leaves it as it was."""

    cwd: str | None = None
    branch: str | None = None
    is_scripted: bool | None = None


@dataclass(slots=True)  # a frozen one takes four times as long to make
class Row:
    """One line of a transcript."""

    steps: tuple[Step, ...] = ()
    session: str = ""
    cwd: str = ""
    is_message: bool = False  # and not the client's bookkeeping
    opens_subagent: bool = False  # for a client whose file names do not tell
    opens_stub: bool = False  # the client started this subagent by itself, and gave it none of the user's work
    setting: Setting | None = None  # after one, a step's folder or path may be relative to it
    id: str = ""  # of a message or a call that other rows may tell of again
    follows_summary: bool = False  # the row before it was that, and the messages right after it are old ones
    # Turns can be taken back. The conversation then goes on from an earlier row, which these two name.
    asked_after: str = ""  # the row before this one, if this one starts a turn
    tip: str = ""  # the row that the conversation now ends at
    undoes: str | int = ""  # everything since the row with this id, or this many turns
    # What the agent typed, with the form's field, or wrote to a file. It is read for secrets and never kept.
    entered: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Transcript:
    path: str
    name: str  # it survives a move of the agent's folder
    project: str = ""  # its name, if the client files it under that
    session: str = ""  # empty if only its rows say
    is_subagent: bool = False
    cwd: str = ""  # where it was launched, if its rows do not say
    is_scripted: bool | None = None  # likewise


def seconds(stamp: object) -> float:
    try:
        return datetime.fromisoformat(str(stamp)).timestamp()
    except (ValueError, OverflowError):
        return 0


def entered_by(arguments: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """For `Row.entered`. Browser tools name a field and its text in several ways, or list several."""
    listed = arguments.get("edits") or arguments.get("fields")
    for each in (arguments, *(listed if isinstance(listed, list) else ())):
        if isinstance(each, dict):
            text = each.get("content") or each.get("new_string") or each.get("text") or each.get("value")
            if isinstance(text, str):
                yield text, str(each.get("element") or each.get("selector") or each.get("name") or "")

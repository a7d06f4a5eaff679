"""One thing that happened in a conversation, as a transcript records it. It does not depend on the agent."""

from dataclasses import dataclass
from typing import Literal

StepKind = Literal[
    "prompt",  # what the user typed
    "answer",  # the assistant's prose
    "read",  # all of a file, by the agent or by the client for it
    "edit",
    "compaction",  # the model has lost what came before
]


@dataclass(frozen=True, slots=True)
class Step:
    kind: StepKind
    text: str = ""  # the words, or a path

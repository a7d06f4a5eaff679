"""A Codex transcript: enough to tell what a short prompt refers to, or a subagent is for."""

from datetime import datetime

import msgspec

from bridged.agents.moment import decoded
from bridged.agents.step import Row, Step, StepKind
from bridged.host.paths import head_of

_KINDS: dict[str, StepKind] = {"UserMessage": "prompt", "AgentMessage": "answer"}
_FIRST_LINE_BYTES = 1 << 20  # it holds the model's instructions


class _Part(msgspec.Struct):
    text: str = ""


class _Item(msgspec.Struct):
    type: str
    content: list[_Part]


class _Payload(msgspec.Struct):
    item: _Item


class _Opening(msgspec.Struct):
    cwd: str
    agent_path: str | None = None


class _FirstLine(msgspec.Struct):
    payload: _Opening


class _Line(msgspec.Struct):
    timestamp: datetime
    payload: _Payload


def task_name(transcript: str) -> str:
    """What a subagent's parent called its task, if anything."""
    first = decoded(head_of(transcript, _FIRST_LINE_BYTES).partition(b"\n")[0], _FirstLine)
    return (first.payload.agent_path or "").rpartition("/")[2] if first else ""


def row_in(line: bytes) -> Row | None:
    """Completed items are read, since the model's own messages also hold what the client adds to a prompt."""
    if b'"session_meta"' in line and (first := decoded(line, _FirstLine)):
        return Row(cwd=first.payload.cwd)
    if b'"item_completed"' not in line or not (row := decoded(line, _Line)) or row.payload.item.type not in _KINDS:
        return None
    text = "\n".join(part.text for part in row.payload.item.content).strip()
    return Row((Step(_KINDS[row.payload.item.type], text, time=row.timestamp.timestamp()),), is_message=True)

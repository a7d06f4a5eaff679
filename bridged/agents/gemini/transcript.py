"""The prompts and answers in a Gemini CLI transcript: enough to tell what a short prompt refers to."""

from datetime import datetime
from typing import Literal

import msgspec

from bridged.agents.gemini.events import typed_in
from bridged.agents.moment import decoded
from bridged.agents.step import Row, Step, StepKind


class _Part(msgspec.Struct):
    text: str = ""


class _Line(msgspec.Struct, rename="camel"):
    timestamp: datetime
    type: Literal["user", "gemini"]
    content: str | list[_Part]
    tool_calls: list[object] = []


def row_in(line: bytes) -> Row | None:
    if not (row := decoded(line, _Line)) or row.tool_calls:  # a reply is written again as each of its calls moves on
        return None
    parts = [row.content] if isinstance(row.content, str) else [typed_in(part.text) for part in row.content]
    if not (text := "\n".join(parts).strip()) or text.startswith("<session_context>"):
        return None
    kind: StepKind = "prompt" if row.type == "user" else "answer"
    return Row((Step(kind, text, time=row.timestamp.timestamp()),), is_message=True)

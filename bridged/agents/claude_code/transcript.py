"""The rows of Claude Code's transcripts. The format is undocumented, so whatever is unknown is skipped."""

import json
from typing import Any

import msgspec

from bridged.agents.claude_code.prompts import typed_and_pasted
from bridged.agents.step import Step

EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


class _Block(msgspec.Struct):
    type: str = ""
    text: str = ""
    name: str = ""
    input: dict[str, Any] = msgspec.field(default_factory=dict)


class _Message(msgspec.Struct):
    content: str | list[_Block] = ""


class _Row(msgspec.Struct, rename="camel"):
    type: str
    subtype: str = ""
    message: _Message = msgspec.field(default_factory=_Message)
    attachment: dict[str, Any] = msgspec.field(default_factory=dict)
    is_meta: bool | None = False
    is_sidechain: bool | None = False
    is_compact_summary: bool | None = False


def steps_in(line: bytes) -> list[Step]:
    try:
        # Through json, which accepts the lone surrogates that JavaScript writes.
        row = msgspec.convert(json.loads(line), _Row)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return []
    if row.is_sidechain or row.is_meta or row.is_compact_summary:
        return []
    content = row.message.content
    blocks = [_Block("text", content)] if isinstance(content, str) else content
    prose = "\n".join(block.text for block in blocks if block.type == "text").strip()
    match row.type, row.attachment:
        case "user", _:
            return _prompt(prose)
        case "assistant", _:
            files = (_file(block.name, block.input) for block in blocks if block.type == "tool_use")
            return [Step("answer", prose)] * bool(prose) + list(filter(None, files))
        case "attachment", {"type": "queued_command", "prompt": str(prompt)}:
            return _prompt(prompt)
        case "attachment", {"type": "relevant_memories", "memories": list(notes)}:
            return [Step("read", str(note.get("path"))) for note in notes if isinstance(note, dict)]
        case "attachment", {"type": "file", "filename": str(path)}:
            return [Step("read", path)]
        case "system", _ if row.subtype == "compact_boundary":
            return [Step("compaction")]
    return []


def path_in(arguments: dict[str, Any]) -> str:
    """A lone surrogate is in no file's name."""
    return str(arguments.get("file_path") or arguments.get("notebook_path") or "").encode(errors="replace").decode()


def is_partial(arguments: dict[str, Any]) -> bool:
    return bool(arguments.get("offset") or arguments.get("limit"))


def _prompt(text: str) -> list[Step]:
    typed = typed_and_pasted(text)[0]
    return [Step("prompt", typed)] if typed else []


def _file(tool: str, arguments: dict[str, Any]) -> Step | None:
    if tool in EDITING_TOOLS:
        return Step("edit", path_in(arguments))
    return Step("read", path_in(arguments)) if tool == "Read" and not is_partial(arguments) else None

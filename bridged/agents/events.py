"""What the clients' hook events have in common."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import msgspec

from bridged.agents.moment import Moment, Remark

_ESCAPE = re.compile(rb"\\(?:(\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|u[dD][89a-fA-F]\w\w)")
# Our tools, without the prefix that each client gives them.
READS_MEMORY, STORES_MEMORY = "memory_read", "agentdb_[a-z]+_(?:store|create)"
_ID = re.compile(r"\bid\W+(\w+)")

Shape = TypeVar("Shape")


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

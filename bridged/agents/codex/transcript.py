"""Codex's transcripts, and their rows.

Completed items are read, since the model's own messages also hold what the client adds to a prompt, and its calls are
JavaScript. Earlier clients wrote events and plain calls instead, and Codex never deletes their files.
"""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec

from bridged.agents.moment import without_halves
from bridged.agents.step import Row, Setting, Step, Transcript, entered_by, seconds
from bridged.host.paths import head_of

FOLDERS = ("sessions", "archived_sessions")
_FIRST_LINE_BYTES = 1 << 17  # it holds the model's instructions
_BOOKKEEPING = re.compile(
    r"compacted|world_state|token_\w+|inter_agent_\w+|task_\w+|turn_\w+|thread_\w+|agent_reasoning\w*|\w+_end|undo_\w+"
    r"|\w+_review_mode|sub_agent_activity|guardian_assessment|error|Reasoning|WebSearch|Image\w+|SubAgentActivity"
    r"|\w+ToolCall|\w+ReviewMode|Extension|HookPrompt"
)
_EXITED = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)$.*?^Output:\n?", re.MULTILINE | re.DOTALL)
_FROM_AN_EDITOR = "## My request for Codex:"  # what comes before it lists the open files


class _Part(msgspec.Struct):
    text: str = ""


class _Payload(msgspec.Struct):
    """Also an item, which has the same fields as the event that it replaced."""

    type: str = ""
    item: "_Payload | None" = None
    id: str | None = ""
    call_id: str | None = ""
    content: msgspec.Raw = msgspec.Raw(b"[]")
    message: Any = ""
    text: Any = ""
    cwd: str | None = None
    command: list[str] | None = None
    aggregated_output: str | None = ""
    exit_code: int | None = None
    status: Any = ""
    changes: dict[str, dict[str, Any]] | None = None
    name: str | None = ""
    arguments: Any = None
    output: str | list[msgspec.Raw] | dict[str, msgspec.Raw] | None = ""
    result: Any = None
    thread_name: str | None = ""
    num_turns: int = 0
    turn_attribution: dict[str, Any] | None = None
    session_id: str | None = ""
    source: Any = ""
    git: dict[str, Any] | None = None
    agent_path: str | None = ""


class _Line(msgspec.Struct):
    type: str
    payload: _Payload
    timestamp: str = ""


_LINE, _PARTS = msgspec.json.Decoder(_Line), msgspec.json.Decoder(list[_Part])


def transcripts_in(home: Path) -> Iterator[Transcript]:
    for folder, _, files in (each for top in FOLDERS for each in os.walk(home / top)):
        yield from (Transcript(os.path.join(folder, name), name) for name in files if name.startswith("rollout-"))


def first_row(transcript: str) -> Row:
    return row_in(head_of(transcript, _FIRST_LINE_BYTES).partition(b"\n")[0]) or Row()


def row_in(line: bytes) -> Row | None:
    return _decoded(line) or _decoded(without_halves(line))


def _decoded(line: bytes) -> Row | None:
    try:
        row = _LINE.decode(line)
        given = row.payload.item or row.payload
        if row.type == "response_item":
            return _plain_call(given, row.timestamp)
        return _event(given.type if row.type == "event_msg" else row.type, given, row.timestamp)
    except (ValueError, TypeError, AttributeError, RecursionError, msgspec.DecodeError):
        return None


def _event(kind: str, given: _Payload, stamp: str) -> Row | None:
    call, time = given.call_id or given.id or "", seconds(stamp)
    match kind:
        case "session_meta":
            return _opening(given, time)
        case "turn_context":
            return Row(setting=Setting(given.cwd))
        case "task_started" if trigger := (given.turn_attribution or {}).get("turn_trigger"):
            return Row(setting=Setting(is_scripted=trigger == "exec"))
        case "UserMessage" | "user_message":
            text = _prose(given).rpartition(_FROM_AN_EDITOR)[2].strip()
            return Row((Step("prompt", text, time=time),), is_message=True)
        case "AgentMessage" | "agent_message" | "Plan":
            return Row((Step("answer", _prose(given), call, time),), is_message=True)
        case "CommandExecution" | "exec_command_end":
            folder = unquote(cwd[7:]) if (cwd := given.cwd or "").startswith("file://") else cwd
            command = Step("command", _shell_line(given.command), call, time, folder)
            code = None if given.status == "declined" else given.exit_code
            return Row((command, _outcome(code, given.aggregated_output or "", call, time)), is_message=True, id=call)
        case "FileChange" | "patch_apply_end":
            changes = (given.changes or {}).items() if given.status in ("completed", "") else ()
            edits = (Step("edit", str(change.get("move_path") or path), call, time) for path, change in changes)
            written = ((str(change.get("content") or change.get("unified_diff")), "") for _, change in changes)
            return Row(tuple(edits), is_message=True, entered=tuple(written))
        case "McpToolCall":
            parts = (given.result or {}).get("content") or ()
            result = Step("result", "\n".join(part.get("text") or "" for part in parts), call, time)
            return Row((result,), is_message=True, entered=tuple(entered_by(given.arguments or {})))
        case "ContextCompaction" | "context_compacted":
            return Row((Step("compaction", time=time),))
        case "thread_name_updated":
            return Row((Step("name", given.thread_name or "", time=time),))
        case "thread_rolled_back":
            return Row(undoes=given.num_turns)
    return Row() if _BOOKKEEPING.fullmatch(kind) else None


def _opening(given: _Payload, time: float) -> Row:
    """The server encrypts a subagent's task, all but its name. One that no agent spawned is the client's own."""
    started = given.source.get("subagent", given.source.get("internal")) if isinstance(given.source, dict) else None
    spawn = started.get("thread_spawn") if isinstance(started, dict) else None
    task = (given.agent_path or "").rpartition("/")[2].replace("_", " ")
    return Row(
        (Step("task", task, time=time),) if task else (),
        session=given.session_id or str((spawn or {}).get("parent_thread_id") or given.id or ""),
        cwd=given.cwd or "",
        opens_subagent=bool(started),
        opens_stub=bool(started and not spawn),
        setting=Setting(given.cwd, str((given.git or {}).get("branch") or ""), given.source == "exec"),
    )


def _plain_call(given: _Payload, stamp: str) -> Row:
    call = given.call_id or ""
    if given.type == "function_call" and given.name in ("shell", "shell_command", "exec_command"):
        arguments = msgspec.json.decode(given.arguments)
        line, folder = _shell_line(arguments.get("cmd") or arguments.get("command")), arguments.get("workdir")
        return Row((Step("command", line, call, seconds(stamp), str(folder or "")),), is_message=True, id=call)
    if given.type != "function_call_output" or not isinstance(output := given.output, str):
        return Row()
    if exited := _EXITED.search(output, 0, 300):
        return Row((_outcome(int(exited[1]), output[exited.end() :], call, seconds(stamp)),), id=call)
    if output.startswith('{"output":') and (ended := msgspec.json.decode(output)).get("metadata"):
        return Row((_outcome(ended["metadata"].get("exit_code"), str(ended["output"]), call, seconds(stamp)),), id=call)
    return Row()


def _prose(given: _Payload) -> str:
    return str(given.message or given.text or "\n".join(part.text for part in _PARTS.decode(given.content))).strip()


def _shell_line(command: str | list[str] | None) -> str:
    if not isinstance(command, list):
        return str(command or "")
    return str(command[2]) if len(command) == 3 and command[1] in ("-c", "-lc") else shlex.join(command)


def _outcome(code: int | None, output: str, call: str, time: float) -> Step:
    """One that was still running when the conversation ended has the code -1."""
    return Step("refusal" if code in (None, -1) else "error" if code else "result", output.strip(), call, time)

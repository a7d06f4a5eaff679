"""Gemini CLI's transcripts, and their rows.

A reply is written again as each of its calls moves on. A `$patch` only mirrors what the model is still sent, which
loses detail, so the rows that it changes or removes stand as they were.
"""

import os
import re
from collections.abc import Iterator
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

import msgspec

from bridged.agents.gemini.events import REFERENCED, SHELL, ran, typed_in
from bridged.agents.moment import without_halves
from bridged.agents.step import Row, Setting, Step, Transcript, entered_by, seconds
from bridged.host.paths import head_of

_THE_CLIENTS = re.compile(  # it writes these as the user's messages
    r"<session_context>|<state_snapshot>|(?:### )?\[System\b|System: (?:Potential loop|Please continue)"
    r"|Here is (?:a summary of changes in )?the user's editor context|- \*\*Workspace Directories"
    r"|I ran the following shell command:|User has manually exited Plan Mode"
)
_INTERRUPTED = "[The previous response was interrupted before it completed.]"
_LOGGED = re.compile(rb'"(?:sessionId": *"(.{8})|timestamp": *"(.{16}))')
_AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"


class _Part(msgspec.Struct, rename="camel"):
    text: str = ""
    thought: Any = False


class _Response(msgspec.Struct):
    response: dict[str, Any] = {}


class _Result(msgspec.Struct, rename="camel"):
    function_response: _Response | None = None


class _Call(msgspec.Struct):
    id: str
    name: str
    status: str = ""
    timestamp: str = ""
    args: dict[str, Any] = {}
    result: list[_Result] | None = None


class _Set(msgspec.Struct):
    summary: str = ""
    messages: "list[_Line]" = []


class _Line(msgspec.Struct, rename="camel"):
    id: str = ""
    type: str = ""
    timestamp: str = ""
    content: str | list[_Part] | None = None
    display_content: str | list[_Part] | None = None
    tool_calls: list[_Call] = []
    session_id: str = ""
    sets: _Set | None = msgspec.field(default=None, name="$set")
    patch: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="$patch")
    rewind_to: str = msgspec.field(default="", name="$rewindTo")


_LINE = msgspec.json.Decoder(_Line)


def launched_in(project: Path) -> str:
    folder = os.fsdecode(head_of(project / ".project_root", 4096)).strip()
    return folder if os.path.isabs(folder) and "\0" not in folder else ""


def transcripts_in(home: Path) -> Iterator[Transcript]:
    for chats in home.glob("tmp/*/chats"):
        cwd = launched_in(chats.parent)
        # Only the log of what was typed at a terminal tells a script's run, whose id it lacks. After /clear it keeps
        # the old id, but has an entry in the minute that the new file is named for. With no log, nothing is known.
        logged = _LOGGED.findall(head_of(chats.parent / "logs.json"))
        typed = {os.fsdecode(id or minute.replace(b":", b"-")) for id, minute in logged}
        for folder, _, files in os.walk(chats):
            parent = folder[len(str(chats)) + 1 :].partition("/")[0]  # a subagent's file is under its parent's id
            for name in files:
                # Earlier clients wrote one JSON object, and copy it into lines when it is resumed.
                if name.endswith((".jsonl", ".json")) and f"{name}l" not in files:
                    path, known_as = os.path.join(folder, name), f"{chats.parent.name}/{parent}/{name}"
                    marks = name.removeprefix("session-")[:16], name.partition(".")[0][-8:]
                    is_scripted = bool(typed) and not parent and typed.isdisjoint(marks)
                    yield Transcript(path, known_as, "", parent, bool(parent), cwd, is_scripted)


def row_in(line: bytes) -> Row | None:
    return _decoded(line) or _decoded(without_halves(line))


def _decoded(line: bytes) -> Row | None:
    try:
        row = _LINE.decode(line)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None
    if row.type in ("user", "gemini"):
        return _message(row)
    if row.sets and (rows := [_message(each) for each in row.sets.messages if each.type in ("user", "gemini")]):
        # Earlier clients wrote all that the model still has. After a compression, that is old messages under new ids.
        rows = [each for each in rows if each.follows_summary] or rows
        steps, entered = chain(*(each.steps for each in rows)), chain(*(each.entered for each in rows))
        return Row(tuple(steps), is_message=True, id="$set", entered=tuple(entered))
    if row.sets:
        return Row((Step("title", row.sets.summary),) if row.sets.summary else ())
    if row.session_id and not row.type:
        return Row(session=row.session_id, setting=Setting())
    return Row(undoes=row.rewind_to) if row.patch or row.rewind_to or row.type in ("info", "warning", "error") else None


def _message(row: _Line) -> Row:
    content, time = row.display_content or row.content or "", seconds(row.timestamp)
    parts = [content] if isinstance(content, str) else [part.text for part in content if not part.thought]
    if row.type == "user":
        text = "\n".join(map(typed_in, takewhile(lambda part: part.strip() != REFERENCED, parts))).strip()
        is_typed = text and not _THE_CLIENTS.match(text)
        return Row((Step("prompt", text, row.id, time),) if is_typed else (), is_message=True, id=row.id)
    if (text := "".join(parts).strip()) == _AFTER_A_SUMMARY:
        return Row((Step("compaction", "", row.id, time),), is_message=True, id=row.id, follows_summary=True)
    steps = [Step("answer", text, row.id, time)] if text not in ("", _INTERRUPTED) else []
    ended = [call for call in row.tool_calls if call.status in ("success", "error", "cancelled")]
    steps += (step for call in ended for step in _steps_of(call, seconds(call.timestamp) or time))
    entered = tuple(each for call in ended for each in entered_by(call.args))
    return Row(tuple(steps), is_message=True, id=row.id, entered=entered)


def _steps_of(call: _Call, time: float) -> Iterator[Step]:
    response = next((each.function_response.response for each in call.result or () if each.function_response), {})
    given, text = call.args, str(response.get("output") or response.get("error") or "")
    if call.name == SHELL:
        yield Step("command", str(given.get("command") or ""), call.id, time, str(given.get("dir_path") or ""))
        if ended := ran(text):  # its status is "success" however it exited
            yield Step("error" if ended[1] else "result", ended[0], call.id, time)
        elif call.status != "success":  # otherwise it went to the background
            yield Step("refusal", "", call.id, time)
    elif call.name == "complete_task":
        result = given.get("result")
        yield Step("answer", str(result.get("response", result) if isinstance(result, dict) else result), call.id, time)
    elif call.status == "success":
        if call.name in ("replace", "write_file"):
            yield Step("edit", str(given.get("file_path") or ""), call.id, time)
        elif call.name == "read_file" and not (given.get("start_line") or given.get("end_line")):
            yield Step("read", str(given.get("file_path") or ""), call.id, time)
        else:
            yield Step("errand", " ".join(f'"{value}"' for value in given.values()), call.id, time)
        yield Step("result", text, call.id, time)

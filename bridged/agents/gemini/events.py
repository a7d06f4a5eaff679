"""The events that Gemini CLI sends to a hook, and the reply that it takes."""

import json
import os
import re
import threading
import uuid
from dataclasses import replace
from typing import Any

import msgspec

from bridged.agents.edits import before_edit
from bridged.agents.moment import (
    READS_MEMORY,
    STORES_MEMORY,
    HookCall,
    HookEvent,
    Moment,
    Remark,
    after_our_tool,
    decoded,
    reply_to,
    starting,
)
from bridged.host.paths import head_of
from bridged.host.repositories import real_path

SHELL, _DELEGATES, _FILE_TOOLS = "run_shell_command", "invoke_agent", ("read_file", "write_file", "replace")
_OUR_TOOL = f"mcp_.+_(?:{READS_MEMORY}|{STORES_MEMORY})"
# An automatic PreCompress comes before every request, whether or not anything is then compressed, so it tells nothing.
EVENTS = {
    "SessionStart": None,
    "BeforeAgent": None,
    "BeforeTool": f"^(?:{'|'.join((SHELL, _DELEGATES, *_FILE_TOOLS[1:]))})$",
    "AfterTool": f"^(?:{'|'.join((SHELL, _DELEGATES, *_FILE_TOOLS, _OUR_TOOL))})$",
    "PreCompress": "manual",
}
_WRAPPING = re.compile(r"<(?:hook_context>[^<]*</hook_context|/?untrusted_context)>")
_SHELL_ENDING = re.compile(r"(?:\nExit Code: (-?\d+))?(\nSignal: .*)?(?:\n(?:Background|Process Group) P\w+: .*)*\Z")
_SHELL_OPENING = re.compile(r"(?:Output too large.*\s+)?Output:?(?: \(empty\)$)?", re.MULTILINE)
REFERENCED = "--- Content from referenced files ---"
_FRAME = re.compile(r"^<(/?recalled-notes)>$", re.MULTILINE)
_QUOTE_MARK = re.compile(r"^>", re.MULTILINE)
_MAX_SESSIONS = 100
_ESCAPES = "Angle brackets are escaped above: &lt; stands for a less-than sign, and &gt; for a greater-than sign."


class Result(msgspec.Struct, frozen=True, rename="camel"):
    llm_content: Any = ""
    error: Any = None


class GeminiEvent(HookEvent, frozen=True):
    trigger: str = ""
    tool_response: Result = Result()


class Subagents:
    """Which sessions have a subagent at work. Its events look like its parent's, so only their order tells."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._at_work: dict[str, list[str]] = {}  # by session, an id for each

    def acting_in(self, event: GeminiEvent) -> str:
        """Those that work at the same time can't be told apart, so they all go by the first one's id."""
        session = event.session_id
        with self._lock:
            match event.hook_event_name:
                case "BeforeTool" if event.tool_name == _DELEGATES:
                    self._at_work.setdefault(session, []).append(uuid.uuid4().hex)
                    if len(self._at_work) > _MAX_SESSIONS:
                        del self._at_work[next(iter(self._at_work))]
                case "AfterTool" if event.tool_name == _DELEGATES:
                    del self._at_work.get(session, [])[-1:]
                case "BeforeTool" | "AfterTool":
                    return next(iter(self._at_work.get(session, [])), "")
                case "BeforeAgent" | "SessionStart":  # one that the user declined or cancelled has no end of its own
                    self._at_work.pop(session, None)
        return ""


def typed_in(prompt: str) -> str:
    """Without what hooks put around it, and the files that an `@` brings after it."""
    return _WRAPPING.sub("", prompt).partition(REFERENCED)[0].strip()


def ran(result: str) -> tuple[str, bool] | None:
    """What a command printed, and whether it failed. None if it was cancelled, or sent to the background."""
    if not (opening := _SHELL_OPENING.match(result := _WRAPPING.sub("", result).strip())):
        return None
    ending = _SHELL_ENDING.search(result, len(result.rsplit("\n", 4)[0]))
    assert ending
    return result[opening.end() : ending.start()].strip(), ending[1] not in (None, "0") or bool(ending[2])


def _is_headless(shell: str) -> bool:
    """It was given a prompt to answer, as an option or through a pipe. Only Linux shows how a process was started."""
    pid = b"".join(re.findall(rb"\nPPid:\s*(\d+)", head_of(f"/proc/{shell}/status"))).decode() or "0"
    words = [word.partition(b"=")[0] for word in head_of(f"/proc/{pid}/cmdline").split(b"\0")]
    is_in_an_editor = b"--acp" in words or b"--experimental-acp" in words
    if is_in_an_editor or not any(word.endswith((b"/gemini", b"/gemini.js")) for word in words):
        return False
    is_at_a_terminal = real_path(f"/proc/{pid}/fd/0").startswith(("/dev/pts/", "/dev/tty"))
    return b"-p" in words or b"--prompt" in words or not is_at_a_terminal


def moment_of(call: HookCall, subagents: Subagents) -> Moment | None:
    if not (event := decoded(call.event.encode(), GeminiEvent)) or not event.cwd:
        return None
    moment = replace(event.moment(event.cwd, SHELL), is_headless=call.pid.isdecimal() and _is_headless(call.pid))
    if subagent := subagents.acting_in(event):
        moment = replace(moment, subagent=subagent, transcript="")  # it is sent its parent's transcript
    match event.hook_event_name:
        case "SessionStart":
            return starting(moment, event.source)
        case "PreCompress":
            return replace(moment, has_forgotten=event.trigger == "manual")
        case "BeforeAgent":
            return replace(moment, trigger="prompt", text=typed_in(event.prompt))
        case "BeforeTool" if event.tool_name == SHELL:
            return replace(moment, trigger="command")
        case "BeforeTool" if event.tool_name in _FILE_TOOLS[1:] and event.tool_input.get("file_path"):
            return before_edit(moment, event.tool_input)
        case "AfterTool":
            return _after_tool(moment, event)
    return moment


def _after_tool(moment: Moment, event: GeminiEvent) -> Moment:
    tool, arguments, result = event.tool_name, event.tool_input, event.tool_response
    if tool == SHELL:
        output, failed = ran(str(result.llm_content)) or ("", False)
        moment = replace(moment, cwd=os.path.join(event.cwd, str(arguments.get("dir_path") or "")))
        return replace(moment, trigger="failure" if failed else "output", text=output)
    if result.error:
        return moment
    if tool in _FILE_TOOLS and arguments.get("file_path"):
        path, written = os.path.join(event.cwd, str(arguments["file_path"])), str(arguments.get("content") or "")
        is_partial = bool(arguments.get("start_line") or arguments.get("end_line"))
        return replace(
            moment, trigger="file", path=path, text=written, is_partial=is_partial, is_edited=tool == "replace"
        )
    return after_our_tool(moment, tool, arguments, result.llm_content) if re.fullmatch(_OUR_TOOL, tool) else moment


def gemini_reply(moment: Moment, remark: Remark) -> str:
    if remark.holds:  # a reason is not escaped
        return json.dumps({"decision": "deny", "reason": remark.context, "systemMessage": remark.notice})
    return reply_to(moment, replace(remark, context=_fit_for_escaping(remark.context)))


def _fit_for_escaping(context: str) -> str:
    """Gemini escapes `<` and `>`, so our own marks do without them. A note's stay: look-alikes would break code."""
    context = _QUOTE_MARK.sub("|", _FRAME.sub(r"[\1]", context))
    return f"{context}\n{_ESCAPES}" if "<" in context or ">" in context else context

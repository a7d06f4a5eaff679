"""The events that Gemini CLI sends to a hook, and the reply that it takes."""

import json
import os
import re
from dataclasses import replace
from typing import Any

import msgspec

from bridged.agents import events
from bridged.agents.events import READS_MEMORY, STORES_MEMORY, after_our_tool, decoded, starting
from bridged.agents.gemini.subagents import Subagents
from bridged.agents.moment import HookCall, Moment, Remark

_SHELL, _DELEGATES, _FILE_TOOLS = "run_shell_command", "invoke_agent", ("read_file", "write_file", "replace")
_OUR_TOOL = f"mcp_.+_(?:{READS_MEMORY}|{STORES_MEMORY})"
# An automatic PreCompress comes before every request, whether or not anything is then compressed, so it tells nothing.
EVENTS = {
    "SessionStart": None,
    "BeforeAgent": None,
    "BeforeTool": f"^(?:{_SHELL}|{_DELEGATES})$",
    "AfterTool": f"^(?:{'|'.join((_SHELL, _DELEGATES, *_FILE_TOOLS, _OUR_TOOL))})$",
    "PreCompress": "manual",
}
_SHELL_RESULT = re.compile(
    r"(?:<untrusted_context>\n)?Output: (?P<output>.*?)(?:\nExit Code: (?P<status>-?\d+))?"
    r"(?:\n(?:Signal|Background PIDs|Process Group PGID): [^\n]*){0,3}(?:\n</untrusted_context>)?\Z",
    re.DOTALL,
)
_ADDED = re.compile(
    r"\A(?:<hook_context>[^<]*</hook_context>\s*)+|\n?--- Content from referenced files ---.*", re.DOTALL
)
_FRAME = re.compile(r"^<(/?recalled-notes)>$", re.MULTILINE)
_QUOTE_MARK = re.compile(r"^>", re.MULTILINE)
_ESCAPES = "Angle brackets are escaped above: &lt; stands for a less-than sign, and &gt; for a greater-than sign."


class Result(msgspec.Struct, frozen=True, rename="camel"):
    llm_content: Any = ""
    error: Any = None


class GeminiEvent(msgspec.Struct, frozen=True):
    """The fields that we read. It sends more."""

    hook_event_name: str
    cwd: str
    session_id: str = ""
    transcript_path: str | None = None
    source: str = ""
    trigger: str = ""
    prompt: str = ""
    tool_name: str = ""
    tool_input: dict[str, Any] = msgspec.field(default_factory=dict)
    tool_response: Result = Result()


def typed_in(prompt: str) -> str:
    """Without what hooks put before it, and the files that an `@` brings after it."""
    return _ADDED.sub("", prompt).strip()


def moment_of(call: HookCall, subagents: Subagents) -> Moment | None:
    if not (event := decoded(call.event.encode(), GeminiEvent)) or not event.cwd:
        return None
    subagent = _subagent_of(event, subagents)
    moment = Moment(
        "other",
        event.cwd,
        command=str(event.tool_input.get("command") or "") if event.tool_name == _SHELL else "",
        cwd=event.cwd,
        transcript="" if subagent else event.transcript_path or "",  # a subagent is sent its parent's
        event=event.hook_event_name,
        session=event.session_id,
        subagent=subagent,
    )
    match event.hook_event_name:
        case "SessionStart":
            return starting(moment, event.source)
        case "PreCompress":
            return replace(moment, has_forgotten=event.trigger == "manual")
        case "BeforeAgent":
            return replace(moment, trigger="prompt", text=typed_in(event.prompt))
        case "BeforeTool" if event.tool_name == _SHELL:
            return replace(moment, trigger="command")
        case "AfterTool":
            return _after_tool(moment, event)
    return moment


def _subagent_of(event: GeminiEvent, subagents: Subagents) -> str:
    match event.hook_event_name:
        case "BeforeTool" if event.tool_name == _DELEGATES:
            subagents.began(event.session_id)
        case "AfterTool" if event.tool_name == _DELEGATES:
            subagents.ended(event.session_id)
        case "BeforeTool" | "AfterTool":
            return subagents.current(event.session_id)
        case "BeforeAgent" | "SessionStart":
            subagents.all_ended(event.session_id)
    return ""


def _after_tool(moment: Moment, event: GeminiEvent) -> Moment:
    tool, arguments, result = event.tool_name, event.tool_input, event.tool_response
    if tool == _SHELL:
        ran = _SHELL_RESULT.match(str(result.llm_content))  # not one that was cancelled, or sent to the background
        failed = ran and ran["status"] not in (None, "0")
        moment = replace(moment, cwd=os.path.join(event.cwd, str(arguments.get("dir_path") or "")))
        return replace(moment, trigger="failure" if failed else "output", text=ran["output"].strip() if ran else "")
    if result.error:
        return moment
    if tool in _FILE_TOOLS and arguments.get("file_path"):
        path, written = os.path.join(event.cwd, str(arguments["file_path"])), str(arguments.get("content") or "")
        is_partial = bool(arguments.get("start_line") or arguments.get("end_line"))
        return replace(
            moment, trigger="file", path=path, text=written, is_partial=is_partial, is_edited=tool == "replace"
        )
    return after_our_tool(moment, tool, arguments, result.llm_content) if re.fullmatch(_OUR_TOOL, tool) else moment


def reply_to(moment: Moment, remark: Remark) -> str:
    if remark.holds:  # a reason is not escaped
        return json.dumps({"decision": "deny", "reason": remark.context, "systemMessage": remark.notice})
    return events.reply_to(moment, replace(remark, context=_fit_for_escaping(remark.context)))


def _fit_for_escaping(context: str) -> str:
    """Gemini escapes `<` and `>`, so our own marks do without them. A note's stay: look-alikes would break code."""
    context = _QUOTE_MARK.sub("|", _FRAME.sub(r"[\1]", context))
    return f"{context}\n{_ESCAPES}" if "<" in context or ">" in context else context

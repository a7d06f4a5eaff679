"""The events that Claude Code sends to a hook."""

import os
import re
import unicodedata
from dataclasses import replace

from bridged.agents.claude_code.prompts import typed_and_pasted
from bridged.agents.claude_code.settings import flagged_memory
from bridged.agents.claude_code.slugs import chosen_slug
from bridged.agents.claude_code.transcript import EDITING_TOOLS, is_partial, path_in
from bridged.agents.edits import before_edit
from bridged.agents.moment import (
    READS_MEMORY,
    STORES_MEMORY,
    HookCall,
    HookEvent,
    Moment,
    after_our_tool,
    decoded,
    starting,
)

# The server may have been installed under any name. A matcher that is a pattern is searched for, so it has anchors.
_READS_MEMORY, _STORES_MEMORY = f"mcp__.+__{READS_MEMORY}", f"mcp__.+__{STORES_MEMORY}"
# Each event, and the tools that it is limited to. A subagent's task is in its PreToolUse, and only SubagentStart can
# hand it anything. PostToolBatch is the one sign that the model has been shown why a command was held.
EVENTS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": "|".join(("Bash", "Agent", "Task", *EDITING_TOOLS)),
    "PostToolUse": f"^(?:{_READS_MEMORY}|Bash|Read|{'|'.join(EDITING_TOOLS)}|{_STORES_MEMORY})$",
    "PostToolUseFailure": "Bash",
    "PostToolBatch": None,
    "SubagentStart": None,
}
_EXIT_LINE = re.compile(r"\AExit code \d+\n?")
_OUR_TOOL = re.compile(f"{_READS_MEMORY}|{_STORES_MEMORY}")


class ClaudeEvent(HookEvent, frozen=True):
    agent_type: str = ""
    prompt_id: str = ""
    tool_name: str = "Bash"
    error: str = ""
    is_interrupt: bool | None = False


def moment_of(call: HookCall) -> Moment | None:
    if not (event := decoded(call.event.encode(), ClaudeEvent)):
        return None
    if not (cwd := event.cwd or call.project_dir):
        return None
    moment = replace(
        event.moment(call.project_dir),
        cwd=cwd,
        transcript="" if event.agent_id else event.transcript_path or "",  # a subagent is sent its parent's
        project=chosen_slug(call.project_name),
        notes_folder=flagged_memory(call.pid, call.project_dir or cwd) if call.pid.isdecimal() else "",
        is_headless=call.entrypoint.startswith("sdk"),
    )
    match event.hook_event_name:
        case "SessionStart":
            return starting(moment, event.source)
        case "UserPromptSubmit":
            typed, pasted = typed_and_pasted(event.prompt)
            return replace(moment, trigger="prompt", text=typed, pasted=pasted)
        case "PreToolUse" if event.tool_name == "Bash":
            return replace(moment, trigger="command")
        case "PreToolUse" if event.tool_name in EDITING_TOOLS and path_in(event.tool_input):
            return before_edit(moment, event.tool_input)
        case "PostToolUse":
            return _after_tool(moment, event)
        case "PostToolBatch":
            return replace(moment, trigger="results")
        case "PostToolUseFailure" if event.tool_name == "Bash" and not event.is_interrupt:
            return replace(moment, trigger="failure", text=_EXIT_LINE.sub("", event.error).strip())
        case "PreToolUse" if event.tool_name in ("Agent", "Task"):
            pairing = _pairing(event, str(event.tool_input.get("subagent_type") or "general-purpose"))
            return replace(
                moment, trigger="delegation", text=str(event.tool_input.get("prompt") or ""), pairing=pairing
            )
        case "SubagentStart":
            return replace(moment, trigger="subagent", pairing=_pairing(event, event.agent_type))
    return moment


def _after_tool(moment: Moment, event: ClaudeEvent) -> Moment:
    arguments, response = event.tool_input, event.tool_response
    if event.tool_name == "Bash":
        printed = [response.get("stdout"), response.get("stderr")] if isinstance(response, dict) else [response]
        return replace(moment, trigger="output", text="\n".join(map(str, filter(None, printed))))
    if event.tool_name in ("Read", *EDITING_TOOLS) and path_in(arguments):
        path, written = os.path.join(moment.cwd, path_in(arguments)), str(arguments.get("content") or "")
        moment = replace(moment, is_partial=is_partial(arguments), is_edited=event.tool_name not in ("Read", "Write"))
        return replace(moment, trigger="file", path=path, text=written)
    if _OUR_TOOL.fullmatch(event.tool_name):
        return after_our_tool(moment, event.tool_name, arguments, response)
    return moment


def _pairing(event: ClaudeEvent, agent: str) -> str:
    """Claude Code finds the agent that was asked for whatever its case, spaces, dashes and underscores."""
    name = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", agent).lower()))
    return f"{event.session_id} {event.prompt_id} {name}"

"""The events that Codex sends to a hook."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from bridged.agents.codex.transcript import first_row
from bridged.agents.edits import lines_added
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

_OUR_TOOL = f"mcp__.+__(?:{READS_MEMORY}|{STORES_MEMORY})"
# A change here voids the user's approval of that hook.
EVENTS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": "^(?:Bash|apply_patch)$",
    "PostToolUse": f"^(?:Bash|apply_patch|{_OUR_TOOL})$",
    "SubagentStart": None,
}
_PATCHED = re.compile(r"^\*\*\* (?:Add File|Update File|Move to): (.+)$", re.MULTILINE)


def moment_of(call: HookCall) -> Moment | None:
    if not (event := decoded(call.event.encode(), HookEvent)) or not event.cwd:
        return None
    opening = first_row(event.transcript_path or "")
    is_headless = bool(opening.setting and opening.setting.is_scripted)
    moment = replace(event.moment(""), is_headless=is_headless)  # a command's event has only the folder that it runs in
    match event.hook_event_name, event.tool_name:
        case "SessionStart", _:
            return starting(moment, event.source)
        case "UserPromptSubmit", _:
            return replace(moment, trigger="prompt", text=event.prompt.strip())
        # Older models send a subagent its task as a prompt. For the others the server encrypts it, all but its name.
        case "SubagentStart", _ if opening.steps:
            return replace(moment, trigger="prompt", text=opening.steps[0].text)
        case "SubagentStart", _:
            return replace(moment, trigger="subagent")
        case "PreToolUse", "apply_patch" if added := tuple(_added_by(str(event.tool_input.get("command")), event.cwd)):
            return replace(moment, trigger="edit", path=added[0][0], added=added)
        case "PreToolUse", "Bash":
            return replace(moment, trigger="command")
        case "PostToolUse", "Bash":
            return replace(moment, trigger="output", text=str(event.tool_response or ""))
        case "PostToolUse", "apply_patch" if names := _PATCHED.findall(str(event.tool_input.get("command") or "")):
            first, *others = (os.path.join(event.cwd, name.strip()) for name in names)
            return replace(moment, trigger="file", path=first, other_paths=tuple(others), is_edited=True)
        case "PostToolUse", tool if re.fullmatch(_OUR_TOOL, tool):
            return after_our_tool(moment, tool, event.tool_input, event.tool_response)
    return moment


def _added_by(patch: str, cwd: str) -> Iterator[tuple[str, str]]:
    parts = _PATCHED.split(patch)[1:]
    for name, hunks in zip(parts[::2], parts[1::2], strict=True):
        old, new = ("\n".join(line[1:] for line in hunks.split("\n") if line.startswith(sign)) for sign in "-+")
        yield os.path.join(cwd, name.strip()), lines_added(old, new)

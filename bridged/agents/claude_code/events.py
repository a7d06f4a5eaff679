"""The events that Claude Code sends to a hook, and the reply that it takes."""

import json
import re
import unicodedata
from dataclasses import replace
from typing import Any

import msgspec

from bridged import operations as ops
from bridged.agents.claude_code.slugs import chosen_slug
from bridged.agents.moment import Moment, Remark

# Each event, and the tools that it is limited to. A subagent's task is in the first of the last two, and only the
# second can hand it anything.
EVENTS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "PostToolUseFailure": "Bash",
    "PreToolUse": "Agent|Task",
    "SubagentStart": None,
}
# Claude Code sends these through the same hook as the user's own words.
_MACHINE_MADE = re.compile(
    r"\s*(?:<(?:task-notification|system-reminder|local-command-[a-z]+|command-(?:name|message)|bash-(?:input|stdout)"
    r"|teammate-message|agent-message|user-prompt-submit-hook|tick)\b"
    r"|\[Request interrupted|This session is being continued from|Stop hook feedback:)"
)
_EXIT_LINE = re.compile(r"\AExit code \d+\n?")
_BARE_COMMAND = re.compile(r"\s*/[\w:-]+\s*")


class Event(msgspec.Struct, frozen=True):
    """The fields that we read. It sends more."""

    hook_event_name: str
    session_id: str = ""
    cwd: str = ""
    agent_id: str | None = None
    agent_type: str = ""
    prompt_id: str = ""
    source: str = ""
    prompt: str = ""
    tool_name: str = "Bash"
    tool_input: dict[str, Any] = msgspec.field(default_factory=dict)
    error: str = ""
    is_interrupt: bool | None = False


def moment_of(call: ops.Hook) -> Moment | None:
    try:
        # Through json, which accepts the lone surrogates that JavaScript writes.
        event = msgspec.convert(json.loads(call.event), Event)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None
    if not (launched_in := call.project_dir or event.cwd):
        return None
    moment = Moment(
        "other",
        launched_in,
        event=event.hook_event_name,
        session=event.session_id,
        subagent=event.agent_id or "",
        project=chosen_slug(call.project_name),
        is_headless=call.entrypoint.startswith("sdk"),
    )
    match event.hook_event_name:
        case "SessionStart":
            return replace(moment, trigger="start", has_forgotten=event.source in ("clear", "compact"))
        case "UserPromptSubmit":
            return replace(moment, trigger="prompt", text=typed(event.prompt))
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


def typed(prompt: str) -> str:
    return "" if _MACHINE_MADE.match(prompt) or _BARE_COMMAND.fullmatch(prompt) else prompt


def _pairing(event: Event, agent: str) -> str:
    """Claude Code finds the agent that was asked for whatever its case, spaces, dashes and underscores."""
    name = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", agent).lower()))
    return f"{event.session_id} {event.prompt_id} {name}"


def reply_to(moment: Moment, remark: Remark) -> str:
    output = {"hookSpecificOutput": {"hookEventName": moment.event, "additionalContext": remark.context}}
    return json.dumps(output | ({"systemMessage": remark.notice} if remark.notice else {}), ensure_ascii=False)

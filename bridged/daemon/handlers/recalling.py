"""The hook's events, and the operations that show what it does."""

import json
import time
import unicodedata
from typing import Any

import msgspec
from msgspec import field

from bridged import operations as ops
from bridged.daemon.core import Core
from bridged.daemon.handlers.finding import wait_for_warm_up
from bridged.daemon.server import caller_has_left
from bridged.recall import framing
from bridged.recall.conversations import Conversation, Given, PastRecall
from bridged.recall.handover import Choice, Occasion, choose
from bridged.recall.scope import Caller, caller_at, caller_of
from bridged.recall.search import summary_fields
from bridged.sources.slugs import chosen_slug
from bridged.store.catalog import Entry
from bridged.text import prompts
from bridged.text.excerpts import clipped
from bridged.text.quotes import one_line

_SILENCE = ops.HookOutput("")


class Event(msgspec.Struct, frozen=True):
    """The fields that we read of what Claude Code sends. It sends more."""

    hook_event_name: str
    session_id: str = ""
    cwd: str = ""
    agent_id: str | None = None
    agent_type: str = ""
    prompt_id: str = ""
    source: str = ""
    prompt: str = ""
    tool_name: str = "Bash"
    tool_input: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    is_interrupt: bool | None = False


def hook(core: Core, args: ops.Hook) -> ops.HookOutput:
    try:
        # Through json, which accepts the lone surrogates that JavaScript writes.
        event = msgspec.convert(json.loads(args.event), Event)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return _SILENCE
    # The session's project is the one it was launched in, wherever the model has gone since.
    launched_in = args.project_dir or event.cwd
    if not launched_in or (args.entrypoint.startswith("sdk") and not core.config.recall.headless):
        return _SILENCE
    with core.foreground:
        caller = caller_at(launched_in, core.projects, slug=chosen_slug(args.project_name))
        assert caller.root and caller.project
        starting = event.hook_event_name == "SessionStart"
        if starting or launched_in not in core.launch_folders:
            core.launch_folders.add(launched_in)
            if core.projects.register(caller.project, caller.root, launched_in) or starting:
                core.hints.anything()
        if starting and event.source in ("clear", "compact"):
            core.conversations.reset(event.session_id, event.agent_id or "")
        occasion = _occasion(core, event, caller, launched_in)
        return _hand_over(core, event, occasion) if occasion else _SILENCE


def _agent_key(name: str) -> str:
    """Claude Code finds the agent that was asked for whatever its case, spaces, dashes and underscores."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).lower()))


def _occasion(core: Core, event: Event, caller: Caller, launched_in: str | None) -> Occasion | None:
    # PreToolUse sees a subagent's task and can't reach it; SubagentStart reaches it and has no task.
    turn = f"{event.session_id} {event.prompt_id}"
    match event.hook_event_name:
        case "UserPromptSubmit":
            text, unasked = event.prompt, False
        case "PostToolUseFailure" if event.tool_name == "Bash" and not event.is_interrupt:
            text, unasked = prompts.failure_text(event.error), True
        case "PreToolUse" if event.tool_name in ("Agent", "Task") and core.config.recall.subagents:
            agent, task = event.tool_input.get("subagent_type") or "general-purpose", event.tool_input.get("prompt")
            core.conversations.expect_subagent(f"{turn} {_agent_key(str(agent))}", str(task or ""))
            return None
        case "SubagentStart":
            text, unasked = core.conversations.task_of_subagent(f"{turn} {_agent_key(event.agent_type)}"), False
        case _:
            return None
    text = text.encode(errors="replace").decode()
    if not prompts.is_worth_a_look(text):
        return None
    if event.agent_id or not launched_in:
        return Occasion(text, caller, None, unasked)
    return Occasion(text, caller, core.projects.loaded_index(caller.project or "", launched_in), unasked)


def _hand_over(core: Core, event: Event, occasion: Occasion) -> ops.HookOutput:
    settings = core.config.recall
    core.finish_comparing()
    found = choose(core.library, core.model.embedder, occasion, settings)
    if not (found.choices or found.elsewhere):
        return _SILENCE
    with core.conversations.lock:
        conversation = core.conversations.get(event.session_id, event.agent_id or "")
        context, given, pointed = _compose(core, found.choices, found.elsewhere, conversation)
        if not context or caller_has_left():  # what never arrived must not count as given
            return _SILENCE
        conversation.given.update(choice.item.entry.fingerprint for choice in given)
        conversation.pointed_to.update([pointed.fingerprint] if pointed else [])
        conversation.characters += framing.size(context)
        past = PastRecall(
            time=time.time(),
            event=event.hook_event_name,
            session=event.session_id[:100],
            project=occasion.caller.project,
            given=[Given(choice.item.entry.id, choice.confidence, choice.why) for choice in given],
            elsewhere=pointed is not None,
            characters=framing.size(context),
        )
        core.conversations.recalls.append(past)
    output: dict[str, Any] = {
        "hookSpecificOutput": {"hookEventName": event.hook_event_name, "additionalContext": context}
    }
    if given:
        titles = ", ".join(_named(choice.item.entry) for choice in given)
        output["systemMessage"] = f"bridged recalled: {titles}"
    return ops.HookOutput(json.dumps(output, ensure_ascii=False))


def _named(entry: Entry) -> str:
    return one_line(clipped(entry.title, 48) + (f" (from {entry.author})" if entry.author else ""))


def _compose(
    core: Core, choices: list[Choice], elsewhere: Entry | None, conversation: Conversation
) -> tuple[str, list[Choice], Entry | None]:
    """What has been given is dropped after the choice, so that a repeated prompt does not dredge up the next best."""
    settings = core.config.recall
    fresh = [choice for choice in choices if choice.item.entry.fingerprint not in conversation.given]
    if elsewhere and elsewhere.fingerprint in conversation.pointed_to:
        elsewhere = None
    budget = min(settings.prompt_characters, settings.conversation_characters - conversation.characters)
    context, count = framing.frame([choice.item for choice in fresh], budget, elsewhere=elsewhere is not None)
    return context, fresh[:count], elsewhere


def preview(core: Core, args: ops.Preview) -> ops.Previewed:
    """What a prompt would get at the start of a conversation. Nothing is recorded."""
    wait_for_warm_up(core, model=True)
    caller = caller_of(msgspec.structs.replace(args, all_groups=False), core.projects)
    with core.foreground:
        if not (occasion := _occasion(core, Event("UserPromptSubmit", prompt=args.prompt), caller, args.cwd)):
            return ops.Previewed([], "")
        found = choose(core.library, core.model.embedder, occasion, core.config.recall)
    context, given, _ = _compose(core, found.choices, found.elsewhere, Conversation())
    return ops.Previewed([_recalled(choice.item.entry, choice) for choice in given], context)


def _recalled(entry: Entry, reason: Choice | Given) -> ops.Recalled:
    return ops.Recalled(**summary_fields(entry), confidence=reason.confidence, why=reason.why)


def recalls(core: Core, args: ops.Recent) -> ops.Recalls:
    caller, by_id = caller_of(args, core.projects), core.index.catalog.by_id
    with core.conversations.lock:
        recent = [past for past in reversed(core.conversations.recalls) if caller.sees(past.project)][: args.limit]
    shown = []
    for past in recent:
        entries = ((by_id.get(given.id), given) for given in past.given)
        memories = [_recalled(entry, given) for entry, given in entries if entry and caller.sees(*entry.place)]
        when = ops.timestamp(past.time)
        shown.append(
            ops.Recall(when, past.event, past.session, past.project, memories, past.elsewhere, past.characters)
        )
    return ops.Recalls(shown)

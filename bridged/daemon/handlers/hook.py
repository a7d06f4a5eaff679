"""The hook's events, and the operations that show what it does."""

from dataclasses import replace

from bridged import operations as ops
from bridged.agents.known import DEFAULT_AGENT, Agents
from bridged.agents.moment import Moment
from bridged.config import Config
from bridged.daemon.server import caller_has_left
from bridged.index.catalog import Entry
from bridged.index.collection import Collection
from bridged.projects.callers import Caller, caller_at
from bridged.projects.registry import Projects
from bridged.recall.choice import Choice
from bridged.recall.handover import Handover
from bridged.recall.library import summary_fields
from bridged.recall.sessions import Given, Sessions
from bridged.sources.hints import Hints


def hook(
    args: ops.Hook, agents: Agents, handover: Handover, projects: Projects, hints: Hints, config: Config
) -> ops.HookOutput:
    agent = agents[DEFAULT_AGENT]
    if not (moment := agent.moment(args)) or (moment.is_headless and not config.recall.headless):
        return ops.HookOutput("")
    caller = caller_at(moment.launched_in, projects, slug=moment.project)
    assert caller.root and caller.project
    if (starting := moment.trigger == "start") or moment.launched_in not in projects.launch_folders:
        projects.launch_folders.add(moment.launched_in)
        if projects.register(agent, caller.project, caller.root, moment.launched_in) or starting:
            hints.anything()
    remark = handover.answer(agent, moment, caller, lambda: not caller_has_left())
    return ops.HookOutput(agent.reply(moment, remark) if remark else "")


def preview(args: ops.Preview, caller: Caller, agents: Agents, handover: Handover) -> ops.Previewed:
    agent, caller = agents[DEFAULT_AGENT], replace(caller, all_groups=False)
    context, given = handover.preview(agent, Moment("prompt", args.cwd or "", agent.typed(args.prompt)), caller)
    return ops.Previewed([_recalled(choice.item.entry, choice) for choice in given], context)


def recalls(args: ops.Recent, caller: Caller, sessions: Sessions, index: Collection) -> ops.Recalls:
    with sessions.lock:
        recent = [past for past in reversed(sessions.recalls) if caller.sees(past.project)][: args.limit]
    shown = []
    with index.read() as snapshot:
        for past in recent:
            entries = ((snapshot.catalog.by_id.get(given.id), given) for given in past.given)
            memories = [_recalled(entry, given) for entry, given in entries if entry and caller.sees(*entry.place)]
            when = ops.timestamp(past.time)
            shown.append(
                ops.Recall(when, past.event, past.session, past.project, memories, past.elsewhere, past.characters)
            )
    return ops.Recalls(shown)


def _recalled(entry: Entry, reason: Choice | Given) -> ops.Recalled:
    return ops.Recalled(**summary_fields(entry), confidence=reason.confidence, why=reason.why)

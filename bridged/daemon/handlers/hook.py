"""The hook's events, and the operations that show what it does."""

from collections.abc import Iterable

from bridged import operations as ops
from bridged.agents.known import DEFAULT_AGENT, Agents
from bridged.agents.moment import Remark
from bridged.config import Config
from bridged.consent import HOW_TO_AGREE
from bridged.daemon.server import caller_has_left
from bridged.index.catalog import Entry
from bridged.projects.callers import caller_at
from bridged.projects.names import ProjectNames
from bridged.projects.pauses import Pauses
from bridged.projects.registry import Projects
from bridged.recall.choice import Choice
from bridged.recall.handover import Handover
from bridged.recall.library import Library, summary_fields
from bridged.recall.reasons import in_words
from bridged.recall.sessions import Given, Sessions
from bridged.sources.conversations import Conversations
from bridged.sources.hints import Hints


def hook(
    args: ops.Hook,
    agents: Agents,
    handover: Handover,
    projects: Projects,
    hints: Hints,
    conversations: Conversations,
    pauses: Pauses,
    config: Config,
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
    if moment.transcript and moment.trigger in ("start", "prompt"):
        conversations.heard_of(moment.transcript)
    remark = handover.answer(agent, moment, caller, lambda: not caller_has_left())
    is_heard = starting and not (remark or moment.is_headless or caller_has_left())
    is_heard = is_heard and not pauses.is_paused(caller.project, moment.launched_in)
    if is_heard and conversations.state == "unasked" and conversations.consent.is_due_a_notice():
        remark = Remark("", HOW_TO_AGREE)
    return ops.HookOutput(agent.reply(moment, remark) if remark else "")


def recalls(args: ops.Recent, names: ProjectNames, sessions: Sessions, library: Library) -> ops.Recalls:
    caller, project = names.caller, names.loose(args.project) if args.project else None
    with sessions.lock:
        seen = (past for past in reversed(sessions.recalls) if caller.sees(past.project))
        recent = [past for past in seen if project in (None, past.project)][: args.limit]
    with library.index.read() as snapshot:
        mutes = library.mutes(snapshot)

        def shown(those: Iterable[Given]) -> list[ops.Recalled]:
            entries = ((snapshot.catalog.by_id.get(given.id), given) for given in those)
            return [
                recalled(entry, given, muted=entry.slot in mutes)
                for entry, given in entries
                if entry and caller.sees(*entry.place)
            ]

        return ops.Recalls(
            [
                ops.Recall(
                    time=ops.timestamp(past.time),
                    event=past.event,
                    session=past.session,
                    project=past.project,
                    memories=shown(given for given in past.given if not given.is_pointer),
                    elsewhere=past.elsewhere,
                    characters=past.characters,
                    pointers=shown(given for given in past.given if given.is_pointer),
                    moment=past.trigger,
                    held=past.held,
                )
                for past in recent
            ]
        )


def recalled(entry: Entry, reason: Choice | Given, *, muted: bool = False) -> ops.Recalled:
    return ops.Recalled(
        **summary_fields(entry, muted=muted),
        confidence=reason.confidence,
        why=reason.why,
        cue=reason.cue or None,
        reasons=in_words(reason.why, reason.cue),
    )

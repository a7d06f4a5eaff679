"""The hook's events, and the operations that show what it does."""

import contextlib
import os
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from msgspec import structs

from bridged import operations as ops
from bridged.agents.agent import Claim
from bridged.agents.known import DEFAULT_AGENT, Agents
from bridged.agents.moment import Remark
from bridged.config import Config
from bridged.consent import HOW_TO_AGREE, SHARING
from bridged.daemon.server import caller_has_left
from bridged.index.catalog import Entry
from bridged.projects.callers import Caller, caller_at
from bridged.projects.names import ProjectNames
from bridged.projects.pauses import Pauses
from bridged.projects.registry import Projects
from bridged.recall.archive import Archive
from bridged.recall.choice import Choice
from bridged.recall.handover import Handover
from bridged.recall.library import Library, summary_fields
from bridged.recall.past import first_folder
from bridged.recall.reasons import in_words
from bridged.recall.sessions import Given, Sessions
from bridged.recall.stats import one_moment
from bridged.repositories import Refused
from bridged.sources.conversations import Conversations
from bridged.sources.hints import Hints
from bridged.sources.notes import Notes
from bridged.store.usage import Usage
from bridged.text.document import Place


def hook(
    args: ops.Hook,
    agents: Agents,
    handover: Handover,
    sessions: Sessions,
    usage: Usage,
    projects: Projects,
    hints: Hints,
    conversations: Conversations,
    pauses: Pauses,
    config: Config,
) -> ops.HookOutput:
    began, agent = time.perf_counter(), agents.get(args.agent or DEFAULT_AGENT)
    if not (agent and (moment := agent.moment(args))) or (moment.is_headless and not config.recall.headless):
        return ops.HookOutput("")
    moment = sessions.placed(moment, partial(first_folder, agent, moment.transcript))
    caller = replace(caller_at(moment.launched_in, projects, slug=moment.project), notes_folder=moment.notes_folder)
    if not conversations.consent.has(SHARING):
        caller = replace(caller, readers=(args.agent or DEFAULT_AGENT,))
    assert caller.root and caller.project
    if moment.trigger in ("start", "prompt") or moment.cwd != moment.launched_in:
        with contextlib.suppress(Refused):
            projects.workplaces.look_at(moment.cwd)
            projects.workplaces.look_at(moment.launched_in)
    if (starting := moment.trigger == "start") or moment.launched_in not in projects.launch_folders:
        projects.launch_folders.add(moment.launched_in)
        if projects.register(agent, caller.project, caller.root, moment.launched_in) or starting:
            hints.anything()
    if moment.notes_folder and moment.notes_folder not in (root.path for root in projects.roots()):
        projects.adopt(Claim(moment.notes_folder, moment.launched_in))
        hints.anything()
    if agent.lists_transcripts and moment.transcript and moment.trigger in ("start", "prompt"):
        conversations.heard_of(moment.transcript)
    remark = agent.due(moment, handover.answer(agent, moment, caller, lambda: not caller_has_left()))
    is_heard = starting and agent.lists_transcripts and not (remark or moment.is_headless or moment.is_resumed)
    is_heard = is_heard and not (caller_has_left() or pauses.is_paused(caller.project, moment.launched_in))
    if is_heard and conversations.state == "unasked" and conversations.consent.is_due_a_notice():
        remark = Remark("", HOW_TO_AGREE)
    if not pauses.is_paused(caller.project, moment.launched_in, moment.cwd):
        usage.add(time.time(), caller.project, one_moment(moment.trigger, time.perf_counter() - began))
    return ops.HookOutput(agent.reply(moment, remark) if remark else "")


def recalls(
    args: ops.Recent, names: ProjectNames, sessions: Sessions, library: Library, notes: Notes, archive: Archive
) -> ops.Recalls:
    caller, project = names.caller, names.loose(args.project) if args.project else None
    with sessions.lock:
        seen = (past for past in reversed(sessions.recalls) if caller.sees(past.project))
        recent = [past for past in seen if project in (None, past.project)][: args.limit]

    def shown(those: Iterable[Given]) -> list[ops.Recalled]:
        return [each for given in those if (each := _as_it_was(given, caller, library, notes))]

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
                outcome=past.outcome,
                turn=turn,
                recap=past.is_recap,
            )
            for past, turn in zip(recent, archive.causes(recent, caller), strict=True)
        ],
        [] if recent else names.notices(args.project),
    )


def _as_it_was(given: Given, caller: Caller, library: Library, notes: Notes) -> ops.Recalled | None:
    then, entry = given.then, library.current(given.id)
    if entry:
        if not caller.sees(*entry.place):
            return None
        title = then.title if then and _sees(caller, then.place) else entry.title
        now = recalled(entry, given, muted=library.is_muted(entry.id))
        return structs.replace(now, title=title, outcome=given.outcome)
    # A file that is there and not in the index has been left out.
    if not then or not _sees(caller, then.place) or os.path.lexists(then.path) or notes.would_exclude(then.path):
        return None
    return ops.Recalled(
        id=given.id,
        kind="note",
        source=then.source,
        project=then.project,
        path=then.path,
        title=then.title,
        description="",
        type="",
        modified=ops.timestamp(then.modified),
        author=None,
        machine=None,
        muted=False,
        confidence=given.confidence,
        why=given.why,
        cue=given.cue or None,
        reasons=in_words(given.why, given.cue),
        outcome=given.outcome,
        gone=True,
    )


def _sees(caller: Caller, place: Place) -> bool:
    return caller.sees(place.home and caller.projects.current_name(place.home), *place[1:])


def recalled(entry: Entry, reason: Choice | Given, *, muted: bool = False) -> ops.Recalled:
    return ops.Recalled(
        **summary_fields(entry, muted=muted),
        confidence=reason.confidence,
        why=reason.why,
        cue=reason.cue or None,
        reasons=in_words(reason.why, reason.cue),
    )

"""The hook's events, and the operations that show what it said, would say and cost."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from msgspec import structs

from bridged.agents.agent import Agent, Claim
from bridged.agents.known import DEFAULT_AGENT, Agents
from bridged.agents.moment import HookCall, Moment, Remark
from bridged.conversations.archive import Archives
from bridged.conversations.consent import HOW_TO_AGREE, SHARING
from bridged.conversations.reader import Conversations
from bridged.cues.shell import simple_commands
from bridged.daemon.server import caller_has_left
from bridged.host.config import Config
from bridged.host.repositories import Refused
from bridged.index.catalog import Entry
from bridged.index.document import Place
from bridged.notes.hints import Hints
from bridged.notes.notes import Notes
from bridged.projects.callers import Caller, caller_at
from bridged.projects.names import absolute
from bridged.projects.pauses import Pauses
from bridged.recall import files
from bridged.recall import operations as ops
from bridged.recall.authorship import note_authorship
from bridged.recall.causes import causes
from bridged.recall.choice import Choice
from bridged.recall.decision import Decision
from bridged.recall.handover import Handover
from bridged.recall.occasion import Occasion, Rejection
from bridged.recall.past import LastTurn, first_folder
from bridged.recall.reply_ends import ReplyEnds
from bridged.recall.sessions import BRIEFED, Given, Session, Sessions
from bridged.recall.stats import one_moment, statistics
from bridged.recall.trial import try_moment
from bridged.search.hits import in_words
from bridged.search.scope import scope_of
from bridged.search.view import View, summary_fields
from bridged.secrets.filenames import printable
from bridged.text.terms import index_terms, query_terms
from bridged.wire.errors import BadRequest
from bridged.wire.records import Filters, timestamp

_MAX_NAMED = 3
_DAYS_AGO = re.compile(r"\s*0*[1-9]\d* ?[dw]", re.IGNORECASE)


@dataclass(frozen=True)
class RecallHandlers:
    agents: Agents
    handover: Handover
    sessions: Sessions
    hints: Hints
    conversations: Conversations
    pauses: Pauses
    config: Callable[[], Config]
    notes: Notes
    archive: Archives
    reply_ends: ReplyEnds

    @ops.HOOK.handler
    def hook(self, args: HookCall, view: View) -> ops.HookOutput:
        projects = view.projects
        began, agent = time.perf_counter(), self.agents.get(args.agent or DEFAULT_AGENT)
        if not (agent and (moment := agent.moment(args))):
            return ops.HookOutput("")
        moment = self.sessions.placed(moment, partial(first_folder, agent, moment.transcript))
        caller = caller_at(moment.launched_in, projects, slug=moment.project)
        if not self.conversations.consent.has(SHARING):
            caller = replace(caller, readers=(args.agent or DEFAULT_AGENT,))
        assert caller.root and caller.project
        view = view.for_caller(caller)
        note_authorship(agent, moment, view, self.sessions.ever_told)
        if moment.is_headless and not self.config().recall.headless:
            return ops.HookOutput("")
        if moment.trigger in ("start", "prompt") or moment.cwd != moment.launched_in:
            with contextlib.suppress(Refused):
                projects.workplaces.look_at(moment.cwd)
                projects.workplaces.look_at(moment.launched_in)
        if (starting := moment.trigger == "start") or moment.launched_in not in projects.launch_folders:
            projects.launch_folders.add(moment.launched_in)
            if projects.register(agent, caller.project, caller.root, moment.launched_in) or starting:
                self.hints.anything()
        if moment.notes_folder and moment.notes_folder not in (root.path for root in projects.roots()):
            projects.adopt(Claim(moment.notes_folder, moment.launched_in))
            self.hints.anything()
        if (
            moment.transcript
            and moment.trigger in ("start", "prompt")
            and self.conversations.reads(args.agent or DEFAULT_AGENT)
        ):
            self.conversations.heard_of(moment.transcript)
        remark = agent.due(moment, self.handover.answer(agent, moment, view, lambda: not caller_has_left()))
        self.reply_ends.follow(args.pid, moment, self.sessions.get(moment.session, moment.subagent))
        is_heard = starting and not (args.agent or moment.is_headless or moment.is_resumed)
        is_heard = is_heard and not (caller_has_left() or self.pauses.is_paused(caller.project, moment.launched_in))
        if is_heard and self.conversations.state == "unasked" and self.conversations.consent.is_due_a_notice():
            remark = remark or Remark("", "")
            remark = replace(remark, notice=f"{remark.notice}\n{HOW_TO_AGREE}".strip())
        if not self.pauses.is_paused(caller.project, moment.launched_in, moment.cwd):
            view.standings.usage.add(
                time.time(), caller.project, one_moment(moment.trigger, time.perf_counter() - began)
            )
        return ops.HookOutput(agent.reply(moment, remark) if remark else "")

    @ops.RECALLS.handler
    def recalls(self, args: ops.Recent, view: View) -> ops.Recalls:
        caller, project = view.caller, view.names.loose(args.project) if args.project else None
        with self.sessions.lock:
            seen = (past for past in reversed(self.sessions.recalls) if caller.sees(past.project))
            recent = [past for past in seen if project in (None, past.project)][: args.limit]
            most = self.sessions.recalls.maxlen
            is_cut = len(self.sessions.recalls) == most and len(recent) < args.limit
        notices = [] if recent else view.names.notices(args.project)
        if is_cut:
            notices.append(f"This list is cut: only the latest {most} recalls, of all projects together, are kept.")

        def shown(those: Iterable[Given]) -> list[ops.Recalled]:
            return [each for given in those if (each := _as_it_was(given, caller, view, self.notes))]

        return ops.Recalls(
            [
                ops.Recall(
                    time=timestamp(past.time),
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
                    ran=past.ran,
                    turn=turn,
                    recap=past.is_recap,
                    traps=past.traps,
                    nudge=past.nudge or None,
                    earlier=past.earlier,
                    agent=past.agent or None,
                )
                for past, turn in zip(recent, causes(self.archive(view), recent), strict=True)
            ],
            notices,
        )

    @ops.RECALL.handler
    def preview(self, args: ops.Preview, view: View) -> ops.Previewed:
        agent, caller = self.agents[DEFAULT_AGENT], (view := view.inside(args.project)).caller
        moment = _tried(args, agent, caller.cwd or "")
        if moment.path and not caller.root:
            raise BadRequest(
                "a file can't be tried in this project yet: its folder is not known until a session starts there"
            )
        turn = partial(LastTurn, answer=args.after)
        session = Session(has_edited=args.edited, told=set() if args.start else {BRIEFED})
        occasion = Occasion(
            moment,
            agent,
            view,
            self.archive(view).as_heard_by(DEFAULT_AGENT),
            self.config().recall,
            session,
            turn,
            self.sessions.ever_told,
            explains=True,
        )
        said = try_moment(occasion, self.sessions.latest_in(caller.project))
        if is_paused := self.pauses.is_paused(caller.project, caller.cwd or ""):
            stopped = {each.entry: Rejection(each.entry, "paused", "this project is paused") for each in said.named}
            said = Decision(
                rejections=[*stopped.values(), *(each for each in said.rejections if each.entry not in stopped)]
            )
        quoted, pointers = (
            [recalled(each.entry, each) for each in those] for those in ((*said.listed, *said.quoted), said.pointers)
        )
        near = [
            ops.Missed(
                **summary_fields(miss.entry, muted=view.is_muted(miss.entry.id)),
                cause=miss.cause,
                reason=miss.reason,
                confidence=miss.confidence,
                needed=miss.needed,
            )
            for miss in said.rejections
        ]
        notices = [*_about_the_moment(moment, caller), *_unread(self.notes, moment, caller)]
        notices += ["This project is paused, so nothing is recalled in it; `bridgectl resume` ends that."] * is_paused
        if caller.project and caller.project not in view.names.with_memories():
            notices.append(f"The project {caller.project} has no memories of its own.")
        past = [*said.traps], said.nudge or None, [*said.earlier]
        return ops.Previewed(quoted, said.context, pointers, said.holds, caller.project, near, notices, *past)

    @ops.STATS.handler
    def stats(self, args: ops.Stats, view: View) -> ops.Statistics:
        scope = scope_of(Filters(project=args.project, since=args.since), view.names)
        if scope.since and _DAYS_AGO.match(args.since or ""):  # counts are by day, and today is one of those days
            scope = replace(scope, since=scope.since + 86400)
        return statistics(view, scope, args.limit, view.names.notices(args.project))


def _as_it_was(given: Given, caller: Caller, view: View, notes: Notes) -> ops.Recalled | None:
    then, entry = given.then, view.current(given.id)
    if entry:
        title = then.title if then and _sees(caller, then.place) else entry.title
        now = recalled(entry, given, muted=view.is_muted(entry.id))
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
        modified=timestamp(then.modified),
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


def _tried(args: ops.Preview, agent: Agent, cwd: str) -> Moment:
    if sum(each is not None for each in (args.prompt, args.command, args.file, args.error, args.start or None)) != 1:
        raise BadRequest("give one moment to try: a start, a prompt, a command, a file or an error")
    if args.after and args.prompt is None:
        raise BadRequest("`after` is the answer that a prompt follows, so give a prompt too")
    if args.adds is not None and args.file is None:
        raise BadRequest("`adds` is the text that an edit adds to a file, so give a file too")
    if args.start:
        return Moment("start", cwd, is_resumed=True)
    if args.adds is not None and (path := absolute(args.file or "", cwd)):
        return Moment("edit", cwd, path=path, added=((path, args.adds),))
    if args.command is not None:
        return Moment("command", cwd, command=args.command)
    if args.file is not None:
        return Moment("file", cwd, path=absolute(args.file, cwd), is_edited=args.edited)
    if args.error is not None:
        return Moment("failure", cwd, args.error)
    return Moment("prompt", cwd, *agent.typed_and_pasted(args.prompt or ""))


def _about_the_moment(moment: Moment, caller: Caller) -> Iterator[str]:
    if moment.trigger == "prompt" and not (moment.text.strip() or moment.pasted):
        yield "Nothing is left to search for: a bare slash command and the blocks that a client adds are not read."
    if moment.command and not simple_commands(moment.command):
        yield "No shell command can be made out in this, so no cue matches it."
    if moment.path and not files.in_repository(moment.path, caller):
        yield "This file is not in a known folder of the project, and notes come only with those that are."


def _unread(notes: Notes, moment: Moment, caller: Caller) -> Iterator[str]:
    """What bridged may not or can't read could have matched. Only their names say which might."""
    folders = tuple(f"{root.path}/" for root in notes.roots if root.project and root.project == caller.project)
    causes = dict.fromkeys(notes.excluded.copy(), "it is excluded")
    causes |= {note.path: reason for note, reason in notes.skipped.copy().items()}
    wanted = {term.key for term in query_terms(f"{moment.text} {moment.command} {moment.path}"[:2000])}

    def shared(path: str) -> int:
        return len(wanted.intersection(index_terms(printable(os.path.basename(path)).replace("_", " "))[0]))

    paths = sorted((path for path in causes if f"{path}/".startswith(folders)), key=lambda path: (-shared(path), path))
    yield from (f"{printable(path)} was not considered: {causes[path]}." for path in paths[:_MAX_NAMED])
    if more := len(paths[_MAX_NAMED:]):
        yield f"Nor were {more:,} more files that are excluded or can't be read."

"""The hook's work at a moment: keeping up with its conversation, deciding, and recording what was said."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bridged.agents.agent import Agent
from bridged.agents.moment import Moment, Remark
from bridged.conversations.archive import Archives
from bridged.host.config import Config
from bridged.projects.pauses import Pauses, Screen
from bridged.recall import commands, frame, past
from bridged.recall.decision import Decision, marked
from bridged.recall.moments import MomentKind, kind_of
from bridged.recall.occasion import Occasion
from bridged.recall.outcomes import TURNS_WATCHED, Outcomes
from bridged.recall.sessions import Given, PastRecall, Sessions, command_key, note_then
from bridged.search.view import View


@dataclass(frozen=True)
class Handover:
    _sessions: Sessions
    _archive: Archives
    _pauses: Pauses
    _config: Callable[[], Config]

    def answer(self, agent: Agent, moment: Moment, view: View, is_awaited: Callable[[], bool]) -> Remark | None:
        sessions, outcomes, project = self._sessions, Outcomes(view, self._sessions), view.caller.project
        if moment.has_forgotten:
            sessions.reset(moment.session, moment.subagent)
            outcomes.turns_pass(moment, TURNS_WATCHED)
        screen = Screen(self._pauses, project, moment.launched_in)
        if self._pauses.is_paused(project, moment.launched_in, moment.cwd):
            screen.notice()
            screen.save()
            return None
        session = sessions.get(moment.session, moment.subagent)
        turn = partial(past.last_turn, agent, moment.transcript, screen.withholds)
        kind = kind_of(Occasion(moment, agent, view, self._archive(view), self._config().recall, session, turn))
        with sessions.lock:
            session.is_resumed |= moment.is_resumed
            session.calls += kind.is_a_call
            kind.follow(sessions, outcomes)
        decision = kind.instead()
        chosen = None if decision else marked(kind.at, kind.choose())
        seen: list[str] = []
        if chosen and (chosen.choices or chosen.elsewhere):
            seen, session.read_to = past.notes_seen(agent, moment.transcript, session.read_to)
        with sessions.lock:
            for path in seen:
                session.saw(path, just_now=False)
            decision = kind.compose(chosen) if chosen else decision
            if not (decision and decision.context and is_awaited()):  # what never arrived must not count as given
                decision = Decision()
            kind.conclude(decision, outcomes)
            if decision.named or decision.elsewhere or decision.is_recap:
                self._record(kind, decision, outcomes)
        return decision.remark if decision.context else None

    def _record(self, kind: MomentKind, decision: Decision, outcomes: Outcomes) -> None:
        moment, session, caller = kind.at.moment, kind.at.session, kind.at.caller
        session.given |= {each.entry.fingerprint for each in decision.quoted}
        session.pointed_to |= {each.entry.fingerprint for each in decision.pointers}
        session.pointed_to |= {decision.elsewhere.fingerprint} if decision.elsewhere else set()
        session.characters += (size := frame.size(decision.context))
        session.guesses += kind.is_a_call and not any(each.cue for each in decision.named)
        holders = [each for each in decision.named if decision.holds and commands.may_hold(each.entry, caller)]
        given = [
            Given(
                each.entry.id,
                each.confidence,
                each.why,
                each.cue,
                each in decision.pointers,
                each in holders,
                note_then(each.entry),
            )
            for each in decision.named
        ]
        where = (time.time(), moment.event, moment.session[:100], caller.project)
        recall = PastRecall(*where, given, bool(decision.elsewhere), size, moment.trigger, decision.holds)
        recall.subagent, recall.call, recall.is_recap = moment.subagent[:100], moment.call[:100], decision.is_recap
        if decision.holds:
            session.held(moment.command, moment.call, {each.entry.fingerprint for each in holders})
            recall.command, recall.turns_left = command_key(moment.command), TURNS_WATCHED
        outcomes.count(recall)
        self._sessions.recalls.append(recall)
        self._sessions.save()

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
from bridged.recall import past
from bridged.recall.authorship import shown
from bridged.recall.choice import Chosen
from bridged.recall.decision import Decision, joined, marked
from bridged.recall.moments import MomentKind, kind_of
from bridged.recall.occasion import Occasion
from bridged.recall.outcomes import TURNS_WATCHED, Outcomes
from bridged.recall.sessions import Given, PastRecall, Sessions, command_key, note_then
from bridged.rules.rule import is_the_users, line_of
from bridged.search.view import View
from bridged.text.quotes import in_quotes, size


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
        kind = kind_of(
            Occasion(moment, agent, view, self._archive(view), self._config().recall, session, turn, sessions.ever_told)
        )
        with sessions.lock:
            session.is_resumed |= moment.is_resumed
            session.calls += kind.is_a_call
            kind.follow(sessions, outcomes)
        instead = kind.instead()
        chosen = Chosen() if instead else marked(kind.at, kind.choose())
        besides, seen = kind.besides(chosen), list[str]()
        besides = [each for each in besides if not (instead and each.earlier)]
        if chosen.choices or chosen.elsewhere:
            seen, session.read_to = past.notes_seen(agent, moment.transcript, session.read_to)
        with sessions.lock:
            for path in seen:
                session.saw(path, just_now=False)
            decision = joined(kind.at, besides, instead or kind.compose(chosen))
            if (decision.context or decision.notice) and not is_awaited():  # what never arrived has not been given
                decision = Decision()
            decision = decision.then(_new_rules(kind.at, decision))
            kind.conclude(decision, outcomes)
            self._record(kind, decision, outcomes)
        return decision.remark if decision.context or decision.notice else None

    def _record(self, kind: MomentKind, decision: Decision, outcomes: Outcomes) -> None:
        moment, session, view = kind.at.moment, kind.at.session, kind.at.view
        session.told.update(decision.once)
        self._sessions.ever_told |= dict.fromkeys(decision.once_ever)
        for id in decision.late:
            view.standings.usage.add(time.time(), view.caller.project or "", {"late": 1}, id)
        if not (decision.named or decision.listed or decision.elsewhere or decision.is_of_the_past):
            return self._sessions.save() if decision.once_ever else None
        whole = (each for each in decision.listed if not (each.entry.path or each.item.text.endswith("…")))
        session.given |= {each.entry.fingerprint for each in (*decision.quoted, *whole)}
        session.pointed_to |= {each.entry.fingerprint for each in (*decision.pointers, *decision.listed)}
        session.pointed_to |= {decision.elsewhere.fingerprint} if decision.elsewhere else set()
        session.characters += size(decision.context)
        guessed = [not each.cue for each in decision.named] or [bool(decision.elsewhere)]
        session.guesses += kind.is_a_call and all(guessed)
        holders = [each for each in decision.named if decision.holds and is_the_users(each.entry, view)]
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
            for each in (*decision.listed, *decision.named)
        ]
        recall = PastRecall(
            time=time.time(),
            event=moment.event,
            session=moment.session[:100],
            project=view.caller.project,
            given=given,
            elsewhere=bool(decision.elsewhere),
            characters=size(decision.context),
            trigger=moment.trigger,
            held=decision.holds,
            subagent=moment.subagent[:100],
            call=moment.call[:100],
            is_recap=decision.is_recap,
            traps=[*decision.traps],
            nudge=decision.nudge,
            earlier=[*decision.earlier],
            agent=kind.at.agent.title,
        )
        if holders:
            session.held(moment.attempt, moment.call, {each.entry.fingerprint for each in holders})
            recall.turns_left = TURNS_WATCHED
        if decision.holds:
            recall.command = command_key(moment.attempt)
        outcomes.count(recall)
        self._sessions.recalls.append(recall)
        return self._sessions.save()


def _new_rules(occasion: Occasion, decision: Decision) -> Decision:
    """However a rule arrived, the user sees a line of it when it is first given in their presence."""
    given = {each.entry for each in (*decision.listed, *decision.named) if each.entry.cues}
    new = [] if occasion.moment.is_headless else [each for each in given if shown(each) not in occasion.ever_told]
    if not new:
        return Decision()
    with occasion.view.index.read() as snapshot:
        new = sorted((each for each in new if snapshot.catalog.by_id.get(each.id) is each), key=lambda each: each.id)
        lines = [f"bridged gave the agent a new rule, {each.id}: {in_quotes(line_of(snapshot, each))}" for each in new]
    return Decision(notice="\n".join(lines), once_ever=[*map(shown, new)])

"""What came of a pointer or a hold, as the conversation's later moments show it.

A pointer is followed when the conversation that got it reads the note. A held command is overridden when the agent
tries it, or another that the note warns against, and is let through. It counts as changed from the first other command
that the agent tries, until an override proves that wrong. A hold is watched for its own turn and the next, since the
agent may stop to ask.
"""

import os
from collections import Counter
from collections.abc import Callable, Sequence

from bridged.agents.moment import Moment
from bridged.cues.cues import NO_CUES
from bridged.index.catalog import Entry
from bridged.recall.sessions import Given, PastRecall, Session, Sessions, command_key
from bridged.search.view import View
from bridged.wire.records import Response

TURNS_WATCHED = 2
SAID = "said:"  # before the name of a count
_AT_START, _AT_FINISHING = "at: start", "at: finishing"


class Outcomes:
    def __init__(self, view: View, sessions: Sessions) -> None:
        self._view = view
        self._sessions = sessions
        self._usage = view.standings.usage

    def count(self, past: PastRecall) -> None:
        project, ways = past.project or "", ["pointed" if each.is_pointer else "quoted" for each in past.given]
        totals = {"recalls": 1, "characters": past.characters, "held": int(past.held), **Counter(ways)}
        self._usage.add(past.time, project, totals | _said(past))
        for trap in past.traps:
            self._usage.add(past.time, project, {"quoted": 1}, trap)
        for given, way in zip(past.given, ways, strict=True):
            holds = given.holds or (past.held and given.cue == _AT_FINISHING)
            self._usage.add(past.time, project, {way: 1, "held": int(holds)}, given.id)

    def read(self, moment: Moment, paths: Sequence[str], memory: Entry | None) -> None:
        """The agent has read these files, or this memory. Of two pointers to one note, the later is followed."""
        if not (paths or memory):
            return
        pointers = {
            given.id: (past, given)
            for past in self._sessions.recalls_of(moment)
            for given in past.given
            if given.is_pointer and not given.holds
        }
        files = set(map(os.path.realpath, filter(os.path.exists, paths)))  # which no impossible path does
        for past, given in pointers.values():
            if not given.outcome and (entry := self._view.current(given.id)):
                is_its_file = entry.path and files and os.path.realpath(entry.path) in files
                if is_its_file or (memory and memory.id == entry.id):
                    self._settle(past, given, entry, "followed")

    def tried(self, moment: Moment, session: Session, cue_of: Callable[[Entry], str | None], *, is_held: bool) -> None:
        """The agent is about to run a command, or to make an edit."""
        unread = session.hold.calls if session.marks_replies else {}  # it has not been shown why yet
        holds = [
            past
            for past in self._sessions.recalls_of(moment)
            if past.held and past.command not in unread and not (moment.call and past.call == moment.call[:100])
        ]
        for past in (past for past in holds if not (past.ran or is_held)):
            holders = filter(None, (self._view.current(given.id) for given in past.given if given.holds))
            if past.command == command_key(moment.attempt) or any(map(cue_of, holders)):
                past.ran = True
                self._sessions.save()
        for past in (past for past in holds if past.turns_left > 0):
            for given in past.given:
                if given.holds and given.outcome != "overridden":
                    entry = self._view.current(given.id)
                    cue = cue_of(entry) if entry else None
                    if cue or past.command == command_key(moment.attempt):
                        if not is_held:
                            self._settle(past, given, entry, "overridden", cue or "")
                    elif entry:
                        self._settle(past, given, entry, "changed")

    def turns_pass(self, moment: Moment, turns: int) -> None:
        for past in self._holds(moment):
            past.turns_left = max(past.turns_left - turns, 0)

    def first_reply_ends(self, moment: Moment, session: Session) -> None:
        """Only now is it known that the client marks replies: what looked like a change was written before the hold."""
        for past in (past for past in self._holds(moment) if past.command in session.hold.calls):
            for given in past.given:
                if given.outcome == "changed":
                    self._settle(past, given, self._view.current(given.id), None)

    def _holds(self, moment: Moment) -> list[PastRecall]:
        return [past for past in self._sessions.recalls_of(moment) if past.turns_left > 0]

    def _settle(
        self, past: PastRecall, given: Given, entry: Entry | None, outcome: Response | None, cue: str = ""
    ) -> None:
        """It is counted on the day of the recall, so that no period has more outcomes than occasions."""
        usage, id, project = self._usage, entry.id if entry else given.id, past.project or ""
        with self._sessions.lock:
            if (was := given.outcome) in (outcome, "overridden"):
                return
            whole_was, given.outcome = past.outcome, outcome
            usage.add(past.time, project, _moved(was, outcome), id)
            usage.add(past.time, project, _moved(whole_was, past.outcome) if given.holds else _moved(was, outcome))
            if outcome:
                usage.witness(past.time, past.session, id, outcome, cue, entry.cues if entry else NO_CUES)
            elif was:
                usage.retract(past.session, id, was)
            self._sessions.save()


def _said(past: PastRecall) -> dict[str, int]:
    cues = Counter(each.cue for each in past.given)
    kinds = {
        "briefing": bool(cues[_AT_START] or past.traps),
        "finishing": bool(cues[_AT_FINISHING]),
        "rule": cues[_AT_START] + cues[_AT_FINISHING],
        "trap": len(past.traps),
        "nudge": bool(past.nudge),
        "earlier": len(past.earlier),
        "held_edit": past.held and past.trigger == "edit",
        "held_finishing": past.held and not any(each.holds for each in past.given),
    }
    return {SAID + kind: int(times) for kind, times in kinds.items()}


def _moved(old: Response | None, new: Response | None) -> dict[str, int]:
    return {} if old == new else {name: amount for name, amount in ((old, -1), (new, 1)) if name}

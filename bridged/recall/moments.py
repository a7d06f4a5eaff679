"""Each kind of moment: what it tells of the conversation, which memories bear on it, and how they are handed over."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from bridged.agents.moment import Trigger
from bridged.cues.failures import error_details, hidden_error
from bridged.cues.operands import files_changed, files_read
from bridged.cues.programs import Command
from bridged.cues.shell import simple_commands
from bridged.index.catalog import Entry
from bridged.recall import briefing, earlier, files, holds, prompts
from bridged.recall.choice import Chosen, distinct
from bridged.recall.coaching import coach
from bridged.recall.decision import Decision, comes_in_a_list, handing_over
from bridged.recall.nudge import nudge
from bridged.recall.occasion import Occasion, Rejection
from bridged.recall.outcomes import Outcomes
from bridged.recall.recap import recap
from bridged.recall.sessions import Sessions, command_key, names_of
from bridged.text.excerpts import clipped
from bridged.text.quotes import in_quotes
from bridged.wire.errors import NotFound

_FILES_AT_A_CALL = 8
_CALLS_AT_ONCE = 50


@dataclass
class MomentKind:
    """This class itself is for a moment at which nothing is said. A trial neither follows nor concludes."""

    at: Occasion
    is_a_call = False  # of a tool, where less is said
    is_for_any_project = True  # if the settings allow another's memories

    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        """Keeps up with what the agent has done, and has been shown by other means."""

    def instead(self) -> Decision | None:
        """What is said in place of any memory."""
        return None

    def choose(self) -> Chosen:
        return Chosen()

    def besides(self, chosen: Chosen) -> list[Decision]:
        """What is said before the memories. A subagent that had no start is briefed at its first call."""
        return [briefing.briefing(self.at)] if self.is_a_call and self.at.moment.subagent else []

    def compose(self, chosen: Chosen) -> Decision:
        return handing_over(self.at, chosen, at_a_call=self.is_a_call)

    def conclude(self, decision: Decision, outcomes: Outcomes) -> None:
        """Once the decision has reached the agent. It is empty if nothing has."""

    def cue_of(self, entry: Entry) -> str | None:
        return None

    def exception_of(self, entry: Entry) -> str | None:
        """The cue without which another of its cues would match."""
        for key in ("avoid_commands", "avoid_code", "paths"):
            for cue in (cue for cue in getattr(entry.cues, key) if cue.startswith("!")):
                entry = _with_cues(entry, key, [each for each in getattr(entry.cues, key) if each != cue])
                if self.cue_of(entry):
                    return str(cue)
        return None

    def _unmatched(self, entry: Entry, key: str, otherwise: str) -> Rejection:
        if exception := self.exception_of(entry):
            return Rejection(entry, "cue", f"its exception {in_quotes(exception)} lets this through")
        if fault := next(entry.cues.faults_of(key), None):
            return Rejection(entry, "cue", f"no cue matches, and one does nothing. Its {fault}")
        if cues := entry.cues.written().get(key):
            return Rejection(entry, "cue", f"its {key} don't match: {clipped(', '.join(map(in_quotes, cues)), 200)}")
        return Rejection(entry, "cue", otherwise)

    def why_not(self, entry: Entry) -> Rejection:
        """For a memory that was within reach, and that was not even weighed."""
        if self.at.asked:
            return Rejection(entry, "unsure", "many others are nearer")
        return Rejection(entry, "vague", "the words say too little by themselves, and no `when` cue has them")


class Start(MomentKind):
    def besides(self, chosen: Chosen) -> list[Decision]:
        return [briefing.briefing(self.at), briefing.offer_to_reflect(self.at)]

    def cue_of(self, entry: Entry) -> str | None:
        return "at: start" if entry.cues.is_for("start") else None


class Prompt(MomentKind):
    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        outcomes.turns_pass(self.at.moment, 1)
        self.at.session.has_read_its_holds()

    def instead(self) -> Decision | None:
        return recap(self.at)

    def choose(self) -> Chosen:
        moment = self.at.moment
        is_wanted = (moment.text or moment.pasted) and (self.at.settings.subagents or not moment.subagent)
        return prompts.for_prompt(self.at, moment.text, moment.pasted) if is_wanted else Chosen()

    def besides(self, chosen: Chosen) -> list[Decision]:
        sure = [each for each in chosen.choices if each.is_sure]
        again = nudge(self.at, [each.entry for each in sure if not comes_in_a_list(self.at, each)])
        return [briefing.briefing(self.at), again, *([] if sure or again.late else [earlier.at_prompt(self.at)])]

    def cue_of(self, entry: Entry) -> str | None:
        return entry.cues.named_by(self.at.moment.text)


class Delegation(MomentKind):
    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        if self.at.settings.subagents:
            sessions.expect_subagent(self.at.moment.pairing, self.at.moment.text)


class SubagentStart(MomentKind):
    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        self.at.moment = replace(self.at.moment, text=sessions.task_of_subagent(self.at.moment.pairing))

    def choose(self) -> Chosen:
        return prompts.for_prompt(self.at, self.at.moment.text, "")

    def besides(self, chosen: Chosen) -> list[Decision]:
        return [briefing.briefing(self.at)]


class _BeforeCall(MomentKind):
    """It may be held."""

    def choose(self) -> Chosen:
        return Chosen(holds.against(self.at, self.cue_of))

    def compose(self, chosen: Chosen) -> Decision:
        return holds.warning(self.at, chosen.choices, self._offences)

    def conclude(self, decision: Decision, outcomes: Outcomes) -> None:
        session = self.at.session
        session.warned.update(*(names_of(each.entry) for each in decision.named))
        session.offences.update(*(self._offences(each.entry) for each in decision.against))
        outcomes.tried(self.at.moment, session, self.cue_of, is_held=decision.holds)

    def why_not(self, entry: Entry) -> Rejection:
        if self.at.settings.commands == "off":
            return Rejection(entry, "off", "recall.commands is off")
        what = self.at.moment.trigger
        key = "avoid_code" if what == "edit" else "avoid_commands"
        if self.cue_of(_with_cues(entry, "paths", [])):  # its code is there, but in another file
            key = "paths"
        return self._unmatched(
            entry, key, f"it has no {key} cue, and only a cue stops {'an' if what == 'edit' else 'a'} {what}"
        )

    def _offences(self, entry: Entry) -> set[bytes]:
        """A key for each part of the call that the rule warns against."""
        return {command_key(self.at.moment.attempt)}


class BeforeCommand(_BeforeCall):
    @cached_property
    def _commands(self) -> list[Command]:
        return simple_commands(self.at.moment.command)

    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        if call := self.at.moment.call:
            latest = [*self.at.session.folders.items()][-_CALLS_AT_ONCE:]
            self.at.session.folders = dict([*latest, (call[:100], self.at.moment.cwd)])

    def besides(self, chosen: Chosen) -> list[Decision]:
        line = self.at.moment.command
        if not (("git" in line or "gh" in line) and briefing.hands_in(self._commands)):
            return []
        has_edited = self.at.session.has_edited or _are_of_the_work(self.at, _located(self.at, files_changed(line)))
        return [briefing.before_handing_in(self.at)] if has_edited else []

    def cue_of(self, entry: Entry) -> str | None:
        cues = entry.cues
        return cues.forbids(self._commands, through_runners=not entry.names_a_runner) if cues.avoid_commands else None

    def _offences(self, entry: Entry) -> set[bytes]:
        """Wrappers and redirections don't make a command another."""
        return {command_key(" ".join(each.words)) for each in self._commands if entry.cues.forbids([each])}


class BeforeEdit(_BeforeCall):
    def cue_of(self, entry: Entry) -> str | None:
        """A rule's own note holds what it forbids, and nothing outside the project is the project's to forbid."""
        for path, added in self.at.moment.added if entry.cues.avoid_code else ():
            inside = path != entry.path and files.in_repository(path, self.at.caller)
            if (
                inside
                and (not entry.cues.paths or files.cue_for(entry, inside, self.at.caller))
                and (cue := entry.cues.forbids_code(added))
            ):
                return cue
        return None


class _AfterCall(MomentKind):
    is_a_call = True

    @cached_property
    def _has_edited(self) -> bool:
        return _are_of_the_work(self.at, self._changed())

    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        if self._has_edited:  # a subagent's edit is its parent's to commit
            self.at.session.has_edited = sessions.get(self.at.moment.session, "").has_edited = True

    def besides(self, chosen: Chosen) -> list[Decision]:
        return [*super().besides(chosen), *([briefing.finishing(self.at)] if self._has_edited else [])]

    def _changed(self) -> list[str]:
        return []


class Failure(_AfterCall):
    def choose(self) -> Chosen:
        moment, error = self.at.moment, self._error
        chosen = prompts.for_error(self.at, error, error_details(moment.text)) if error else Chosen()
        touched = _for_files(self.at, [*self._changed(), *_located(self.at, files_read(moment.command))])
        return replace(chosen, choices=distinct((*chosen.choices, *touched.choices)))

    def besides(self, chosen: Chosen) -> list[Decision]:
        is_open = self._error and not any(each.is_sure for each in chosen.choices)
        return [*super().besides(chosen), *([earlier.at_error(self.at, self._error)] if is_open else [])]

    @cached_property
    def _error(self) -> str:
        return self.at.moment.text

    def _changed(self) -> list[str]:
        return _located(self.at, files_changed(self.at.moment.command))


class AfterCommand(Failure):
    """A pipe, or the client, may have hidden that the command failed."""

    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        super().follow(sessions, outcomes)
        if ".md" in (line := self.at.moment.command):
            outcomes.read(self.at.moment, read := _located(self.at, files_read(line, wholly=True)), None)
            self.at.session.has_read(read)

    @cached_property
    def _error(self) -> str:
        moment = self.at.moment
        return hidden_error(moment.command, moment.text, has_status=not self.at.agent.works_through_shell)


class AtFile(_AfterCall):
    is_for_any_project = False

    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        super().follow(sessions, outcomes)
        moment = self.at.moment
        if not self._changed():
            outcomes.read(moment, [moment.path], None)  # a part of a note will do
        self.at.session.has_read([] if moment.is_partial else [moment.path])

    def instead(self) -> Decision | None:
        return coach(self.at)

    def choose(self) -> Chosen:
        return _for_files(self.at, [self.at.moment.path, *self.at.moment.other_paths])

    def cue_of(self, entry: Entry) -> str | None:
        path = files.in_repository(self.at.moment.path, self.at.caller)
        return files.cue_for(entry, path, self.at.caller) if path else None

    def why_not(self, entry: Entry) -> Rejection:
        return self._unmatched(entry, "paths", "it has no paths cue, and doesn't name this file plainly enough")

    def _changed(self) -> list[str]:
        moment = self.at.moment
        return [moment.path, *moment.other_paths] if moment.is_edited or moment.text else []


class AtMemory(MomentKind):
    is_a_call = True

    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        try:
            memory = self.at.view.entry(self.at.moment.memory)
        except NotFound:
            return
        if not self.at.moment.is_edited:
            outcomes.read(self.at.moment, [], memory)
        self.at.session.given.add(memory.fingerprint)


class Results(MomentKind):
    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        session = self.at.session
        if not session.marks_replies:
            outcomes.first_reply_ends(self.at.moment, session)
        session.marks_replies = True
        session.has_read_its_holds()


_KINDS: dict[Trigger, type[MomentKind]] = {
    "start": Start,
    "prompt": Prompt,
    "edit": BeforeEdit,
    "delegation": Delegation,
    "subagent": SubagentStart,
    "command": BeforeCommand,
    "failure": Failure,
    "output": AfterCommand,
    "file": AtFile,
    "memory": AtMemory,
    "results": Results,
}


def kind_of(occasion: Occasion) -> MomentKind:
    return _KINDS.get(occasion.moment.trigger, MomentKind)(occasion)


def _located(occasion: Occasion, paths: Sequence[str]) -> list[str]:
    """A command's paths are from where it started. After it, Claude Code gives the folder that its `cd` led to."""
    start = occasion.session.folders.get(occasion.moment.call[:100], occasion.moment.cwd)
    return [os.path.normpath(os.path.join(start, os.path.expanduser(path))) for path in paths]


def _are_of_the_work(occasion: Occasion, paths: Sequence[str]) -> bool:
    """Not a plan, a note or a scratch file that is kept elsewhere."""
    return any(files.in_repository(path, occasion.caller) for path in paths[:_FILES_AT_A_CALL])


def _for_files(occasion: Occasion, paths: Sequence[str]) -> Chosen:
    inside = filter(None, (files.in_repository(path, occasion.caller) for path in paths[:_FILES_AT_A_CALL]))
    return Chosen(distinct(choice for path in inside for choice in files.about(occasion, path)))


def _with_cues(entry: Entry, key: str, cues: Sequence[str]) -> Entry:
    return structs.replace(entry, cues=structs.replace(entry.cues, **{key: tuple(cues)}))

"""Each kind of moment: what it tells of the conversation, which memories bear on it, and how they are handed over."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bridged.agents.moment import Trigger
from bridged.cues.failures import error_details, hidden_error
from bridged.cues.operands import files_changed, files_read
from bridged.cues.shell import simple_commands
from bridged.index.catalog import Entry
from bridged.recall import commands, files, prompts
from bridged.recall.choice import Chosen, distinct
from bridged.recall.coaching import coach
from bridged.recall.decision import Decision, handing_over
from bridged.recall.occasion import Occasion, Rejection
from bridged.recall.outcomes import Outcomes
from bridged.recall.recap import recap
from bridged.recall.sessions import Sessions, names_of
from bridged.text.excerpts import clipped
from bridged.text.quotes import in_quotes
from bridged.wire.errors import NotFound

_FILES_AT_A_CALL = 8


@dataclass(frozen=True)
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

    def compose(self, chosen: Chosen) -> Decision:
        return handing_over(self.at, chosen, at_a_call=self.is_a_call)

    def conclude(self, decision: Decision, outcomes: Outcomes) -> None:
        """Once the decision has reached the agent. It is empty if nothing has."""

    def cue_of(self, entry: Entry) -> str | None:
        return None

    def why_not(self, entry: Entry) -> Rejection:
        """For a memory that was within reach, and that was not even weighed."""
        if self.at.asked:
            return Rejection(entry, "unsure", "many others are nearer")
        return Rejection(entry, "vague", "the words say too little by themselves, and no `when` cue has them")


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


class BeforeCommand(MomentKind):
    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        if call := self.at.moment.call:
            self.at.session.folders[call[:100]] = self.at.moment.cwd

    def choose(self) -> Chosen:
        return Chosen(commands.against(self.at, self.at.moment.command))

    def compose(self, chosen: Chosen) -> Decision:
        return commands.warning(self.at, chosen.choices)

    def conclude(self, decision: Decision, outcomes: Outcomes) -> None:
        moment, session = self.at.moment, self.at.session
        if decision.against:
            tried = simple_commands(moment.command)
            session.warned.update(*(names_of(each.entry) for each in decision.named))
            session.offences.update(*(commands.offences(each.entry, tried) for each in decision.against))
        outcomes.tried(moment, session, is_held=decision.holds)

    def cue_of(self, entry: Entry) -> str | None:
        return entry.cues.forbids(simple_commands(self.at.moment.command))

    def why_not(self, entry: Entry) -> Rejection:
        if self.at.settings.commands == "off":
            return Rejection(entry, "off", "recall.commands is off")
        return _unmatched(entry, "avoid_commands", "it has no avoid_commands cue, and only a cue stops a command")


class Failure(MomentKind):
    is_a_call = True

    def choose(self) -> Chosen:
        moment, error = self.at.moment, self._error()
        chosen = prompts.for_error(self.at, error, error_details(moment.text)) if error else Chosen()
        touched = _for_files(self.at, self._located([*files_changed(moment.command), *files_read(moment.command)]))
        return replace(chosen, choices=distinct((*chosen.choices, *touched.choices)))

    def _error(self) -> str:
        return self.at.moment.text

    def _located(self, paths: Sequence[str]) -> list[str]:
        """A command's paths are from where it started. After it, Claude Code gives the folder that its `cd` led to."""
        start = self.at.session.folders.get(self.at.moment.call[:100], self.at.moment.cwd)
        return [os.path.normpath(os.path.join(start, os.path.expanduser(path))) for path in paths]


class AfterCommand(Failure):
    """A pipe, or the client, may have hidden that the command failed."""

    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        if ".md" in (line := self.at.moment.command):
            outcomes.read(self.at.moment, read := self._located(files_read(line, wholly=True)), None)
            self.at.session.has_read(read)

    def _error(self) -> str:
        moment = self.at.moment
        return hidden_error(moment.command, moment.text, has_status=not self.at.agent.works_through_shell)


class AtFile(MomentKind):
    is_a_call = True
    is_for_any_project = False

    def follow(self, sessions: Sessions, outcomes: Outcomes) -> None:
        moment = self.at.moment
        if not (moment.is_edited or moment.text):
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
        return _unmatched(entry, "paths", "it has no paths cue, and doesn't name this file plainly enough")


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
    "prompt": Prompt,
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


def _for_files(occasion: Occasion, paths: Sequence[str]) -> Chosen:
    inside = filter(None, (files.in_repository(path, occasion.caller) for path in paths[:_FILES_AT_A_CALL]))
    return Chosen(distinct(choice for path in inside for choice in files.about(occasion, path)))


def _unmatched(entry: Entry, key: str, otherwise: str) -> Rejection:
    if cues := entry.cues.written().get(key):
        return Rejection(entry, "cue", f"its {key} don't match: {clipped(', '.join(map(in_quotes, cues)), 200)}")
    return Rejection(entry, "cue", otherwise)

"""From a moment to what bridged says at it, if anything."""

import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bridged.agents.agent import Agent
from bridged.agents.moment import Moment, Remark
from bridged.conversations.archive import Archive
from bridged.cues.failures import error_details, hidden_error
from bridged.cues.operands import files_changed, files_read
from bridged.cues.shell import simple_commands
from bridged.host.config import Config
from bridged.index.catalog import Entry
from bridged.index.document import digest
from bridged.projects.callers import Caller
from bridged.projects.pauses import Pauses
from bridged.recall import commands, files, frame, past, prompts
from bridged.recall.choice import MAX_MEMORIES, Choice, Chosen, Occasion, distinct, with_stale_paths
from bridged.recall.coaching import coaching, coaching_after_edit
from bridged.recall.disputes import with_rivals_named
from bridged.recall.outcomes import TURNS_WATCHED, Outcomes
from bridged.recall.recap import recap_of
from bridged.recall.sessions import Conversation, Given, PastRecall, Sessions, command_key, names_of, note_then
from bridged.search.library import Library
from bridged.text.excerpts import clipped
from bridged.text.prompts import asks_for_recap, names_an_earlier_conversation
from bridged.text.quotes import one_line
from bridged.wire.errors import NotFound

_HELD = (
    "bridged held this command, once, because a saved note warns against it. It has not run. "
    "Change it, or run it again as it is if the note does not apply.\n"
)
_TOLD = "A saved note warns against this command.\n"
_AGAIN = "This command too goes against a saved note that you were given. It was not held.\n"
_AT_A_CALL = ("output", "failure", "file")
_CHARACTERS_AT_A_CALL = 2400
_FILES_AT_A_CALL = 8


@dataclass(frozen=True)
class Said:
    context: str = ""
    quoted: Sequence[Choice] = ()
    pointers: Sequence[Choice] = ()
    elsewhere: Entry | None = None
    holds: bool = False
    is_recap: bool = False
    against: Sequence[Choice] = ()  # every note that warns against the command, even if it is not named again


class Handover:
    def __init__(
        self, library: Library, sessions: Sessions, archive: Archive, pauses: Pauses, config: Callable[[], Config]
    ) -> None:
        self._library = library
        self._archive = archive
        self._pauses = pauses
        self._sessions = sessions
        self._config = config
        self._outcomes = Outcomes(library, sessions)
        self._starts: deque[tuple[str, str]] = deque(maxlen=64)  # each recent command's call, and its folder

    def answer(self, agent: Agent, moment: Moment, caller: Caller, is_awaited: Callable[[], bool]) -> Remark | None:
        sessions = self._sessions
        if moment.has_forgotten:
            sessions.reset(moment.session, moment.subagent)
        screen = self._pauses.screen(caller.project, moment.launched_in)
        if self._pauses.is_paused(caller.project, moment.launched_in, moment.cwd):
            screen.notice()
            screen.save()
            return None
        conversation = sessions.get(moment.session, moment.subagent)
        conversation.is_resumed |= moment.is_resumed
        self._follow(agent, moment, caller, conversation)
        turn = partial(past.last_turn, agent, moment.transcript, screen.withholds)
        remark = self._remark(agent, moment, caller, conversation, turn, is_awaited)
        if moment.trigger == "command":
            self._outcomes.tried(moment, conversation, is_held=bool(remark and remark.holds))
        return remark

    def _remark(
        self,
        agent: Agent,
        moment: Moment,
        caller: Caller,
        conversation: Conversation,
        turn: Callable[[], past.Turn],
        is_awaited: Callable[[], bool],
    ) -> Remark | None:
        sessions = self._sessions
        if advice := self._coach(agent, moment, conversation):
            return Remark(advice)
        if recap := self.recap(moment, caller, turn, is_resumed=conversation.is_resumed):
            with sessions.lock:
                self._record(moment, caller, Said(recap, is_recap=True), conversation)
            return Remark(recap, "bridged recalled where the last conversation stopped")
        chosen = self.choose(agent, moment, caller, turn)
        if not (chosen.choices or chosen.elsewhere):
            return None
        seen, read_to = past.notes_seen(agent, moment.transcript, conversation.read_to)
        with sessions.lock:
            conversation.read_to = read_to
            for path in seen:
                conversation.saw(path, just_now=False)
            said = self.compose(moment, caller, chosen, conversation)
            if not (said.context and is_awaited()):  # what never arrived must not count as given
                return None
            self._record(moment, caller, said, conversation)
        titles = ", ".join(_named(choice.entry) for choice in said.quoted)
        if said.holds:
            notice = f"bridged held this command once: {titles} warns against `{one_line(said.quoted[0].cue)}`"
            return Remark(said.context, notice, holds=True)
        return Remark(said.context, titles and f"bridged recalled: {titles}")

    def latest_conversation(self, caller: Caller) -> Conversation | None:
        """A copy of the last that was given anything in the caller's project."""
        with self._sessions.lock:
            own = (each.session for each in reversed(self._sessions.recalls) if each.project == caller.project)
            return None if (session := next(own, None)) is None else deepcopy(self._sessions.get(session, ""))

    def occasion(self, agent: Agent, moment: Moment, caller: Caller) -> Occasion:
        is_loaded = caller.project and not moment.subagent
        loaded = agent.loaded(caller.project or "", moment.launched_in) if is_loaded else None
        return Occasion(caller, self._config().recall, loaded)

    def recap(self, moment: Moment, caller: Caller, turn: Callable[[], past.Turn], *, is_resumed: bool = False) -> str:
        is_asked = moment.trigger == "prompt" and not moment.subagent and asks_for_recap(moment.text)
        if not (is_asked and asks_for_recap(moment.text, is_first=not turn().answer)):
            return ""
        is_own_wanted = is_resumed or not names_an_earlier_conversation(moment.text)
        ending = self._archive.latest_ending(moment.session, caller, is_own_wanted=is_own_wanted)
        return recap_of(ending, self._config().recall.prompt_characters) if ending else ""

    def _follow(self, agent: Agent, moment: Moment, caller: Caller, conversation: Conversation) -> None:
        """Keeps up with what the agent has been shown by other means."""
        if moment.trigger == "delegation" and self._config().recall.subagents:
            self._sessions.expect_subagent(moment.pairing, moment.text)
        if moment.trigger == "command" and moment.call:
            self._starts.append((moment.call, moment.cwd))
        read = [moment.path] if moment.trigger == "file" and not moment.is_partial else []
        if moment.trigger == "output" and ".md" in moment.command:
            read = self._located(moment, files_read(moment.command, wholly=True))
        try:
            memory = self._library.entry(moment.memory, caller) if moment.memory else None
        except NotFound:
            memory = None
        if not (moment.is_edited or (moment.trigger == "file" and moment.text)):
            opened = [moment.path] if moment.trigger == "file" else read  # a part of a note will do
            self._outcomes.read(moment, opened, memory)
        self._outcomes.passes(moment, conversation)
        with self._sessions.lock:
            conversation.passes(moment.trigger)
            conversation.given.update([memory.fingerprint] if memory else [])
            for path in read:
                if path.lower().endswith(".md"):
                    conversation.saw(path, just_now=True)

    def _located(self, moment: Moment, paths: Sequence[str]) -> list[str]:
        """A command's paths are from where it started. After it, Claude Code gives the folder that its `cd` led to."""
        start = dict(self._starts.copy()).get(moment.call, moment.cwd)
        return [os.path.normpath(os.path.join(start, os.path.expanduser(path))) for path in paths]

    def _coach(self, agent: Agent, moment: Moment, conversation: Conversation) -> str:
        path = Path(moment.path)
        if moment.trigger != "file" or not (moment.text or moment.is_edited) or path.suffix != ".md":
            return ""
        projects = self._library.projects
        folders = (*projects.common_folders, *(root.path for root in projects.roots()))
        if not (agent.may_keep_notes_at(path) or any(map(path.is_relative_to, folders))):
            return ""
        advice = coaching_after_edit(path) if moment.is_edited else coaching(path.name, moment.text)
        with self._sessions.lock:
            if not advice or (key := digest(f"{path}\n{advice}")) in conversation.coached:
                return ""
            conversation.coached.add(key)
        return advice

    def choose(self, agent: Agent, moment: Moment, caller: Caller, turn: Callable[[], past.Turn]) -> Chosen:
        chosen = self._ask_chooser(agent, moment, caller, turn)
        if len(chosen.choices) < 2:
            return chosen
        with self._library.index.read() as snapshot:
            return replace(chosen, choices=with_rivals_named(snapshot, chosen.choices))

    def _ask_chooser(self, agent: Agent, moment: Moment, caller: Caller, turn: Callable[[], past.Turn]) -> Chosen:
        library, occasion = self._library, Occasion(caller, self._config().recall)
        with_index = partial(self.occasion, agent, moment, caller)  # it reads settings, so only where it is needed

        def for_files(*paths: str) -> Chosen:
            inside = filter(None, (files.in_repository(path, caller) for path in paths[:_FILES_AT_A_CALL]))
            return Chosen(distinct(choice for path in inside for choice in files.about(library, occasion, path)))

        match moment.trigger:
            case "prompt" if moment.subagent and not occasion.settings.subagents:
                return Chosen()
            case "prompt" if moment.text or moment.pasted:
                return prompts.for_prompt(library, with_index(), moment.text, moment.pasted, turn)
            case "subagent":
                return prompts.for_prompt(
                    library, occasion, self._sessions.task_of_subagent(moment.pairing), "", past.Turn
                )
            case "failure" | "output":
                line, error, chosen = moment.command, moment.text, Chosen()
                if moment.trigger == "output":
                    error = hidden_error(line, moment.text, has_status=not agent.works_through_shell)
                if error:
                    chosen = prompts.for_error(library, with_index(), error, error_details(moment.text))
                touched = for_files(*self._located(moment, [*files_changed(line), *files_read(line)]))
                return replace(chosen, choices=distinct((*chosen.choices, *touched.choices)))
            case "command":
                return Chosen(commands.against(library, occasion, moment.command))
            case "file":
                return for_files(moment.path, *moment.other_paths)
        return Chosen()

    def compose(self, moment: Moment, caller: Caller, chosen: Chosen, conversation: Conversation) -> Said:
        """What has been given is dropped after the choice, so that a repeated prompt can't dredge up the next best."""
        chosen = with_stale_paths(chosen, self._library)
        if moment.trigger == "command":
            return self._warn(moment, caller, chosen.choices, conversation)
        settings, elsewhere = self._config().recall, chosen.elsewhere
        budget = min(settings.prompt_characters, settings.conversation_characters - conversation.characters)
        fresh = [choice for choice in chosen.choices if not conversation.knows(choice.entry)]
        if moment.trigger in _AT_A_CALL:
            budget = min(budget, _CHARACTERS_AT_A_CALL)
            if not conversation.may_guess:
                fresh, elsewhere = [choice for choice in fresh if choice.cue], None
        if elsewhere and elsewhere.fingerprint in conversation.pointed_to:
            elsewhere = None
        sure = [choice for choice in chosen.choices if choice.is_sure][:MAX_MEMORIES]
        unsure = [each for each in fresh if each not in sure and each.entry.fingerprint not in conversation.pointed_to]
        quoted = [each for each in fresh if each in sure]
        return _framed(quoted, unsure if settings.pointers else [], elsewhere, budget, caller)

    def _warn(self, moment: Moment, caller: Caller, choices: Sequence[Choice], conversation: Conversation) -> Said:
        """A note warns even if it was given before, and whatever is left of the conversation's budget."""
        settings = self._config().recall
        holders = [each for each in choices if settings.commands == "hold" and commands.may_hold(each.entry, caller)]
        stopping = conversation.would_hold(moment.command, moment.call, [each.entry for each in holders])
        due = [
            each for each in choices if each.entry.fingerprint in stopping or not conversation.was_warned_by(each.entry)
        ]
        if not due:
            return _reminder(moment, caller, choices, conversation, settings.conversation_characters)
        lead = _HELD if stopping else _TOLD
        budget = max(settings.prompt_characters - len(lead), frame.ROOM_FOR_ONE)
        said = _framed(due[:MAX_MEMORIES], due[MAX_MEMORIES:], None, budget, caller)
        if not said.quoted:
            return Said()
        with_the_rest = [each for each in due if each not in said.quoted]  # or the retry would be held by those
        return replace(said, context=lead + said.context, pointers=with_the_rest, holds=bool(stopping), against=choices)

    def _record(self, moment: Moment, caller: Caller, said: Said, conversation: Conversation) -> None:
        quoted, pointed = ({each.entry.fingerprint for each in those} for those in (said.quoted, said.pointers))
        conversation.given |= quoted
        conversation.pointed_to |= pointed | ({said.elsewhere.fingerprint} if said.elsewhere else set())
        conversation.characters += (size := frame.size(said.context))
        conversation.guesses += moment.trigger in _AT_A_CALL and not any(
            each.cue for each in (*said.quoted, *said.pointers)
        )
        if moment.trigger == "command":
            conversation.warned.update(*(names_of(each.entry) for each in (*said.quoted, *said.pointers)))
            tried = simple_commands(moment.command)
            conversation.offences.update(*(commands.offences(each.entry, tried) for each in said.against))
        named = (*said.quoted, *said.pointers)
        holders = [each for each in named if said.holds and commands.may_hold(each.entry, caller)]
        given = [
            Given(
                each.entry.id,
                each.confidence,
                each.why,
                each.cue,
                each in said.pointers,
                each in holders,
                note_then(each.entry),
            )
            for each in named
        ]
        where = (time.time(), moment.event, moment.session[:100], caller.project)
        recall = PastRecall(
            *where, given, bool(said.elsewhere), size, moment.trigger, said.holds, is_recap=said.is_recap
        )
        recall.subagent, recall.call = moment.subagent[:100], moment.call[:100]
        if said.holds:
            conversation.held(moment.command, moment.call, {each.entry.fingerprint for each in holders})
            recall.command, recall.turns_left = command_key(moment.command), TURNS_WATCHED
        self._outcomes.count(recall)
        self._sessions.recalls.append(recall)
        self._sessions.save()


def _reminder(moment: Moment, caller: Caller, choices: Sequence[Choice], conversation: Conversation, most: int) -> Said:
    """For a command that is new, under notes that have already warned of another. A retry gets nothing."""
    tried = simple_commands(moment.command)
    new = [each for each in choices if commands.offences(each.entry, tried) - conversation.offences]
    said = _framed([], new[:1], None, most - conversation.characters - len(_AGAIN), caller)
    return replace(said, context=_AGAIN + said.context, against=choices) if said.pointers else Said()


def _framed(
    sure: Sequence[Choice], unsure: Sequence[Choice], elsewhere: Entry | None, budget: int, caller: Caller
) -> Said:
    items = [choice.item for choice in sure]
    pointers = [replace(each.item, is_foreign=each.entry.home not in (caller.project, None, "")) for each in unsure]
    framed = frame.frame(items, pointers, budget, elsewhere=elsewhere is not None)
    return Said(framed.text, sure[: framed.quoted], unsure[: framed.pointers], elsewhere)


def _named(entry: Entry) -> str:
    return one_line(clipped(entry.title, 48) + (f" (from {entry.author})" if entry.author else ""))

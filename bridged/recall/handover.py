"""From a moment to what bridged says at it, if anything."""

import time
from collections.abc import Callable

from bridged.agents.agent import Agent
from bridged.agents.moment import Moment, Remark
from bridged.config import Config
from bridged.index.catalog import Entry
from bridged.projects.callers import Caller
from bridged.recall import frame
from bridged.recall.choice import Choice, Chosen, Occasion, choose
from bridged.recall.library import Library
from bridged.recall.sessions import Conversation, Given, PastRecall, Sessions
from bridged.text.excerpts import clipped
from bridged.text.prompts import is_worth_a_look
from bridged.text.quotes import one_line


class Handover:
    def __init__(self, library: Library, sessions: Sessions, config: Callable[[], Config]) -> None:
        self._library = library
        self._sessions = sessions
        self._config = config

    def answer(self, agent: Agent, moment: Moment, caller: Caller, is_awaited: Callable[[], bool]) -> Remark | None:
        sessions = self._sessions
        if moment.has_forgotten:
            sessions.reset(moment.session, moment.subagent)
        if moment.trigger == "delegation" and self._config().recall.subagents:
            sessions.expect_subagent(moment.pairing, moment.text)
        chosen = self._choose(agent, moment, caller)
        if not (chosen.choices or chosen.elsewhere):
            return None
        with sessions.lock:
            conversation = sessions.get(moment.session, moment.subagent)
            context, given, pointed = self._compose(chosen, conversation)
            if not (context and is_awaited()):  # what never arrived must not count as given
                return None
            conversation.given.update(choice.item.entry.fingerprint for choice in given)
            conversation.pointed_to.update([pointed.fingerprint] if pointed else [])
            conversation.characters += frame.size(context)
            record = [Given(choice.item.entry.id, choice.confidence, choice.why) for choice in given]
            past = (moment.event, moment.session[:100], caller.project, record, bool(pointed), frame.size(context))
            sessions.recalls.append(PastRecall(time.time(), *past))
        titles = ", ".join(_named(choice.item.entry) for choice in given)
        return Remark(context, titles and f"bridged recalled: {titles}")

    def preview(self, agent: Agent, moment: Moment, caller: Caller) -> tuple[str, list[Choice]]:
        """What it would get at the start of a conversation. Nothing is recorded."""
        return self._compose(self._choose(agent, moment, caller), Conversation())[:2]

    def _choose(self, agent: Agent, moment: Moment, caller: Caller) -> Chosen:
        text = self._sessions.task_of_subagent(moment.pairing) if moment.trigger == "subagent" else moment.text
        text = text.encode(errors="replace").decode()
        if moment.trigger not in ("prompt", "failure", "subagent") or not is_worth_a_look(text):
            return Chosen()
        loaded = agent.loaded(caller.project, moment.launched_in) if caller.project and not moment.subagent else None
        return choose(self._library, Occasion(text, caller, loaded, moment.trigger == "failure"), self._config().recall)

    def _compose(self, chosen: Chosen, conversation: Conversation) -> tuple[str, list[Choice], Entry | None]:
        """What has been given is dropped after the choice, so that a repeated prompt can't dredge up the next best."""
        settings, elsewhere = self._config().recall, chosen.elsewhere
        fresh = [choice for choice in chosen.choices if choice.item.entry.fingerprint not in conversation.given]
        if elsewhere and elsewhere.fingerprint in conversation.pointed_to:
            elsewhere = None
        budget = min(settings.prompt_characters, settings.conversation_characters - conversation.characters)
        context, count = frame.frame([choice.item for choice in fresh], budget, elsewhere=elsewhere is not None)
        return context, fresh[:count], elsewhere


def _named(entry: Entry) -> str:
    return one_line(clipped(entry.title, 48) + (f" (from {entry.author})" if entry.author else ""))

"""A moment that is only tried. Nothing is recorded."""

from collections.abc import Iterator

from bridged.agents.agent import Agent
from bridged.agents.moment import Moment
from bridged.projects.callers import Caller
from bridged.recall import prompts
from bridged.recall.choice import MAX_MEMORIES, Choice, Chosen, Occasion
from bridged.recall.handover import Handover, Said
from bridged.recall.misses import Miss, misses, too_unsure
from bridged.recall.past import Turn
from bridged.recall.sessions import Conversation
from bridged.search.library import Library

_LATEST = "a new conversation gets it, but this project's latest"


def try_moment(
    handover: Handover, library: Library, agent: Agent, moment: Moment, caller: Caller, turn: Turn
) -> tuple[Said, list[Miss]]:
    """What a conversation that has been given nothing would get, and what stopped the nearest of the rest."""
    if recap := handover.recap(moment, caller, lambda: turn):
        return Said(recap), []
    chosen, occasion = handover.choose(agent, moment, caller, lambda: turn), handover.occasion(agent, moment, caller)
    said = handover.compose(moment, caller, chosen, Conversation())
    stopped = list(_held_back(library, occasion, chosen, said))
    if latest := handover.latest_conversation(caller):
        again = handover.compose(moment, caller, chosen, latest)
        repeated = (*again.quoted, *again.pointers)
        stopped[:0] = [_not_again(each, latest) for each in (*said.quoted, *said.pointers) if each not in repeated]
    stopped += misses(library, occasion, moment, chosen)
    return said, list({miss.entry: miss for miss in reversed(stopped)}.values())[::-1]


def _held_back(library: Library, occasion: Occasion, chosen: Chosen, said: Said) -> Iterator[Miss]:
    """Those that were chosen, and not quoted."""
    weighed = prompts.weighed(library, occasion, chosen.asked)
    for at, choice in enumerate(chosen.choices):
        entry = choice.entry
        if choice in said.quoted:
            continue
        if not choice.is_sure and (its := weighed.get(entry.id)):
            yield too_unsure(entry, choice.confidence, its.bars.quote, "a quote")
        elif not choice.is_sure:
            yield Miss(entry, "unsure", "it doesn't name this file plainly enough to be quoted, and has no paths cue")
        elif at >= MAX_MEMORIES:
            yield Miss(entry, "crowded", f"others came before it, and {MAX_MEMORIES} are quoted at most")
        else:
            room = occasion.settings.prompt_characters
            yield Miss(entry, "budget", f"there is no room for it in recall.prompt_characters, which is {room:,}")


def _not_again(choice: Choice, latest: Conversation) -> Miss:
    entry = choice.entry
    if latest.knows(entry) or latest.was_warned_by(entry) or entry.fingerprint in latest.pointed_to:
        return Miss(entry, "given", f"{_LATEST} has already been given it")
    return Miss(entry, "budget", f"{_LATEST} has used up its recall.conversation_characters, or its remarks at calls")

"""The rules that a call goes against. It takes a cue: likeness can't tell breaking a rule from keeping it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bridged.feedback.weights import outcomes_as_why
from bridged.index.catalog import Entry
from bridged.recall.choice import MAX_MEMORIES, Choice, distinct, item_about
from bridged.recall.decision import Decision, crowded, framed, titles
from bridged.recall.frame import NOTES, ROOM_FOR_ONE, WISHES
from bridged.recall.occasion import Occasion, Rejection
from bridged.rules.rule import is_the_users
from bridged.text.quotes import one_line

_HELD = {
    "command": "bridged held this command, once, because a saved note warns against it. It has not run. "
    "Change it, or run it again as it is if the note does not apply.\n",
    "edit": "bridged held this edit, once, because a saved note warns against what it adds. It has not been made. "
    "Change it, or make it again as it is if the note does not apply.\n",
}
_TOLD = "A saved note warns against this {}.\n"
_AGAIN = "This {} too goes against a saved note that you were given. It was not held.\n"


def warning(occasion: Occasion, choices: Sequence[Choice], offences: Callable[[Entry], set[bytes]]) -> Decision:
    """A note warns even if it was given before, and whatever is left of the conversation's budget."""
    moment, settings, session = occasion.moment, occasion.settings, occasion.session
    holders = [
        each.entry for each in choices if settings.commands == "hold" and is_the_users(each.entry, occasion.view)
    ]
    stopping = session.would_hold(moment.attempt, moment.call, holders)
    due = [each for each in choices if each.entry.fingerprint in stopping or not session.was_warned_by(each.entry)]
    rejections = [Rejection(each.entry, "given", "has already been given it") for each in choices if each not in due]
    if not due:
        return replace(_reminder(occasion, choices, offences), rejections=rejections)
    lead = _HELD[moment.trigger] if stopping else _TOLD.format(moment.trigger)
    budget = max(settings.prompt_characters - len(lead), ROOM_FOR_ONE)
    are_wishes = all(is_the_users(each.entry, occasion.view) for each in due)
    said = framed(occasion, due[:MAX_MEMORIES], due[MAX_MEMORIES:], None, budget, WISHES if are_wishes else NOTES)
    if not said.quoted:
        return Decision()
    rest = [each for each in due if each not in said.quoted]  # they count as named, or the retry would be held by them
    held = (
        f"bridged held this {moment.trigger} once: {titles(said.quoted)} warns against `{one_line(said.quoted[0].cue)}`"
    )
    rejections += [crowded(each.entry) for each in rest]
    notice, context = held if stopping else said.notice, lead + said.context
    return Decision(context, notice, said.quoted, rest, holds=bool(stopping), against=choices, rejections=rejections)


def _reminder(occasion: Occasion, choices: Sequence[Choice], offences: Callable[[Entry], set[bytes]]) -> Decision:
    """For a call that is new, under notes that have already warned of another. A retry gets nothing."""
    session, lead = occasion.session, _AGAIN.format(occasion.moment.trigger)
    new = [each for each in choices if offences(each.entry) - session.offences]
    said = framed(
        occasion, [], new[:1], None, occasion.settings.conversation_characters - session.characters - len(lead)
    )
    return replace(said, context=lead + said.context, against=choices) if said.pointers else Decision()


def against(occasion: Occasion, cue_of: Callable[[Entry], str | None]) -> list[Choice]:
    view = occasion.view
    with view.index.read() as snapshot:
        if occasion.settings.commands == "off" or not snapshot.catalog.is_cued.any():
            return []
        matching = [
            (entry, cue) for entry in occasion.cued(snapshot, occasion.reach(snapshot)) if (cue := cue_of(entry))
        ]
        matching.sort(key=lambda pair: not is_the_users(pair[0], view))
        return distinct(
            Choice(
                item_about(snapshot, entry, cue.lower().replace("*", " ").split()),
                1,
                True,
                outcomes_as_why(entry, view.standings),
                cue,
            )
            for entry, cue in matching
        )

"""The notes that warn against a command. It takes a cue: similarity can't tell breaking a rule from keeping it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from bridged.cues.programs import Command
from bridged.cues.shell import simple_commands
from bridged.feedback.weights import outcomes_as_why
from bridged.host.repositories import checkout_of
from bridged.index.catalog import Entry
from bridged.index.document import digest
from bridged.projects.callers import Caller
from bridged.recall.choice import MAX_MEMORIES, Choice, distinct, item_about
from bridged.recall.decision import Decision, crowded, framed, titles
from bridged.recall.frame import ROOM_FOR_ONE
from bridged.recall.occasion import Occasion, Rejection
from bridged.text.quotes import one_line

_HELD = (
    "bridged held this command, once, because a saved note warns against it. It has not run. "
    "Change it, or run it again as it is if the note does not apply.\n"
)
_TOLD = "A saved note warns against this command.\n"
_AGAIN = "This command too goes against a saved note that you were given. It was not held.\n"


def warning(occasion: Occasion, choices: Sequence[Choice]) -> Decision:
    """A note warns even if it was given before, and whatever is left of the conversation's budget."""
    moment, settings, session = occasion.moment, occasion.settings, occasion.session
    holders = [each.entry for each in choices if settings.commands == "hold" and may_hold(each.entry, occasion.caller)]
    stopping = session.would_hold(moment.command, moment.call, holders)
    due = [each for each in choices if each.entry.fingerprint in stopping or not session.was_warned_by(each.entry)]
    rejections = [Rejection(each.entry, "given", "has already been given it") for each in choices if each not in due]
    if not due:
        return replace(_reminder(occasion, choices), rejections=rejections)
    lead = _HELD if stopping else _TOLD
    budget = max(settings.prompt_characters - len(lead), ROOM_FOR_ONE)
    said = framed(occasion, due[:MAX_MEMORIES], due[MAX_MEMORIES:], None, budget)
    if not said.quoted:
        return Decision()
    rest = [each for each in due if each not in said.quoted]  # they count as named, or the retry would be held by them
    held = f"bridged held this command once: {titles(said.quoted)} warns against `{one_line(said.quoted[0].cue)}`"
    rejections += [crowded(each.entry) for each in rest]
    notice, context = held if stopping else said.notice, lead + said.context
    return Decision(context, notice, said.quoted, rest, holds=bool(stopping), against=choices, rejections=rejections)


def _reminder(occasion: Occasion, choices: Sequence[Choice]) -> Decision:
    """For a command that is new, under notes that have already warned of another. A retry gets nothing."""
    tried, session = simple_commands(occasion.moment.command), occasion.session
    new = [each for each in choices if offences(each.entry, tried) - session.offences]
    room = occasion.settings.conversation_characters - session.characters - len(_AGAIN)
    said = framed(occasion, [], new[:1], None, room)
    return replace(said, context=_AGAIN + said.context, against=choices) if said.pointers else Decision()


def against(occasion: Occasion, line: str) -> list[Choice]:
    with occasion.view.index.read() as snapshot:
        if occasion.settings.commands == "off" or not snapshot.catalog.is_cued.any():
            return []
        entries = occasion.cued(snapshot, occasion.reach(snapshot))
        commands = simple_commands(line) if any(entry.cues.avoid_commands for entry in entries) else []
        matching = [(entry, cue) for entry in entries if (cue := entry.cues.forbids(commands))]
        matching.sort(key=lambda pair: not may_hold(pair[0], occasion.caller))
        return distinct(
            Choice(
                item_about(snapshot, entry, cue.lower().replace("*", " ").split()),
                1,
                True,
                outcomes_as_why(entry, occasion.view.standings),
                cue,
            )
            for entry, cue in matching
        )


def offences(entry: Entry, commands: Iterable[Command]) -> set[bytes]:
    """A key for each command that the note warns against. Wrappers and redirections don't make it another."""
    return {digest(" ".join(command.words)) for command in commands if entry.cues.forbids([command])}


def may_hold(entry: Entry, caller: Caller) -> bool:
    """Not what a teammate shared, nor what came with a repository: whoever wrote that must not stop the user's work."""
    if not entry.path or entry.source == "brain":
        return entry.source != "brain"
    projects, path = caller.projects, Path(os.path.realpath(entry.path))
    if any(root.confined and Path(entry.path).is_relative_to(root.path) for root in projects.roots()):
        return False
    checkouts = {caller.root, caller.cwd and checkout_of(caller.cwd), *projects.paths().get(entry.home or "", ())}
    own_folder = Path(os.path.realpath(projects.claude))  # a project that holds it is the user's home
    return not any(path.is_relative_to(top) and not own_folder.is_relative_to(top) for top in filter(None, checkouts))

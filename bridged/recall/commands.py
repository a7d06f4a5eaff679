"""The notes that warn against a command. It takes a cue: similarity can't tell breaking a rule from keeping it."""

import os
from collections.abc import Iterable
from pathlib import Path

from bridged.cues.programs import Command
from bridged.cues.shell import simple_commands
from bridged.feedback.weights import outcomes_as_why
from bridged.host.repositories import checkout_of
from bridged.index.catalog import Entry
from bridged.index.document import digest
from bridged.projects.callers import Caller
from bridged.recall.choice import Choice, Occasion, cued, distinct, item_about, reach
from bridged.search.library import Library


def against(library: Library, occasion: Occasion, line: str) -> list[Choice]:
    with library.index.read() as snapshot:
        if occasion.settings.commands == "off" or not snapshot.catalog.is_cued.any():
            return []
        entries = cued(snapshot, reach(library, snapshot, occasion), occasion.settings)
        commands = simple_commands(line) if any(entry.cues.avoid_commands for entry in entries) else []
        matching = [(entry, cue) for entry in entries if (cue := entry.cues.forbids(commands))]
        matching.sort(key=lambda pair: not may_hold(pair[0], occasion.caller))
        return distinct(
            Choice(
                item_about(snapshot, entry, cue.lower().replace("*", " ").split()),
                1,
                True,
                outcomes_as_why(entry, library.standings),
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

"""The fixes that were learned for an error. They are guesses, so it takes the same error, and not a similar one."""

from collections.abc import Collection, Sequence

from bridged.index.catalog import newest_first
from bridged.index.snapshot import Snapshot
from bridged.recall.choice import Choice, Occasion, cued, item_about, reach
from bridged.recall.feedback import outcomes_as_why
from bridged.recall.library import Library
from bridged.text.error_signs import sign_of
from bridged.text.failures import plain_lines
from bridged.text.redact import Personal, redact
from bridged.text.shell import simple_commands
from bridged.text.stored import learned_commands, learned_error

_MAX_FIXES = 2
_END_CHARACTERS = 8000  # of each end of an output


def fixes_for(library: Library, occasion: Occasion, output: str, personal: Collection[Personal]) -> list[Choice]:
    """The one that has proved itself most often comes first."""
    with library.index.read() as snapshot:
        catalog = snapshot.catalog
        if not catalog.is_learned.any():
            return []
        if not (entries := catalog.entries(reach(library, snapshot, occasion, learned=True).own)):
            return []
        if len(output) > 2 * _END_CHARACTERS:
            output = f"{output[:_END_CHARACTERS]}\n{output[-_END_CHARACTERS:]}"
        masked = redact("\n".join(plain_lines(output.encode(errors="replace").decode())), personal)[0]
        signs = set(map(sign_of, masked.split("\n"))) - {""}
        found = [entry for entry in entries if sign_of(learned_error(entry.description)) in signs]
        found.sort(key=lambda entry: (-library.standings.tally(entry.id).validations, newest_first(entry)))
        items = [item_about(snapshot, entry, ()) for entry in found]
        return [
            Choice(item, 1, True, {"same_error": 1} | outcomes_as_why(item.entry, library.standings))
            for item in items
            if not is_forbidden(library, snapshot, occasion, learned_commands(item.text))
        ][:_MAX_FIXES]


def is_forbidden(library: Library, snapshot: Snapshot, occasion: Occasion, lines: Sequence[str]) -> bool:
    """By the cue of a memory that applies in the project. A line that can't be read can't be cleared."""
    if None in (parsed := list(map(simple_commands, lines))):
        return True
    commands = [command for each in parsed for command in each or ()]
    entries = cued(snapshot, reach(library, snapshot, occasion), occasion.settings)
    return any(entry.cues.forbids(commands) for entry in entries)

"""reflect."""

import click
from click.core import ParameterSource

from bridged.cli.command import KEEP, ask, command
from bridged.cli.output import count, plain, say, tell
from bridged.rules.operations import REFLECT, REVIEWED
from bridged.wire.protocol import Message

SECTION = KEEP


def _show(result: Message) -> None:
    if "reviewed" in result:
        return say(f"Marked {count(result['reviewed'], 'prompt')} as reviewed; {result['remaining']:,} to go.")
    if prompts := result["prompts"]:
        say(plain(result["context"]))
        say(f"\nThat is {count(len(prompts), 'prompt')}, with {result['remaining']:,} more to review. To mark these:")
        say(f"bridgectl reflect --reviewed {' '.join(prompt['id'] for prompt in prompts)}")
    elif not result["notices"]:
        say("This project has no prompts to review.")
    for notice in result["notices"]:
        tell(notice)
    return None


@command(
    REFLECT,
    _show,
    "reflect",
    "reflect --since 7d --characters 8000",
    "reflect --reviewed r3f9a0c41be r77d2e05a19",
    grouped=False,
)
@click.option("--reviewed", is_flag=True, help="Mark the prompts with these ids as reviewed, and list none.")
@click.argument("ids", nargs=-1, metavar="[ID]...")
def reflect(characters: int, since: str | None, again: bool, reviewed: bool, ids: tuple[str, ...]) -> Message:
    """They are the recent ones that have not been reviewed, the likeliest first, each with what it answered. Listing
    them marks none. In Claude Code, /bridged-reflect has the agent go through them and propose notes.
    """
    if reviewed != bool(ids):
        raise click.UsageError("to mark prompts, give both --reviewed and their ids; `bridgectl reflect` shows ids")
    sized = click.get_current_context().get_parameter_source("characters") is not ParameterSource.DEFAULT
    if reviewed and (sized or since or again):
        raise click.UsageError("--reviewed lists nothing, so it takes no --characters, --since or --again")
    return ask(REVIEWED, ids=list(ids)) if reviewed else ask(REFLECT, characters=characters, since=since, again=again)

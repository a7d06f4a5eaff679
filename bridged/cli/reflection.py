"""reflect."""

import click

from bridged.cli.command import ask, command
from bridged.cli.output import count, plain, say, tell
from bridged.wire.protocol import Message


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
    "reflect", _show, "reflect", "reflect --since 7d --characters 8000", "reflect --reviewed r3f9a0c41be r77d2e05a19"
)
@click.option("--characters", type=click.IntRange(4000, 1_000_000), help="The most text to quote.  [default: 16000]")
@click.option("--since", metavar="WHEN", help="Only prompts since a date, or an age such as 7d.")
@click.option("--again", is_flag=True, help="Include the prompts that have been reviewed.")
@click.option("--reviewed", is_flag=True, help="Mark the prompts with these ids as reviewed, and list none.")
@click.argument("ids", nargs=-1, metavar="[ID]...")
def reflect(characters: int | None, since: str | None, again: bool, reviewed: bool, ids: tuple[str, ...]) -> Message:
    """List this project's prompts that may hold a lasting rule.

    They are the recent ones that have not been reviewed, the likeliest first, each with what it answered. Listing them
    marks none. In Claude Code, /bridged-reflect has the agent go through them and propose notes.
    """
    if reviewed != bool(ids):
        raise click.UsageError("to mark prompts, give both --reviewed and their ids; `bridgectl reflect` shows ids")
    if reviewed and (characters or since or again):
        raise click.UsageError("--reviewed lists nothing, so it takes no --characters, --since or --again")
    return (
        ask("reviewed", ids=list(ids)) if reviewed else ask("reflect", characters=characters, since=since, again=again)
    )

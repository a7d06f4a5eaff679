"""feedback, mute, unmute and scope."""

from typing import Any

import click

from bridged.cli.command import all_groups, ask, command, operation
from bridged.cli.output import paint, say
from bridged.wire.protocol import Message


def _show_tally(result: Message) -> None:
    say(f"{paint(result['title'], bold=True)}: {result['helpful']} helpful, {result['unhelpful']} unhelpful.")


@command("feedback", _show_tally, "feedback n3f9a1c27b04e --helpful")
@click.argument("id")
@click.option("--helpful", is_flag=True, help="Rank it a little higher among close matches.")
@click.option("--unhelpful", is_flag=True, help="Rank it lower, and recall it less readily.")
@click.option("--clear", is_flag=True, help="Take back all of its votes.")
@all_groups
def feedback(helpful: bool, unhelpful: bool, clear: bool, **chosen: Any) -> Message:
    """Say whether a memory helped."""
    if helpful + unhelpful + clear != 1:
        raise click.UsageError("Give either --helpful or --unhelpful, or --clear.")
    return ask("feedback", **({"clear": True} if clear else {"helpful": helpful}), **chosen)


def _show_marked(result: Message) -> None:
    where = "every project of its group" if result["scope"] == "all" else "its own project"
    fate = "muted: it is never recalled, and search still finds it" if result["muted"] else f"recalled in {where}"
    say(f"{paint(result['title'], bold=True)} is {fate}.")


@operation("mute", "mute n3f9a1c27b04e")
@click.argument("id")
def mute(result: Message) -> None:
    """Never recall a memory for a prompt; search still finds it."""
    _show_marked(result)


@operation("unmute", "unmute n3f9a1c27b04e")
@click.argument("id")
def unmute(result: Message) -> None:
    """Let a muted memory be recalled again."""
    _show_marked(result)


@operation("scope", "scope n3f9a1c27b04e all")
@click.argument("id")
@click.argument("scope", type=click.Choice(["all", "project"]))
def scope(result: Message) -> None:
    """Recall a memory in every project of its group, or only its own."""
    _show_marked(result)

"""feedback, mute, unmute and scope."""

from typing import Any

import click

from bridged.cli.command import STEER, ask, command, operation
from bridged.cli.output import paint, say
from bridged.feedback.operations import FEEDBACK, MUTE, SCOPE, UNMUTE
from bridged.wire.protocol import Message

SECTION = STEER


def _show_tally(result: Message) -> None:
    say(f"{paint(result['title'], bold=True)}: {result['helpful']} helpful, {result['unhelpful']} unhelpful.")


@command(FEEDBACK, _show_tally, "feedback n3f9a1c27b04e --helpful")
@click.option("--helpful", is_flag=True, help="Rank it a little higher among close matches.")
@click.option("--unhelpful", is_flag=True, help="Rank it lower, and recall it less readily.")
def feedback(helpful: bool, unhelpful: bool, clear: bool, **chosen: Any) -> Message:
    if helpful + unhelpful + clear != 1:
        raise click.UsageError("Give either --helpful or --unhelpful, or --clear.")
    return ask(FEEDBACK, **({"clear": True} if clear else {"helpful": helpful}), **chosen)


def _show_marked(result: Message) -> None:
    where = "every project of its group" if result["scope"] == "all" else "its own project"
    fate = "muted: it is never recalled, and search still finds it" if result["muted"] else f"recalled in {where}"
    say(f"{paint(result['title'], bold=True)} is {fate}.")


@operation(MUTE, "mute n3f9a1c27b04e")
def mute(result: Message) -> None:
    """Its copies, and any skill made from it, are muted too. `list --muted` lists them all."""
    _show_marked(result)


@operation(UNMUTE, "unmute n3f9a1c27b04e")
def unmute(result: Message) -> None:
    _show_marked(result)


@operation(SCOPE, "scope n3f9a1c27b04e all")
def scope(result: Message) -> None:
    _show_marked(result)

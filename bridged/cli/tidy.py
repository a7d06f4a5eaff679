"""tidy."""

import os

import click

from bridged.cli.command import (
    KEEP,
    ask,
    command,
)
from bridged.cli.output import count, dim, paint, plain, say, short_path, tell
from bridged.upkeep.operations import SETTLE, TIDY
from bridged.wire.protocol import Message

SECTION = KEEP

_GROUPS = 3
_ITEMS_PER_GROUP = 2  # so that one option makes every list longer
_LISTS = {
    "stale": "Stale",
    "finished": "Finished",
    "repeated": "Repeated",
    "unhelpful": "Recalled and unhelpful",
    "overridden": "Cues that are overridden",
}


def _show_chore(heading: str, chore: Message, muted: list[str]) -> None:
    marks = ["  " + paint("muted", "yellow") if id in muted else "" for id in chore["ids"]]
    say(f"{heading}{plain(chore['reason'])}")
    if not chore["paths"]:
        say(f"    the stored memory {plain(chore['ids'][0])}: {plain(chore['titles'][0])}{marks[0]}")
    elif len(chore["paths"]) == 1:
        say(f"    {short_path(chore['paths'][0])}{marks[0]}")
    else:
        folder = os.path.commonpath([os.path.dirname(path) for path in chore["paths"]])
        say(f"    {dim('in')} {short_path(folder)}")
        for path, mark in zip(chore["paths"], marks, strict=True):
            say(f"      {plain(os.path.relpath(path, folder))}{mark}")
    for path in chore["beside"]:
        say(f"    {dim('beside')} {short_path(path)}")
    say(f"    {dim('key')} {chore['key']}")


def _show(result: Message) -> None:
    if "groups" not in result:
        if not result["notes"]:
            return say("Nothing was left to settle: it has been mended or deleted, or is in another group.")
        return say(f"Settled {count(result['settled'], 'key')}, with {count(result['notes'], 'note')}.")
    limit = click.get_current_context().params["limit"] or _GROUPS
    for name, title in {"groups": "Groups to read together", **_LISTS}.items():
        if chores := result[name]:
            shown = chores[: limit if name == "groups" else limit * _ITEMS_PER_GROUP]
            say(paint(f"{title} ({f'{len(shown)} of ' * (len(shown) < len(chores))}{len(chores):,})", bold=True))
            for number, chore in enumerate(shown, 1):
                _show_chore(f"{number:>2}. ", chore, result["muted"])
            say()
    among = count(result["notes"], "note") + (f", with {result['settled']:,} settled" if result["settled"] else "")
    if any(result[name] for name in ("groups", *_LISTS)):
        say(f"Among {among}. Nothing was changed. In Claude Code, /bridged-tidy has the agent go through these.")
        say("`bridgectl tidy --settle KEY...` puts away what has been dealt with, and -n shows more.")
    else:
        say(f"Nothing to tidy among {among}." if result["notes"] else "There are no notes to tidy.")
    for notice in result["notices"]:
        tell(notice)
    return None


@command(TIDY, _show, "tidy", "tidy --project ~/code/shop -n 10", "tidy --settle KEY KEY")
@click.option("-p", "--project", metavar="PROJECT")
@click.option("-n", "--limit", type=click.IntRange(1), help=f"Groups to show; --json has all.  [default: {_GROUPS}]")
@click.option("--settle", is_flag=True, help="Put away what has these keys, until one of its notes changes.")
@click.argument("keys", nargs=-1, metavar="[KEY]...")
def tidy(project: str | None, limit: int | None, settle: bool, all_groups: bool, keys: tuple[str, ...]) -> Message:
    """It changes no note. With the groups come the notes that are stale, finished, repeated or unhelpful, and the cues
    that are overridden. In Claude Code, /bridged-tidy has the agent read them and propose changes.
    """
    if settle != bool(keys):
        raise click.UsageError("to settle, give both --settle and the keys that `bridgectl tidy` shows")
    if settle:
        return ask(SETTLE, keys=list(keys), all_groups=all_groups)
    return ask(TIDY, project=project, all_groups=all_groups)

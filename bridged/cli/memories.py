"""remember, lessons and forget."""

import json
import os
import sys
from difflib import get_close_matches
from typing import Any, BinaryIO

import click

from bridged.cli.command import (
    KEEP,
    Action,
    all_groups,
    ask,
    command,
    is_project,
    operation,
    project_name,
    shown_as,
    wants_json,
)
from bridged.cli.output import count, paint, plain, say, short_path, tell
from bridged.host.repositories import checkout_of
from bridged.memories.operations import FORGET, LESSONS, REMEMBER, REMEMBER_ALL, Episode, Pattern, Skill
from bridged.wire.protocol import Message

SECTION = KEEP

_OUTCOMES = {
    "created": "Remembered",
    "updated": "Updated, keeping the earlier version:",
    "validated": "Already known, and counted as a validation:",
    "unchanged": "Already known:",
}
_VERDICTS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True)
_VERDICTS |= dict.fromkeys(("false", "f", "no", "n", "off", "0", ""), False)


def show_masked(masked: dict[str, int]) -> None:
    if masked:
        say("Masked: " + ", ".join(f"{number} {plain(kind)}" for kind, number in masked.items()) + ".")


def _show_remembered(result: Message) -> None:
    where = f"in {project_name(result['project'])}" if result["project"] else "for every project"
    say(f"{_OUTCOMES[result['outcome']]} {result['kind']} {paint(result['id'], bold=True)} {where}.")
    show_masked(result["masked"])
    named = click.get_current_context().params["project"]
    if named and named == result["project"] and not is_project(named):
        tell(
            f"No one project has the name {plain(named)}, so that is only a label: the memory belongs to this folder's "
            f"project. If you meant another, run `bridgectl forget {result['id']}`; `bridgectl projects` lists them."
        )
    if result["project"] and not named and not checkout_of(os.getcwd()):
        tell(
            "This folder is in no repository, so only conversations that start in it will recall that. For every "
            f"project, store it with --global, and run `bridgectl forget {result['id']}`; or give --project."
        )
    if result["muted"]:
        say(f"It is muted, so it is not recalled; `bridgectl unmute {result['id']}` lets it back in.")
    for rival in result["disagrees_with"]:
        remedy = f"correct {short_path(rival['path'])}" if rival["path"] else f"run `bridgectl forget {rival['id']}`"
        say(f"It disagrees with {paint(rival['id'], bold=True)}: {plain(rival['text'])}")
        say(f"  Both are kept. If that one no longer holds, {remedy}.")
    for fault in result["cue_faults"]:
        tell(f"A cue does nothing. {plain(fault)}, and store the memory again.")


def _read_metadata(_: click.Context, __: click.Parameter, text: str | None) -> Message:
    try:
        return dict(json.loads(text or "{}").items())
    except (ValueError, AttributeError, RecursionError):
        raise click.BadParameter("""it must be a JSON object, such as '{"topic": "testing"}'""") from None


def _placed(action: Action) -> Action:
    for option in (
        all_groups,
        click.option("--path", "paths", metavar="GLOB", multiple=True, help="Files that it is about. Repeatable."),
        click.option(
            "--avoid-command",
            "avoid_commands",
            metavar="PATTERN",
            multiple=True,
            help="A command that goes against it, such as 'npm install *'. Repeatable.",
        ),
        click.option(
            "--when", metavar="PHRASE", multiple=True, help="What someone might type when it matters. Repeatable."
        ),
        click.option("--avoid-code", metavar="TEXT", multiple=True, help="What an edit should not add. Repeatable."),
        click.option("--at", type=click.Choice(["start", "finishing"]), multiple=True, help="The list that it is in."),
        click.option("--metadata", metavar="JSON", callback=_read_metadata, help="Any keys and values."),
    ):
        action = option(action)
    return action


_SUCCESS = click.option("--success", is_flag=False, flag_value="true", metavar="[true|false]", help="It worked.")
_FAILURE = click.option("--no-success", "--failure", "failure", is_flag=True, help="The same as --success false.")


def _is_true(success: str | None, failure: bool) -> bool | None:
    if success is not None and success.lower() not in _VERDICTS:
        raise click.BadParameter(f"it takes true or false, or no value; not {success!r}", param_hint="--success")
    return False if failure else None if success is None else _VERDICTS[success.lower()]


def _remember(kind: str, global_: bool, all_groups: bool, **fields: Any) -> Message:
    """Whoever can run bridgectl is the user, and may reach every group."""
    keys = ("when", "avoid_commands", "paths", "avoid_code", "at")
    fields["metadata"] |= {key: list(cues) for key in keys if (cues := fields.pop(key))}
    return ask(REMEMBER, kind=kind, all_groups=all_groups or global_, **{"global": global_}, **fields)


class _Kinds(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "-h", "--help") and not ctx.resilient_parsing:
            if args[1:] and (guess := get_close_matches(args[0].lower(), self.commands, 1, 0.8)):
                ctx.fail(f"Did you mean `remember {guess[0]}`? To store these words, put them all in quotes.")
            args = ["lines" if any(each.partition("=")[0] == "--from" for each in args) else "pattern", *args]
        return super().parse_args(ctx, args)


@click.group(
    "remember",
    cls=_Kinds,
    subcommand_metavar="TEXT | KIND [ARGS]...",
    epilog=shown_as(
        'remember "Integration tests need a real Postgres"',
        'remember --global "I prefer small commits"',
        'remember "Use pnpm here" --avoid-command "npm install *"',
        'remember "Add a line to the changelog" --at finishing',
        "remember --from rules.jsonl",
    ),
)
def remember() -> None:
    """Store a fact, for this project or with --global for all.

    `remember TEXT` is short for `remember pattern TEXT`, and takes the options that `remember pattern --help` lists.

    `remember --from FILE` stores a memory for each line of JSON; see `remember lines --help`.

    Secrets and personal data are masked before anything is written.
    """


@remember.add_command
@command(
    "pattern",
    _show_remembered,
    'remember pattern "Integration tests need a real Postgres" --topic testing',
    'remember pattern "Retrying the upload test hides a race" --no-success',
    'remember pattern "Use pnpm here" --when "add a package" --avoid-command "npm install *" --path package.json',
    takes=Pattern,
)
@click.argument("text", nargs=-1)
@click.option("--content", help="The text, if it is not given as an argument.")
@click.option("--topic", help="A word or two to find it by.")
@_SUCCESS
@_FAILURE
@_placed
def pattern(text: tuple[str, ...], content: str | None, topic: str | None, **chosen: Any) -> Message:
    """A fact or a convention; with --no-success, a warning.

    TEXT may be - to read it from stdin.
    """
    failure, success = chosen.pop("failure"), chosen.pop("success")
    if not (text or content) and success and success.lower() not in _VERDICTS:  # the flag took the text for its value
        text, success = (success,), "true"
    if bool(text) == bool(content):
        raise click.UsageError("Give the pattern's text once, as an argument or with --content.")
    extras = {"topic": topic, "success": _is_true(success, failure)}
    chosen["metadata"] |= {name: value for name, value in extras.items() if value is not None}
    if text == ("-",):
        from bridged.host.charsets import decode

        content = decode(sys.stdin.buffer.read())
    return _remember("pattern", content=content or " ".join(text), **chosen)


@remember.add_command
@command(
    "episode",
    _show_remembered,
    'remember episode --task "Upgrade Postgres" --reward 0.2 --no-success --critique "Check the extensions first"',
    takes=Episode,
)
@click.option("--task", required=True)
@click.option("--reward", type=float)
@click.option("--session-id", "--sessionId")
@_SUCCESS
@_FAILURE
@_placed
def episode(session_id: str | None, failure: bool, success: str | None, **chosen: Any) -> Message:
    """An attempt at a task. It needs --task, --reward, and --success or --no-success."""
    if chosen["reward"] is None or (success is None and not failure):
        raise click.UsageError("An episode needs --reward, and --success or --no-success.")
    return _remember("episode", sessionId=session_id, success=_is_true(success, failure), **chosen)


@remember.add_command
@command(
    "skill",
    _show_remembered,
    'remember skill --name unlock --description "Free a stuck state lock" --action "terraform force-unlock ID"',
    takes=Skill,
)
@click.option("--name", required=True)
@_placed
def skill(**chosen: Any) -> Message:
    """A procedure, found later by what it is for."""
    return _remember("skill", **chosen)


def _show_all(result: Message) -> None:
    for each in result["memories"]:
        _show_remembered(each)
        say(f"  {plain(each['title'])}")
    if result["run"]:
        say(f"That was the run {result['run']}; `bridgectl undo {result['run']}` reverses it.")


@remember.add_command
@command("lines", _show_all, "remember --from rules.jsonl", "remember --from - < rules.jsonl")
@click.option("--from", "file", type=click.File("rb"), required=True, help="JSON Lines; - is standard input.")
@click.option("--project", metavar="PROJECT", help="For the lines that name none.")
def lines(file: BinaryIO, project: str | None) -> Message:
    """A memory for each line, as one run that `undo` reverses.

    A line is such as {"content": "Use pnpm here", "metadata": {"avoid_commands": ["npm install *"]}}. It is a pattern
    unless it gives a "kind". If one line is refused, none is stored.
    """
    from bridged.host.charsets import decode

    return ask(REMEMBER_ALL, lines=decode(file.read()), project=project)


@operation(LESSONS, "lessons upgrade the staging database")
def lessons(result: Message) -> None:
    say(plain(result["summary"]))


def _doomed(result: Message) -> str:
    where = f" ({', '.join(map(short_path, result['paths']))})" if result["paths"] else ""
    return count(result["forgotten"], "stored memory") + f" of {project_name(result['project'])}{where}" * bool(
        result["project"]
    )


def _show_forgotten(result: Message) -> None:
    say(f"{'Would erase' if result['dry_run'] else 'Forgot' if result['pending'] else 'Erased'} {_doomed(result)}.")
    if result["stats"]:
        tell(f"The project's stats and past recalls {'would be' if result['dry_run'] else 'are'} cleared too.")
    if result["pending"]:
        tell("The text is not yet erased: another program has bridged's database open. bridged keeps trying.")
    if not result["forgotten"]:
        tell("`bridgectl list --source stored` shows the stored memories and their projects.")


@command(
    FORGET,
    _show_forgotten,
    "forget p81c07d2e5a94",
    "forget --learned",
    "forget --project ~/clients/acme/web --all-groups",
)
@click.argument("id", required=False)
@click.option("-y", "--yes", is_flag=True, help="Don't ask before erasing more than one.")
def forget(yes: bool, **chosen: Any) -> Message:
    """It goes from the backups too. Before erasing more than one, it asks, but only on a terminal."""
    if not (chosen["id"] or chosen["project"] or chosen["learned"]):
        tell("`bridgectl list --source stored` shows what can be forgotten, with the ids.")
    should_ask = (
        (chosen["project"] or chosen["learned"])
        and not (yes or chosen["dry_run"] or wants_json())
        and sys.stdin.isatty()
    )
    if should_ask and ((doomed := ask(FORGET, **chosen | {"dry_run": True}))["forgotten"] or doomed["stats"]):
        stats = ", and its stats and past recalls" * bool(doomed["stats"])
        click.confirm(f"Erase {_doomed(doomed)}{stats}? This can't be undone", abort=True, err=True)
    return ask(FORGET, **chosen)

"""remember, lessons and forget."""

import json
import os
import sys
from difflib import get_close_matches
from typing import Any

import click

from bridged.cli.command import (
    all_groups,
    ask,
    command,
    is_project,
    limit,
    operation,
    options,
    project_name,
    wants_json,
    words,
)
from bridged.cli.output import count, paint, plain, say, short_path, tell
from bridged.host.repositories import checkout_of
from bridged.wire.protocol import Message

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
    if result.get("muted"):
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


placed = options(
    click.option("--project", metavar="PROJECT", help="Another project than this one: a path, a slug or a name."),
    click.option("--global", "everywhere", is_flag=True, help="For every project, in every group."),
    click.option("--metadata", metavar="JSON", callback=_read_metadata, help="Any keys and values."),
    click.option(
        "--when", metavar="PHRASE", multiple=True, help="What someone might type when it matters. Repeatable."
    ),
    click.option(
        "--avoid-command",
        "avoid_commands",
        metavar="PATTERN",
        multiple=True,
        help="A command that goes against it, such as 'npm install *'. Repeatable.",
    ),
    click.option("--path", "paths", metavar="GLOB", multiple=True, help="Files that it is about. Repeatable."),
    click.option("--reward", type=float, help="How well it worked, from 0 to 1."),
    all_groups,
)
verdict = options(
    click.option("--success", is_flag=False, flag_value="true", metavar="[true|false]", help="It worked."),
    click.option("--no-success", "--failure", "failure", is_flag=True, help="The same as --success false."),
)


def _is_true(success: str | None, failure: bool) -> bool | None:
    if success is not None and success.lower() not in _VERDICTS:
        raise click.BadParameter(f"it takes true or false, or no value; not {success!r}", param_hint="--success")
    return False if failure else None if success is None else _VERDICTS[success.lower()]


def _remember(kind: str, everywhere: bool, all_groups: bool, **fields: Any) -> Message:
    """Whoever can run bridgectl is the user, and may reach every group."""
    fields["metadata"] |= {key: list(cues) for key in ("when", "avoid_commands", "paths") if (cues := fields.pop(key))}
    return ask("remember", kind=kind, all_groups=all_groups or everywhere, **{"global": everywhere}, **fields)


class _Kinds(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "-h", "--help") and not ctx.resilient_parsing:
            if args[1:] and (guess := get_close_matches(args[0].lower(), self.commands, 1, 0.8)):
                ctx.fail(f"Did you mean `remember {guess[0]}`? To store these words, put them all in quotes.")
            args = ["pattern", *args]
        return super().parse_args(ctx, args)


@click.group(
    "remember",
    cls=_Kinds,
    subcommand_metavar="TEXT | KIND [ARGS]...",
    epilog='\b\nExamples:\n  bridgectl remember "Integration tests need a real Postgres"\n'
    '  bridgectl remember --global "I prefer small commits"\n'
    '  bridgectl remember "Use pnpm here" --avoid-command "npm install *"',
)
def remember() -> None:
    """Store a fact, for this project or with --global for all.

    `remember TEXT` is short for `remember pattern TEXT`, and takes the options that `remember pattern --help` lists.

    Secrets and personal data are masked before anything is written.
    """


@remember.add_command
@command(
    "pattern",
    _show_remembered,
    'remember pattern "Integration tests need a real Postgres" --topic testing',
    'remember pattern "Retrying the upload test hides a race" --no-success',
    'remember pattern "Use pnpm here" --when "add a package" --avoid-command "npm install *" --path package.json',
)
@click.argument("text", nargs=-1)
@click.option("--content", help="The text, if it is not given as an argument.")
@click.option("--topic", help="A word or two to find it by.")
@verdict
@placed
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
)
@click.option("--task", required=True, help="What was attempted.")
@click.option("--input", help="The approach that was taken.")
@click.option("--output", help="What came of it.")
@click.option("--critique", help="What to do differently next time.")
@click.option("--session-id", "--sessionId", "session", help="The session that it happened in.")
@verdict
@placed
def episode(session: str | None, failure: bool, success: str | None, **chosen: Any) -> Message:
    """An attempt at a task. It needs --task, --reward, and --success or --no-success."""
    if chosen["reward"] is None or (success is None and not failure):
        raise click.UsageError("An episode needs --reward, and --success or --no-success.")
    return _remember("episode", sessionId=session, success=_is_true(success, failure), **chosen)


@remember.add_command
@command(
    "skill",
    _show_remembered,
    'remember skill --name unlock --description "Free a stuck state lock" --action "terraform force-unlock ID"',
)
@click.option("--name", required=True, help="The same name again updates the skill.")
@click.option("--description", help="What it achieves.")
@click.option("--precondition", help="When it applies.")
@click.option("--action", help="The steps.")
@click.option("--outcome", help="What to expect.")
@placed
def skill(**chosen: Any) -> Message:
    """A procedure, found later by what it is for."""
    return _remember("skill", **chosen)


@operation("lessons", "lessons upgrade the staging database")
@words("task")
@limit(5, most=50, help="How many of each.")
def lessons(result: Message) -> None:
    """Say what failed and what worked on tasks like this one."""
    say(plain(result["summary"]))


def _doomed(result: Message) -> str:
    where = f" ({', '.join(map(short_path, result['paths']))})" if result["paths"] else ""
    return count(result["forgotten"], "stored memory") + f" of {project_name(result['project'])}{where}" * bool(
        result["project"]
    )


def _show_forgotten(result: Message) -> None:
    say(f"{'Would erase' if result['dry_run'] else 'Forgot' if result['pending'] else 'Erased'} {_doomed(result)}.")
    if result.get("stats"):  # an older daemon keeps none
        tell(f"The project's stats and past recalls {'would be' if result['dry_run'] else 'are'} cleared too.")
    if result["pending"]:
        tell("The text is not yet erased: another program has bridged's database open. bridged keeps trying.")
    if not result["forgotten"]:
        tell("`bridgectl list --source stored` shows the stored memories and their projects.")


@command(
    "forget",
    _show_forgotten,
    "forget p81c07d2e5a94",
    "forget --learned",
    "forget --project ~/clients/acme/web --all-groups",
)
@click.argument("id", required=False)
@click.option("--project", metavar="PROJECT", help="Every stored memory of this project: its exact path, slug or name.")
@click.option("--learned", is_flag=True, help="The fixes that version 0.2.0 learned, in --project or all.")
@click.option("--dry-run", is_flag=True, help="Only say what would be erased.")
@click.option("-y", "--yes", is_flag=True, help="Don't ask before erasing more than one.")
@all_groups
def forget(yes: bool, **chosen: Any) -> Message:
    """Erase a stored memory for good, from the backups too."""
    if not (chosen["id"] or chosen["project"] or chosen["learned"]):
        tell("`bridgectl list --source stored` shows what can be forgotten, with the ids.")
    should_ask = (
        (chosen["project"] or chosen["learned"])
        and not (yes or chosen["dry_run"] or wants_json())
        and sys.stdin.isatty()
    )
    if should_ask and ((doomed := ask("forget", **chosen | {"dry_run": True}))["forgotten"] or doomed.get("stats")):
        stats = ", and its stats and past recalls" * bool(doomed.get("stats"))
        click.confirm(f"Erase {_doomed(doomed)}{stats}? This can't be undone", abort=True, err=True)
    return ask("forget", **chosen)

"""What every sub-command shares: `--json`, the exit codes, and how it reaches the daemon."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import click

from bridged.cli import output
from bridged.client import Client
from bridged.wire.errors import BadRequest, BridgedError
from bridged.wire.protocol import Message

EXIT_FAILED, EXIT_USAGE, EXIT_NOT_RUNNING = 1, 2, 3

_LONG_OPERATIONS = (
    "export",
    "restore",
    "migrate",
    "forget",
    "dedupe",
    "consolidate",
    "audit",
    "dismiss",
    "tidy",
    "brain",
)
_PATIENCE_SECONDS = 3600
_ALL_GROUPS = "Include the projects of every group in config.toml."

Action = Callable[..., Message | None]
Show = Callable[[Message], None]
Decorator = Callable[[Any], Any]


def command(name: str, show: Show | None = None, *examples: str, **settings: Any) -> Callable[[Action], click.Command]:
    """Makes a sub-command of a function that returns a result. `show` prints that for a person."""

    def make(action: Action) -> click.Command:
        @functools.wraps(action)
        def run(as_json: bool, **options: Any) -> None:
            click.get_current_context().meta["json"] = as_json
            try:
                result = action(**options)
            except BridgedError as error:
                if as_json:
                    output.print_json({"error": {"code": error.code, "message": error.message}})
                output.tell(f"bridgectl: {error.message}")
                sys.exit(_exit_code(error))
            if result is not None:
                (output.print_json if as_json or show is None else show)(result)

        epilog = "\b\nExamples:\n" + "\n".join(f"  bridgectl {example}" for example in examples) if examples else None
        made: click.Command = click.command(name, epilog=epilog, **settings)(run)
        made.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON."))
        return made

    return make


def _exit_code(error: BridgedError) -> int:
    if error.code == "not_running":
        return EXIT_NOT_RUNNING
    return EXIT_USAGE if isinstance(error, BadRequest) else EXIT_FAILED


def wants_json() -> bool:
    return bool(click.get_current_context().meta["json"])


def ask(op: str, /, **args: Any) -> Message:
    """Runs an operation, starting the daemon if need be."""
    with Client(timeout=_PATIENCE_SECONDS if op.partition("_")[0] in _LONG_OPERATIONS else 60) as client:
        return client.call(op, **args)


def project_name(slug: str | None) -> str:
    """For a person."""
    if not slug:
        return "global"
    return output.plain(_project_names(bool(click.get_current_context().params.get("all_groups"))).get(slug, slug))


def is_project(slug: str) -> bool:
    return slug in _project_names(bool(click.get_current_context().params.get("all_groups")))


@functools.cache
def _project_names(all_groups: bool) -> dict[str, str]:
    try:
        with Client(autostart=False) as client:
            listed = client.call("projects", all_groups=all_groups)["projects"]
    except BridgedError:
        return {}
    return {each["slug"]: each.get("name", each["slug"]) for each in listed}


all_groups = click.option("--all-groups", is_flag=True, help=_ALL_GROUPS)


def operation(name: str, *examples: str, grouped: bool = True, **settings: Any) -> Callable[[Show], click.Command]:
    """A sub-command that only hands its options to the operation of its name. The function prints the result."""

    def make(show: Show) -> click.Command:
        @functools.wraps(show)
        def action(**chosen: Any) -> Message:
            return ask(name, **chosen)

        made = command(name.removeprefix("brain_"), show, *examples, **settings)(action)
        made.params[-1:-1] = [click.Option(["--all-groups"], is_flag=True, help=_ALL_GROUPS)] if grouped else []
        return made

    return make


def words(name: str) -> Decorator:
    return click.argument(name, nargs=-1, required=True, callback=lambda _, __, given: " ".join(given))


def limit(default: int, most: int = 1000, help: str = "How many.") -> Decorator:
    return click.option("-n", "--limit", type=click.IntRange(1, most), default=default, show_default=True, help=help)


def options(*decorators: Decorator) -> Decorator:
    return lambda action: functools.reduce(lambda made, decorator: decorator(made), reversed(decorators), action)

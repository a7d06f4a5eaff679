"""What every sub-command shares: `--json`, the exit codes, and how it reaches the daemon."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import click

from bridged.cli import output
from bridged.client import Client
from bridged.errors import BadRequest, BridgedError
from bridged.protocol import Message

EXIT_FAILED, EXIT_USAGE, EXIT_NOT_RUNNING = 1, 2, 3

_LONG_OPERATIONS = ("export", "restore", "migrate", "forget", "dedupe", "consolidate", "audit", "brain")
_PATIENCE_SECONDS = 3600

Action = Callable[..., Message | None]
Decorator = Callable[[Action], Action]


def command(
    name: str, show: Callable[[Message], None] | None = None, *examples: str, **settings: Any
) -> Callable[[Action], click.Command]:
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


all_groups = click.option("--all-groups", is_flag=True, help="Include the projects of every group in config.toml.")


def options(*decorators: Decorator) -> Decorator:
    return lambda action: functools.reduce(lambda made, decorator: decorator(made), reversed(decorators), action)

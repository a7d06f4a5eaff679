"""How a function becomes a sub-command. An operation's gets its summary, options and patience from the declaration."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import click
from msgspec import inspect as shapes

from bridged.cli import output
from bridged.client import Client
from bridged.wire.errors import BadRequest, BridgedError
from bridged.wire.operation import Operation
from bridged.wire.protocol import Message
from bridged.wire.records import Args

EXIT_FAILED, EXIT_USAGE, EXIT_NOT_RUNNING = 1, 2, 3

# The headings of `bridgectl --help`. Each module of commands names one as its SECTION.
SECTIONS = FIND, STEER, KEEP, MOVE, SET_UP = (
    "Find something",
    "See and steer what is recalled",
    "Store memories, and keep them true",
    "Move or share memory",
    "Set up and repair",
)
_PATIENCE_SECONDS = {"quick": 60, "usual": 60, "long": 3600}

Action = Callable[..., Message | None]
Show = Callable[[Message], None]

all_groups = click.option("--all-groups", is_flag=True, help="Include the projects of every group in config.toml.")


def command(
    what: str | Operation[Any, Any],
    show: Show | None = None,
    *examples: str,
    takes: type[Args] | None = None,
    grouped: bool = True,
    **settings: Any,
) -> Callable[[Action], click.Command]:
    """Makes a sub-command of a function that returns a result. `show` prints that for a person.

    It offers the fields of the operation's arguments, and those of `takes`. A parameter that the function declares
    itself replaces the field of its name, but keeps its help. The docstring follows the operation's summary.
    """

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

        name, help, offered = what, inspect.getdoc(action) or "", _offered(takes) if takes else {}
        if isinstance(what, Operation):
            name, help = what.name.removeprefix("brain_"), f"{what.summary}\n\n{help}"
            offered = _offered(what.arguments) | offered
        made: click.Command = click.command(str(name), help=help, epilog=shown_as(*examples), **settings)(run)
        for own in made.params:
            if isinstance(own, click.Option) and not own.help:
                own.help = offered[own.name][1]
        made.params = [
            *({name: each for name, (each, _) in offered.items()} | {p.name: p for p in made.params}).values()
        ]
        if grouped and isinstance(what, Operation):
            all_groups(made)
        return click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")(made)

    return make


def operation(declared: Operation[Any, Any], *examples: str, **settings: Any) -> Callable[[Show], click.Command]:
    """A sub-command that only hands its options to the operation. The function prints the result."""

    def make(show: Show) -> click.Command:
        action = functools.wraps(show)(lambda **chosen: ask(declared, **chosen))
        return command(declared, show, *examples, **settings)(action)

    return make


def shown_as(*examples: str) -> str | None:
    return "\b\nExamples:\n" + "\n".join(f"  bridgectl {example}" for example in examples) if examples else None


def _offered(arguments: object) -> dict[str | None, tuple[click.Parameter, str]]:
    """Each field that has a description, as a parameter, and that description."""
    shape = shapes.type_info(arguments)
    assert isinstance(shape, shapes.StructType)
    found: dict[str | None, tuple[click.Parameter, str]] = {}
    for field in shape.fields:
        kind = field.type
        about: dict[str, Any] = {}
        while isinstance(kind, shapes.Metadata | shapes.UnionType):
            if isinstance(kind, shapes.Metadata):
                about = (kind.extra_json_schema or {}) | (kind.extra or {}) | about
            kind = kind.type if isinstance(kind, shapes.Metadata) else kind.types[0]
        if help := about.get("description"):
            help = help[0].upper() + help[1:].removesuffix(".") + "."
            found[field.name] = _parameter(field, kind, help, about.get("placeholder")), help
    return found


def _parameter(field: shapes.Field, kind: shapes.Type, help: str, placeholder: str | None) -> click.Parameter:
    flag = field.name.rstrip("_").replace("_", "-")
    flags = ["-n"] * (flag == "limit") + [f"--{flag}"]
    value: dict[str, Any] = {"metavar": placeholder}
    match kind:
        case shapes.BoolType() if field.default is None:
            flags, value = [f"--{flag}/--not-{flag}"], {"default": None}
        case shapes.BoolType():
            value["is_flag"] = True
        case shapes.IntType(ge=low, le=high):
            value["type"] = click.IntRange(low, high)
        case shapes.FloatType():
            value["type"] = float
        case shapes.LiteralType(values=values):
            value["type"] = click.Choice(values)
        case shapes.ListType():
            value["multiple"] = True
        case shapes.StrType() if placeholder == "PATH":
            value["type"] = click.Path(readable=False)  # for Tab completion
        case shapes.StrType() if placeholder and placeholder.endswith("..."):
            value |= {"nargs": -1, "callback": lambda _, __, words: " ".join(words)}
    if field.required:
        return click.Argument([field.name], required=True, **value)
    if field.default and isinstance(field.default, int | float | str):
        value |= {"default": field.default, "show_default": True}
    return click.Option([*flags, field.name], help=help, **value)


def _exit_code(error: BridgedError) -> int:
    if error.code == "not_running":
        return EXIT_NOT_RUNNING
    return EXIT_USAGE if isinstance(error, BadRequest) else EXIT_FAILED


def wants_json() -> bool:
    return bool(click.get_current_context().meta["json"])


def ask(declared: Operation[Any, Any], /, **args: Any) -> Message:
    """Runs an operation, starting the daemon if need be."""
    with Client(timeout=_PATIENCE_SECONDS[declared.pace]) as client:
        return client.call(declared.name, **args)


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
    return {each["slug"]: each["name"] for each in listed}

"""The commands of `bridgectl`. A sub-command's module is imported only when it is used."""

import io
import os
import sys
from collections.abc import Iterator
from importlib import import_module
from itertools import chain, takewhile
from types import ModuleType

import click

from bridged import __version__
from bridged.cli.command import SECTIONS, SET_UP, command, shown_as
from bridged.cli.output import say
from bridged.wire.protocol import Message

SECTION = SET_UP
_FIRST = ("install", "search", "remember", "ui", "status")
_ALIASES = {"ls": "list", "find": "search", "settings": "config"}
_MEANT = {
    "add": "remember",
    "save": "remember",
    "rm": "forget",
    "delete": "forget",
    "init": "install",
    "setup": "install",
}


def _modules(command: str = "") -> Iterator[ModuleType]:
    """Those of this folder, each imported when it is reached. One that seems to define the command is tried first."""

    def seems_to(name: str) -> bool:
        with open(f"{folder}/{name}", "rb") as source:
            return os.fsencode(f"\ndef {command}(") in source.read().replace(b"_(", b"(")

    folder = os.path.dirname(__file__)
    names = sorted(name for name in os.listdir(folder) if name.endswith(".py") and name[0].isalpha())
    return (import_module(f"bridged.cli.{name[:-3]}") for name in chain(filter(seems_to, names), names))


def _commands(module: ModuleType) -> dict[str, click.Command]:
    found = [each for each in vars(module).values() if isinstance(each, click.Command) and each is not bridgectl]
    inner = [each for group in found if isinstance(group, click.Group) for each in group.commands.values()]
    return {str(each.name): each for each in found if each not in inner}


def sections() -> dict[str, list[click.Command]]:
    listed: dict[str, list[click.Command]] = {section: [] for section in SECTIONS}
    first = {}
    for module in _modules():
        for name, each in _commands(module).items():
            if name in _FIRST:
                first[name] = each
            else:
                listed[module.SECTION].append(each)
    return {"Start here": [first[name] for name in _FIRST]} | listed


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [str(each.name) for section in sections().values() for each in section]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Takes the forms that people try first."""
        leading = list(takewhile(("--json", "--all-groups").__contains__, args))
        name, *rest = args[len(leading) :] or ["help"]
        if name == "help":
            leading, (name, *rest) = [], [*rest, "--help"]
        end = rest.index("--") if "--" in rest else len(rest)
        spelled = [_ALIASES.get(name, name), *rest[:end], *leading, *rest[end:]]
        return super().parse_args(ctx, spelled if args and not ctx.resilient_parsing else args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        found = (_commands(module).get(cmd_name) for module in _modules(cmd_name))
        return next(filter(None, found), None)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if found := self.get_command(ctx, args[0]):
            return args[0], found, args[1:]
        if not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = [_MEANT[args[0]]] if args[0] in _MEANT else get_close_matches(args[0], self.list_commands(ctx), 1)
            guess = "".join(f" Did you mean '{name}'?" for name in near)
            ctx.fail(f"No such command {args[0]!r}.{guess}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, found in sections().items():
            with formatter.section(section):
                formatter.write_dl([(str(each.name).ljust(11), each.get_short_help_str(70)) for each in found])


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=shown_as("search why does the upload test fail in CI", 'remember --global "I prefer small commits"'),
)
@click.version_option(__version__, "-V", "--version", message="bridgectl %(version)s")
def bridgectl() -> None:
    """Search and look after your coding agent's memory.

    Every command takes --json and --help. Those that need the daemon start it.
    """


@command("version", lambda result: say(f"bridgectl {result['version']}"), "version")
def version() -> Message:
    """Print the version."""
    return {"version": __version__}


@command(
    "completion",
    lambda result: say(result["script"]),
    "completion bash >> ~/.bashrc",
    "completion fish > ~/.config/fish/completions/bridgectl.fish",
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> Message:
    """Print the script that makes Tab complete commands and options."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    return {"script": completer(bridgectl, {}, "bridgectl", "_BRIDGECTL_COMPLETE").source()}


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        bridgectl(prog_name="bridgectl")
    except SystemExit as ending:
        if isinstance(ending.code, int):
            os._exit(ending.code)  # each line was flushed as it was printed, and taking Python apart is slow
        raise

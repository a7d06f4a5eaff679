"""The `bridgectl` command. A sub-command's module is imported only when it is used."""

import io
import sys
from importlib import import_module
from itertools import takewhile

import click

from bridged import __version__
from bridged.cli.command import command
from bridged.cli.output import say
from bridged.wire.protocol import Message

# Section of the help, then each command and the module that holds it.
COMMANDS = {
    "Start here": {"install": "install", "search": "search", "remember": "memories", "ui": "ui", "status": "status"},
    "Find something": {
        **dict.fromkeys(("show", "list", "related"), "search"),
        "recap": "conversations",
        "lessons": "memories",
        "projects": "projects",
    },
    "See and steer what is recalled": {
        "recalls": "hook",
        "stats": "stats",
        **dict.fromkeys(("feedback", "mute", "unmute", "scope"), "feedback"),
        **dict.fromkeys(("pause", "resume"), "pauses"),
    },
    "Keep memory true": {
        "audit": "upkeep",
        "tidy": "tidy",
        "reflect": "reflection",
        "forget": "memories",
        **dict.fromkeys(("dedupe", "consolidate", "history", "undo"), "upkeep"),
    },
    "Move or share memory": {
        **dict.fromkeys(("export", "restore", "migrate"), "transfer"),
        "link": "projects",
        "brain": "brain",
    },
    "Set up and repair": {
        "doctor": "doctor",
        "config": "settings",
        "logs": "logs",
        "import": "imports",
        **dict.fromkeys(("start", "stop", "restart"), "status"),
        "uninstall": "install",
        "mcp": "mcp",
        **dict.fromkeys(("completion", "version"), "main"),
    },
}
_ALIASES = {"ls": "list", "find": "search", "settings": "config"}
_MEANT = {
    "add": "remember",
    "save": "remember",
    "rm": "forget",
    "delete": "forget",
    "init": "install",
    "setup": "install",
}
_MODULES = {name: module for section in COMMANDS.values() for name, module in section.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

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
        if cmd_name not in _MODULES:
            return None
        found = vars(import_module(f"bridged.cli.{_MODULES[cmd_name]}")).values()
        return next(value for value in found if isinstance(value, click.Command) and value.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = [_MEANT[args[0]]] if args[0] in _MEANT else get_close_matches(args[0], _MODULES, 1)
            guess = "".join(f" Did you mean '{name}'?" for name in near)
            ctx.fail(f"No such command {args[0]!r}.{guess}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, names in COMMANDS.items():
            with formatter.section(section):
                found = filter(None, (self.get_command(ctx, name) for name in names))
                formatter.write_dl([(str(each.name).ljust(11), each.get_short_help_str(70)) for each in found])


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExamples:\n  bridgectl search why does the upload test fail in CI\n"
    '  bridgectl remember --global "I prefer small commits"',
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


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    bridgectl(prog_name="bridgectl")

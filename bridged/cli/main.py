"""The `bridgectl` command. A sub-command's module is imported only when it is used."""

import io
import sys
from importlib import import_module

import click

from bridged import __version__
from bridged.cli.command import command
from bridged.cli.output import say
from bridged.protocol import Message

# Section of the help, then each command and the module that holds it.
COMMANDS = {
    "Find": {**dict.fromkeys(("search", "show", "related", "list"), "search"), "recap": "conversations", "ui": "ui"},
    "Remember": {
        "remember": "memories",
        "lessons": "memories",
        "reflect": "reflection",
        "feedback": "feedback",
        "forget": "memories",
        **dict.fromkeys(("export", "restore", "migrate"), "transfer"),
    },
    "Tidy": {"tidy": "tidy", **dict.fromkeys(("audit", "dedupe", "consolidate", "history", "undo"), "upkeep")},
    "Share": {"brain": "brain"},
    "Run": {
        **dict.fromkeys(("status", "start", "stop", "restart"), "status"),
        "config": "settings",
        "logs": "logs",
        "import": "imports",
    },
    "Claude Code": {
        **dict.fromkeys(("install", "uninstall"), "install"),
        "doctor": "doctor",
        "recalls": "hook",
        "stats": "stats",
        **dict.fromkeys(("mute", "unmute", "scope"), "feedback"),
        **dict.fromkeys(("pause", "resume"), "pauses"),
        **dict.fromkeys(("link", "projects"), "projects"),
        "mcp": "mcp",
        "completion": "main",
    },
}
_MODULES = {name: module for section in COMMANDS.values() for name, module in section.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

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

            guess = "".join(f" Did you mean '{name}'?" for name in get_close_matches(args[0], _MODULES, 1))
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
    epilog="\b\nExamples:\n  bridgectl import --all-projects\n  bridgectl search why does the upload test fail in CI",
)
@click.version_option(__version__, message="bridgectl %(version)s")
def bridgectl() -> None:
    """Search and look after Claude Code's memory.

    Every command takes --json and --help after its name. Those that need the daemon start it.
    """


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

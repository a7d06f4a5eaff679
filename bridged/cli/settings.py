"""config."""

import os
from pathlib import Path

import click

from bridged.cli.command import command
from bridged.cli.output import plain, say, short_path, tell
from bridged.errors import BridgedError
from bridged.paths import Paths
from bridged.protocol import Message


def _show(result: Message) -> None:
    say(f"# {short_path(result['path'])}" + ("" if result["exists"] else " does not exist"))
    say(plain(result["text"].rstrip()) or "# Every setting has its default.")
    if result["trouble"]:
        tell(result["trouble"])


@command("config", _show, "config", "config --use-defaults")
@click.option("--use-defaults", is_flag=True, help="After removing config.toml: drop the settings that it held.")
def settings(use_defaults: bool) -> Message:
    """Show the settings that are in force."""
    import msgspec

    from bridged import config
    from bridged.charsets import decode_own

    paths = Paths()
    if use_defaults:
        if os.path.lexists(paths.config):
            raise BridgedError(f"{paths.config} is still there; remove it first, or edit it")
        Path(paths.last_config).unlink(missing_ok=True)
    found = config.in_force(paths)
    return {
        "path": paths.config,
        "exists": os.path.exists(paths.config),
        "text": decode_own(found.saved or b""),
        "settings": msgspec.to_builtins(found.config),
        "trouble": found.trouble and f"{found.trouble}. {config.WHILE_OUT_OF_REACH}.",
    }

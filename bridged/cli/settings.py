"""config."""

import os
from pathlib import Path

import click

from bridged.cli.command import command
from bridged.cli.output import plain, say, short_path, tell
from bridged.host.paths import Paths
from bridged.wire.errors import BridgedError
from bridged.wire.protocol import Message


def _template() -> str:
    """Every setting that has a default, as a comment."""
    import msgspec
    import tomlkit

    from bridged.host.config import Config

    defaults = msgspec.to_builtins(Config())
    given = {name: {key: value for key, value in keys.items() if value is not None} for name, keys in defaults.items()}
    lines = tomlkit.dumps(given | {"groups": {"acme": ["~/clients/acme"]}}).splitlines()
    return "\n".join(f"# {line}" if " = " in line else line for line in lines)


def _edit(paths: Paths) -> None:
    """A file that is out of reach starts from its last good copy, or its walls would fall."""
    from bridged.host import config
    from bridged.host.atomic_file import save

    if not os.path.lexists(path := Path(paths.config)):
        fresh = f"# Take the # from before a setting to change it. Changes apply as you save.\n\n{_template()}\n"
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            save(path, config.in_force(paths).saved or fresh.encode())
        except OSError as error:
            raise BridgedError(f"{path} can't be made ({error.strerror}); check its folder's permissions") from None
    try:
        click.edit(filename=str(path))
    except click.ClickException:
        raise BridgedError(f"the editor failed; set EDITOR, or open {path} yourself") from None


def _show(result: Message) -> None:
    say(f"# {short_path(result['path'])}" + ("" if result["exists"] else " does not exist"))
    say(plain(result["text"].rstrip()) or "# Every setting has its default.")
    if not result["text"].strip():
        say(f"\n{_template()}")
    tell("`bridgectl config --edit` opens the file; --json gives every setting in force.")
    if result["trouble"]:
        tell(result["trouble"])


@command("config", _show, "config", "config --edit", "config --use-defaults")
@click.option("--edit", is_flag=True, help="Open config.toml in your editor, making it first if need be.")
@click.option("--use-defaults", is_flag=True, help="After removing config.toml: drop the settings that it held.")
def settings(use_defaults: bool, edit: bool) -> Message:
    """Show the settings, or open them with --edit."""
    import msgspec

    from bridged.host import config
    from bridged.host.charsets import decode_own

    paths = Paths()
    if use_defaults:
        if os.path.lexists(paths.config):
            raise BridgedError(f"{paths.config} is still there; remove it first, or edit it")
        Path(paths.last_config).unlink(missing_ok=True)
    if edit:
        _edit(paths)
    found = config.in_force(paths)
    return {
        "path": paths.config,
        "exists": os.path.exists(paths.config),
        "text": decode_own(found.saved or b""),
        "settings": msgspec.to_builtins(found.config),
        "trouble": found.trouble and f"{found.trouble}. {config.WHILE_OUT_OF_REACH}.",
    }

"""The settings with which Codex leaves out our hooks or MCP server."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bridged.agents.agent import Ban
from bridged.host.charsets import decode
from bridged.host.paths import head_of

_SYSTEM = Path("/etc/codex")
_REQUIREMENTS = _SYSTEM / "requirements.toml"


def read_toml(path: Path) -> dict[str, Any] | None:
    """Empty if it is missing, and None if it is broken."""
    try:
        return tomllib.loads(decode(head_of(path)))
    except (ValueError, RecursionError):
        return None


def _layers(config: Path) -> list[Path]:
    """The first to have a key decides it."""
    return [_REQUIREMENTS, _SYSTEM / "managed_config.toml", config, _SYSTEM / "config.toml"]


def _in_force(files: list[Path], *keys: str) -> tuple[object, Path | None]:
    for file in files:
        value: object = read_toml(file)
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            return value, file
    return None, None


def hook_bans(config: Path) -> Iterator[Ban]:
    if _in_force([_REQUIREMENTS], "allow_managed_hooks_only")[0]:
        yield Ban("allow_managed_hooks_only", _REQUIREMENTS)
    for name in ("hooks", "codex_hooks"):  # the second is its earlier name
        is_on, file = _in_force(_layers(config), "features", name)
        if file and is_on is False:
            yield Ban(f"features.{name}", file)


def server_bans(config: Path, name: str) -> Iterator[Ban]:
    allowed = _in_force([_REQUIREMENTS], "mcp_servers")[0]
    if isinstance(allowed, dict) and name not in allowed:
        yield Ban("mcp_servers", _REQUIREMENTS)
    is_on, file = _in_force(_layers(config), "mcp_servers", name, "enabled")
    if file and is_on is False:
        yield Ban(f"mcp_servers.{name}.enabled", file)

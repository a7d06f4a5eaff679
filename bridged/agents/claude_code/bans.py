"""The settings with which Claude Code leaves out our hooks, MCP server or skills."""

import os
from collections.abc import Iterator, Sequence

from bridged.agents.agent import Ban, Part
from bridged.agents.claude_code.settings import MANAGED_FOLDER, in_force

_PLUGINS_ONLY, _MANAGED_HOOKS_ONLY = "strictPluginOnlyCustomization", "allowManagedHooksOnly"
_ONLY_SERVERS = f"{MANAGED_FOLDER}/managed-mcp.json"  # if it exists, no other server is loaded


def bans(managed: list[str], others: list[str], part: Part, plugin: str) -> Iterator[Ban]:
    """plugin/scripts/find.sh knows those that a plugin escapes."""
    if part == "hooks":
        is_off, file = in_force([*managed, *others], ["disableAllHooks"])
        if file and is_off:
            yield Ban("disableAllHooks", file)
        is_on, file = in_force(managed, [_MANAGED_HOOKS_ONLY])
        if file and is_on and in_force(managed, ["enabledPlugins", plugin])[0] is not True:
            yield Ban(_MANAGED_HOOKS_ONLY, file)
    if part == "mcp" and os.path.exists(_ONLY_SERVERS):
        yield Ban("mcpServers", _ONLY_SERVERS)
    for file in () if plugin else managed:  # the lists of several files add up
        locked = in_force([file], [_PLUGINS_ONLY])[0]
        if part in locked if isinstance(locked, list) else locked:
            yield Ban(_PLUGINS_ONLY, file)


def server_bans(managed: list[str], others: list[str], name: str, command: Sequence[str]) -> Iterator[Ban]:
    by_name, by_command = {"serverName": name}, {"serverCommand": list(command)}
    for file, denied in _lists([*managed, *others], "deniedMcpServers").items():
        if by_name in denied or by_command in denied:
            yield Ban("deniedMcpServers", file)
    is_managed_only = in_force(managed, ["allowManagedMcpServersOnly"])[0]
    lists = _lists(managed if is_managed_only else [*managed, *others], "allowedMcpServers")
    allowed = [entry for entries in lists.values() for entry in entries if isinstance(entry, dict)]
    # Once any command is listed, a name is not enough.
    if lists and (by_command if any("serverCommand" in entry for entry in allowed) else by_name) not in allowed:
        yield Ban("allowedMcpServers", next(iter(lists)))


def _lists(files: list[str], key: str) -> dict[str, list[object]]:
    return {file: found for file in files if isinstance(found := in_force([file], [key])[0], list)}

"""Our entry among an agent's MCP servers. It is known by what it runs, whatever its name."""

from collections.abc import Collection
from typing import Any

from bridged.agents.agent import Footprint
from bridged.host import environment
from bridged.host.origin import AGENT_VARIABLE
from bridged.host.paths import Paths
from bridged.install.programs import command_for, runs
from bridged.install.settings_file import Json, SettingsFile

DEFAULT_NAME = "bridged"


def entry(footprint: Footprint, paths: Paths, earlier: Json) -> Json:
    """Keeps whatever the user has added to the earlier entry."""
    program, *args = command_for("bridgectl")
    replaced = ("BRIDGED_HOME", "CLAUDE_CONFIG_DIR") if footprint.agent else ("BRIDGED_HOME",)
    variables = {name: value for name, value in variables_of(earlier).items() if name not in replaced}
    if footprint.agent:  # it may pass on few variables, and a daemon started without these would miss its config
        variables |= environment.places(paths) | {AGENT_VARIABLE: footprint.agent}
    variables |= {"BRIDGED_HOME": paths.chosen_home} if paths.chosen_home else {}
    return earlier | {**footprint.server_options, "command": program, "args": [*args, "mcp"], "env": variables}


def variables_of(server: Json) -> Json:
    return server["env"] if isinstance(server.get("env"), dict) else {}


def words_of(server: Any) -> list[str]:
    """The command up to `bridgectl`, if the server is ours. Otherwise nothing."""
    match server:
        case {"command": str(program), "args": [*args, "mcp"]}:
            words = [program, *map(str, args)]
            return words if runs("bridgectl", words) else []
    return []


def home_of(server: Json) -> str | None:
    return str(home) if (home := variables_of(server).get("BRIDGED_HOME")) else None


def ours(file: SettingsFile, key: str, homes: Collection[str | None]) -> Json:
    """One under another name, for a state folder that is not among these, is a second one that the user has added."""
    return {
        name: server
        for name, server in file.section(key).items()
        if words_of(server) and (name == DEFAULT_NAME or home_of(server) in homes)
    }


def removed(file: SettingsFile, key: str, homes: Collection[str | None], displaced: Json) -> Json:
    """Each name of ours goes back to the server that had it."""
    if not (mine := ours(file, key, homes)):
        return file.content
    servers = {
        name: displaced[name] if name in mine else server
        for name, server in file.section(key).items()
        if name not in mine or name in displaced
    }
    return {name: value for name, value in (file.content | {key: servers}).items() if name != key or servers}

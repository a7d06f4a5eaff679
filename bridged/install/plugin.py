"""bridged as a plugin of the agent, which brings the hooks, the MCP server and the skills without `install`.

Where there are both, the plugin's scripts leave the hooks and the server to what `install` wrote, and `install` leaves
the skills to the plugin, which has no way to withdraw them.
Where managed settings allow only what a plugin brings, the plugin does the work.
"""

import os
import re
from pathlib import Path

from bridged.agents.agent import Agent
from bridged.install.settings_file import SettingsFile

NAME = "bridged"  # of the marketplace too
ID = f"{NAME}@{NAME}"
MARKS = r"plugin-told-(missing|transcripts)(-sdk)?"  # in the state folder, from plugin/scripts/notices
_SWITCHES = "enabledPlugins"

# These three say what plugin/scripts/find.sh does.
_OWN_HOOK = re.compile(r" -P .*/bridge-hook'? \|\| true$")
_VARIABLES = ("PIPX_BIN_DIR", "UV_TOOL_BIN_DIR", "XDG_BIN_HOME")
_FOLDERS = ("~/.local/bin", "/opt/homebrew/bin", "/usr/local/bin")


def is_enabled_in(settings: SettingsFile) -> bool:
    switches = settings.content.get(_SWITCHES)
    return isinstance(switches, dict) and switches.get(ID) is True


def is_enabled_here(agent: Agent) -> bool:
    """A project's settings may turn it on or off."""
    return agent.setting(_SWITCHES, ID)[0] is True


def gives_way_to(command: str) -> bool:
    return bool(_OWN_HOOK.search(command))


def hook_script() -> Path | None:
    """The one that the plugin would run, in this environment."""
    folders = [*os.get_exec_path(), *(os.environ.get(name, "") for name in _VARIABLES)]
    folders += map(os.path.expanduser, _FOLDERS)
    scripts = (Path(folder, "bridge-hook") for folder in folders if os.path.isabs(folder))
    return next((each for each in scripts if os.path.isfile(each) and os.path.isfile(each.parent / "bridgectl")), None)

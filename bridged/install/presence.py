"""Which agents bridged is installed in, for this state folder, and what their settings keep them from loading."""

import contextlib
from collections.abc import Iterator

from bridged.agents.agent import Agent, Ban, Part
from bridged.host.paths import Paths
from bridged.install import hooks, plugin
from bridged.install.files import SetupError
from bridged.install.receipt import receipt_path
from bridged.install.settings_file import SettingsFile
from bridged.wire.records import Check

_NAMES: dict[Part, str] = {"hooks": "hooks", "mcp": "tools", "skills": "skills"}


def is_installed_in(agent: Agent, paths: Paths) -> bool:
    """Without a receipt, a broken file is none of our business, nor are hooks that serve another state folder."""
    footprint = agent.footprint()
    if receipt_path(paths, footprint).exists() or plugin.is_enabled_here(agent):
        return True
    with contextlib.suppress(SetupError):
        wanted, settings = hooks.assignments(paths, footprint), SettingsFile.read(footprint.hooks, footprint)
        found = (hooks.words_of(handler) for _, handler in hooks.ours(settings))
        return any(not footprint.agent or words[: len(wanted)] == wanted for words in found)
    return False


def finding(part: Part, bans: Iterator[Ban], remedy: str = "") -> Check | None:
    if not (ban := next(bans, None)):
        return None
    what = f'bridged\'s {_NAMES[part]} are switched off by "{ban.setting}" in {ban.file}'
    fix = remedy or "Change that setting, or ask whoever manages the file"
    return Check(part, "failed" if part == "hooks" else "warning", what, fix)


def is_left_to_plugin(agent: Agent, part: Part) -> bool:
    """The client allows that part from the plugin, and not from `install`."""
    return any(agent.bans(part)) and not any(agent.bans(part, plugin.ID))


def banned(agent: Agent, part: Part) -> Check | None:
    if plugin.is_enabled_here(agent):
        return finding(part, agent.bans(part, plugin.ID))
    remedy = "Add bridged as a plugin, which that setting allows" if is_left_to_plugin(agent, part) else ""
    return finding(part, agent.bans(part), remedy)

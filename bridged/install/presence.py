"""Which agents bridged is installed in, for this state folder."""

import contextlib

from bridged.agents.agent import Agent
from bridged.host.paths import Paths
from bridged.install import hooks, plugin
from bridged.install.files import SetupError
from bridged.install.receipt import receipt_path
from bridged.install.settings_file import SettingsFile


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

"""The agents, by the name that their hooks give."""

from importlib import import_module
from pathlib import Path

from bridged.agents.agent import Agent
from bridged.agents.roster import PACKAGES
from bridged.agents.settings import installed_homes
from bridged.host.paths import Paths

Agents = dict[str, Agent]
DEFAULT_AGENT = "claude"
_KINDS: dict[str, type[Agent]] = {
    name: import_module(f"{PACKAGES[name].__name__}.client").AGENT for name in (DEFAULT_AGENT, *PACKAGES)
}


def known_agents(paths: Paths) -> Agents:
    """The default first, and each with the folder of settings that this environment gives it."""
    return {name: kind(paths) for name, kind in _KINDS.items()}


def keeper_of(note: Path, agents: Agents) -> Agent:
    """The one whose folders hold it, or else the default."""
    return next((agent for agent in agents.values() if agent.may_keep_notes_at(note)), agents[DEFAULT_AGENT])


def in_every_home(paths: Paths) -> list[Agent]:
    """Those, and one for each other folder that bridged was installed in."""
    recorded = (kind(paths, home) for name, kind in _KINDS.items() for home in installed_homes(name, paths))
    return list({agent.footprint().prefix: agent for agent in (*known_agents(paths).values(), *recorded)}.values())

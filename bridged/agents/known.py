"""The agents, by the name that their hooks give."""

from pathlib import Path

from bridged.agents.agent import Agent
from bridged.agents.claude_code.client import ClaudeCode
from bridged.agents.codex.client import Codex
from bridged.agents.gemini.client import Gemini
from bridged.agents.settings import installed_homes
from bridged.host.paths import Paths

Agents = dict[str, Agent]
DEFAULT_AGENT = "claude"
_OTHERS: dict[str, type[Codex | Gemini]] = {"codex": Codex, "gemini": Gemini}


def known_agents(paths: Paths) -> Agents:
    """Each with the folder of settings that this environment gives it."""
    return {DEFAULT_AGENT: ClaudeCode(paths)} | {name: kind(paths) for name, kind in _OTHERS.items()}


def keeper_of(note: Path, agents: Agents) -> Agent:
    """The one whose folders hold it, or else the default."""
    return next((agent for agent in agents.values() if agent.may_keep_notes_at(note)), agents[DEFAULT_AGENT])


def in_every_home(paths: Paths) -> list[Agent]:
    """Those, and one for each other folder that bridged was installed in."""
    recorded = (kind(paths, home) for name, kind in _OTHERS.items() for home in installed_homes(name, paths))
    return list({agent.footprint().prefix: agent for agent in (*known_agents(paths).values(), *recorded)}.values())

"""The agents, by the name that their hooks give."""

from bridged.agents.agent import Agent
from bridged.agents.claude_code.client import ClaudeCode
from bridged.paths import Paths

Agents = dict[str, Agent]
DEFAULT_AGENT = "claude"


def known_agents(paths: Paths) -> Agents:
    return {DEFAULT_AGENT: ClaudeCode(paths)}

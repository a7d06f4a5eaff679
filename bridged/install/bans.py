"""What `install` and `doctor` say of a setting that keeps a client from loading a part of bridged."""

from collections.abc import Iterator

from bridged.agents.agent import Agent, Ban, Part
from bridged.install import plugin
from bridged.wire.records import Check

_NAMES: dict[Part, str] = {"hooks": "hooks", "mcp": "tools", "skills": "skills"}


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

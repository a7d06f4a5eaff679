"""Codex's files: those that `install` edits, and those that can silence bridged."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from bridged.agents.agent import Agent, Ban, Footprint, Part, PlacedHook
from bridged.agents.codex.approvals import unapproved, without_approvals
from bridged.agents.codex.events import EVENTS, moment_of
from bridged.agents.codex.settings import hook_bans, read_toml, server_bans
from bridged.agents.codex.transcript import row_in
from bridged.agents.events import reply_to
from bridged.agents.homes import prefix_for
from bridged.agents.moment import HookCall, Moment, Remark
from bridged.host.paths import Paths
from bridged.wire.records import Check


class Codex(Agent):
    title = "Codex"
    works_through_shell = True
    row_in = staticmethod(row_in)

    def __init__(self, paths: Paths, home: Path | None = None) -> None:
        self._home = home or Path(os.path.abspath(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")))
        self._hooks, self._config = self._home / "hooks.json", self._home / "config.toml"

    def footprint(self) -> Footprint:
        return Footprint(
            prefix=prefix_for("codex", self._home),
            hooks=self._hooks,
            events=EVENTS,
            ticks_per_second=1,
            servers=[self._config],
            servers_key="mcp_servers",
            server_options={},  # with `required`, Codex would refuse to start once bridged's program is gone
            skills=self._home / "skills",
            agent="codex",
            without_approvals=lambda config, hooks: without_approvals(config, self._hooks, hooks),
        )

    def moment(self, call: HookCall) -> Moment | None:
        return moment_of(call)

    def reply(self, moment: Moment, remark: Remark) -> str:
        return reply_to(moment, remark)

    def bans(self, part: Part, plugin: str = "") -> Iterator[Ban]:
        return hook_bans(self._config) if part == "hooks" else iter(())

    def server_bans(self, name: str, command: Sequence[str]) -> Iterator[Ban]:
        return server_bans(self._config, name)

    def hook_checks(self, hooks: Sequence[PlacedHook]) -> Iterator[Check]:
        if (config := read_toml(self._config)) is not None:  # the check of the MCP server reports a broken one
            yield from unapproved(config, self._hooks, hooks)

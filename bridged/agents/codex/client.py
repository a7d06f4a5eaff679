"""Codex's files: those that `install` edits, and those that can silence bridged."""

import os
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bridged.agents.agent import Agent, Ban, Expect, Footprint, Part, PlacedHook, Root
from bridged.agents.codex import NAME
from bridged.agents.codex.approvals import unapproved, without_approvals
from bridged.agents.codex.events import EVENTS, moment_of
from bridged.agents.codex.transcript import FOLDERS, row_in, transcripts_in
from bridged.agents.settings import Layers, installed_homes, prefix_for
from bridged.agents.step import Transcript
from bridged.host.charsets import decode
from bridged.host.paths import Paths, head_of
from bridged.wire.records import Check

_SYSTEM = Path("/etc/codex")
# Its working files, and its retellings of conversations, which would get round the user's answer on reading those.
_NOT_NOTES = ("raw_memories.md", "phase2_workspace_diff.md", "rollout_summaries")


def read_toml(path: Path) -> dict[str, Any] | None:
    """Empty if it is missing, and None if it is broken."""
    try:
        return tomllib.loads(decode(head_of(path)))
    except (ValueError, RecursionError):
        return None


class Codex(Agent):
    title = "Codex"
    works_through_shell = True
    moment = staticmethod(moment_of)
    row_in = staticmethod(row_in)

    def __init__(self, paths: Paths, home: Path | None = None) -> None:
        self._home = home or Path(os.path.abspath(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")))
        self._paths = paths
        self._hooks, self._config = self._home / "hooks.json", self._home / "config.toml"
        self._required = Layers(read_toml, [_SYSTEM / "requirements.toml"])
        files = [*self._required.files, _SYSTEM / "managed_config.toml", self._config, _SYSTEM / "config.toml"]
        self._settings = Layers(read_toml, files)

    def footprint(self) -> Footprint:
        return Footprint(
            prefix=prefix_for(NAME, self._home),
            hooks=self._hooks,
            events=EVENTS,
            ticks_per_second=1,
            servers=[self._config],
            servers_key="mcp_servers",
            server_options={},  # with `required`, Codex would refuse to start once bridged's program is gone
            skills=self._home / "skills",
            agent=NAME,
            without_approvals=lambda config, hooks: without_approvals(config, self._hooks, hooks),
        )

    def instruction_files(self, top: str) -> list[str]:
        return [str(Path(top, "AGENTS.md")), str(self._home / "AGENTS.md")]

    def roots(self, expect: Expect, unreadable: dict[str, str]) -> Iterator[Root]:
        """None until bridged is installed in it: its memories would otherwise reach other agents unasked."""
        for home in installed_homes(NAME, self._paths):
            for top in FOLDERS:  # so that a transcript is seen to come or go
                expect(str(home / top))
                for folder, _, _ in os.walk(home / top):
                    expect(os.path.join(folder, "*"))
            expect(str(config := home / "config.toml"))
            if any(is_on is True for is_on, _ in Layers(read_toml, [config]).values("features", "memories")):
                folder = str(home / "memories")
                yield Root(folder, folder, "auto-memory", None, left_out=_NOT_NOTES, is_mixed=True)

    def may_keep_notes_at(self, path: Path) -> bool:
        return any(path.is_relative_to(home / "memories") for home in installed_homes(NAME, self._paths))

    def transcripts(self) -> Iterator[Transcript]:
        homes = installed_homes(NAME, self._paths) or [self._home]
        return iter({each.name: each for home in homes for each in transcripts_in(home)}.values())

    def resuming(self, session: str) -> list[str]:
        return ["codex", "resume", session]

    def bans(self, part: Part, plugin: str = "") -> Iterator[Ban]:
        if part == "hooks":
            yield from (ban for is_on, ban in self._required.values("allow_managed_hooks_only") if is_on)
            for name in ("hooks", "codex_hooks"):  # the second is its earlier name
                yield from self._settings.switched_off("features", name)

    def server_bans(self, name: str, command: Sequence[str]) -> Iterator[Ban]:
        for allowed, ban in self._required.values("mcp_servers"):
            if isinstance(allowed, dict) and name not in allowed:
                yield ban
        yield from self._settings.switched_off("mcp_servers", name, "enabled")

    def hook_checks(self, hooks: Sequence[PlacedHook]) -> Iterator[Check]:
        if (config := read_toml(self._config)) is not None:  # the check of the MCP server reports a broken one
            yield from unapproved(config, self._hooks, hooks)


AGENT: type[Agent] = Codex

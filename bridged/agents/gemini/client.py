"""Gemini CLI's files and folders: those that `install` edits, and those where it keeps notes."""

import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bridged.agents.agent import (
    INDEX_FILE,
    MEMORY_FOLDER,
    Agent,
    Ban,
    Claim,
    Expect,
    Footprint,
    Loaded,
    Part,
    PlacedHook,
    PolicyFile,
    Retention,
)
from bridged.agents.gemini import NAME
from bridged.agents.gemini.events import EVENTS, Subagents, gemini_reply, moment_of
from bridged.agents.gemini.settings import HOOK_NAME, bans, read_json, retention, server_bans, untrusted
from bridged.agents.gemini.transcript import launched_in, row_in, transcripts_in
from bridged.agents.moment import HookCall, Moment, Remark
from bridged.agents.settings import installed_homes, prefix_for
from bridged.agents.step import Transcript
from bridged.host.paths import Paths
from bridged.wire.records import Check

_RULE = '[[rule]]\nmcpName = "{server}"\ntoolName = "{tool}"\ndecision = "allow"\npriority = 100\n'
_MAX_WAITING = 100


class Gemini(Agent):
    title = "Gemini CLI"
    reply = staticmethod(gemini_reply)
    row_in = staticmethod(row_in)

    def __init__(self, paths: Paths, home: Path | None = None) -> None:
        self._paths = paths
        self._home = home or Path(
            os.path.abspath(os.path.expanduser(os.environ.get("GEMINI_CLI_HOME") or "~")), ".gemini"
        )
        self._subagents = Subagents()
        self._lock = threading.Lock()
        self._waiting: dict[tuple[str, str], Remark] = {}  # by session and command

    def footprint(self) -> Footprint:
        return Footprint(
            prefix=prefix_for(NAME, self._home),
            hooks=self._home / "settings.json",
            events=EVENTS,
            ticks_per_second=1000,
            servers=[self._home / "settings.json"],
            servers_key="mcpServers",
            server_options={},  # not `trust`, which would let every tool run unasked
            skills=self._home / "skills",
            agent=NAME,
            hook_options={"name": HOOK_NAME},
            has_comments=True,
            policy=PolicyFile(self._home / "policies" / "bridged.toml", _RULE),
        )

    def bans(self, part: Part, plugin: str = "") -> Iterator[Ban]:
        return bans(self._home, part)

    def server_bans(self, name: str, command: Sequence[str]) -> Iterator[Ban]:
        return server_bans(self._home, name)

    def hook_checks(self, hooks: Sequence[PlacedHook]) -> Iterator[Check]:
        return untrusted(self._home, Path(os.path.realpath(".")))

    def moment(self, call: HookCall) -> Moment | None:
        return moment_of(call, self._subagents)

    def due(self, moment: Moment, remark: Remark | None) -> Remark | None:
        """Before a call, it takes only a refusal. A mere warning waits for the call's result.

        A script's briefing waits for its prompt: Gemini would put it in front, and then not see a slash command.
        """
        key = moment.session, moment.command or moment.path
        is_early = moment.trigger in ("command", "edit") or (moment.trigger == "start" and moment.is_headless)
        with self._lock:
            if is_early and remark and not remark.holds:
                self._waiting[key] = remark
                if len(self._waiting) > _MAX_WAITING:  # the user may decline a command
                    del self._waiting[next(iter(self._waiting))]
                return None
            if moment.trigger in ("output", "failure", "file", "prompt") and (warning := self._waiting.pop(key, None)):
                return replace(warning, context=f"{warning.context}\n{remark.context}") if remark else warning
        return remark

    def claims(self, expect: Expect) -> Iterator[Claim]:
        """None until bridged is installed in it: its notes would otherwise reach other agents unasked."""
        for home in installed_homes(NAME, self._paths):
            expect(str(projects := home / "tmp"))
            expect(str(projects / "*"))
            for folder in sorted(projects.glob("*/")):
                expect(str(folder / ".project_root"))
                expect(str(folder / "chats" / "*"))  # so that a transcript is seen to come or go
                expect(str(notes := folder / MEMORY_FOLDER))
                if os.path.isdir(notes) and (cwd := launched_in(folder)):
                    yield Claim(str(notes), cwd, drafts=[str(notes / "skills")])

    def transcripts(self) -> Iterator[Transcript]:
        homes = installed_homes(NAME, self._paths) or [self._home]
        return iter({each.name: each for home in homes for each in transcripts_in(home)}.values())

    def resuming(self, session: str) -> list[str]:
        return ["gemini", "--resume", session]

    def retention(self) -> Retention | None:
        return retention(self._home)

    def instruction_files(self, top: str) -> list[str]:
        return [os.path.join(top, "GEMINI.md"), str(self._home / "GEMINI.md")]

    def may_keep_notes_at(self, path: Path) -> bool:
        return any(parent.match(f".gemini/tmp/*/{MEMORY_FOLDER}") for parent in path.parents)

    def loaded(self, slug: str, launched_in: str) -> Loaded | None:
        for home in installed_homes(NAME, self._paths):
            names = read_json(home / "projects.json").get("projects")
            if isinstance(names, dict) and launched_in in names:
                return Loaded(str(home / "tmp" / str(names[launched_in]) / MEMORY_FOLDER / INDEX_FILE), len)
        return None


AGENT: type[Agent] = Gemini

"""Claude Code's files and folders: those that `install` edits, those where it keeps notes, and `doctor`'s checks."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bridged.agents.agent import (
    INDEX_FILE,
    Agent,
    AllowList,
    Ban,
    Expect,
    Footprint,
    Loaded,
    Part,
    Retention,
    Role,
    Root,
)
from bridged.agents.claude_code.events import EVENTS, moment_of
from bridged.agents.claude_code.index_file import LOADED_CHARACTERS, LOADED_LINES, counted_size, loaded_head
from bridged.agents.claude_code.prompts import typed_and_pasted
from bridged.agents.claude_code.settings import (
    MEMORY_DIRECTORY,
    bans,
    in_force,
    managed_settings,
    memory_directory,
    project_settings,
    read_settings,
    server_bans,
)
from bridged.agents.claude_code.slugs import memory_folder, projects_folder
from bridged.agents.claude_code.transcript import row_in, transcripts_in
from bridged.agents.step import Transcript
from bridged.host.charsets import decode
from bridged.host.paths import Paths, head_of
from bridged.host.repositories import checkout_of, root_of
from bridged.wire.records import Check

_FOR_SOME_PATHS = re.compile(rb"\W*---.*?^paths:", re.DOTALL | re.MULTILINE)
_AGENT_FOLDERS = (".claude/agent-memory", ".claude/agent-memory-local")


class ClaudeCode(Agent):
    title = "Claude Code"
    index_limit = f"{LOADED_LINES} lines and {LOADED_CHARACTERS:,} characters"
    loaded_head = staticmethod(loaded_head)
    typed_and_pasted = staticmethod(typed_and_pasted)
    moment = staticmethod(moment_of)
    row_in = staticmethod(row_in)

    def __init__(self, paths: Paths, home: Path | None = None) -> None:
        self._home = str(home or paths.claude)
        self._settings = os.path.join(self._home, "settings.json")

    def footprint(self) -> Footprint:
        legacy = Path(self._home, ".config.json")  # its earliest versions', and still read if it exists
        usual = Path(self._home if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home(), ".claude.json")
        return Footprint(
            prefix="",
            hooks=Path(self._settings),
            end_of_reply="PostToolBatch",
            events=EVENTS,
            ticks_per_second=1,
            servers=[legacy, usual] if legacy.exists() else [usual, legacy],
            servers_key="mcpServers",
            server_options={"type": "stdio"},
            skills=Path(self._home, "skills"),
            allow_list=AllowList("permissions", "allow", "mcp__{server}__{tool}"),
        )

    def setting(self, *keys: str) -> tuple[Any, str | None]:
        return in_force([*managed_settings(self._home), *self._settings_here()], keys)

    def _settings_here(self) -> list[str]:
        return [*project_settings(os.path.realpath(".")), self._settings]

    def bans(self, part: Part, plugin: str = "") -> Iterator[Ban]:
        return bans(managed_settings(self._home), self._settings_here(), part, plugin)

    def server_bans(self, name: str, command: Sequence[str]) -> Iterator[Ban]:
        return server_bans(managed_settings(self._home), self._settings_here(), name, command)

    def checks(self, nameable: Callable[[str], bool]) -> Iterator[Check]:
        yield auto_memory(self)
        yield from index_files(self, self._home, nameable)

    def roots(self, expect: Expect, unreadable: dict[str, str]) -> Iterator[Root]:
        expect(projects := projects_folder(self._home))
        expect(os.path.join(projects, "*"))
        try:
            slugs = sorted(os.listdir(projects))
        except OSError as error:
            slugs = []
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                unreadable[projects] = error.strerror or str(error)
        for slug in slugs:
            if os.path.isdir(os.path.join(projects, slug)):
                yield Root(memory_folder(self._home, slug), f"projects/{slug}/memory", "claude-code", slug)
        yield Root(os.path.join(self._home, "agent-memory"), "agent-memory", "auto-memory", None)
        expect(self._settings)
        if folder := memory_directory(read_settings(self._managed_memory() or self._settings, unreadable)):
            yield Root(folder, folder, "auto-memory", None)

    def transcripts(self) -> Iterator[Transcript]:
        return transcripts_in(self._home)

    def resuming(self, session: str) -> list[str]:
        return ["claude", "--resume", session]

    def retention(self) -> Retention:
        return Retention(("cleanupPeriodDays",), self.setting("cleanupPeriodDays")[0], 3650)

    def may_keep_notes_at(self, path: Path) -> bool:
        spellings = (projects := projects_folder(self._home), os.path.realpath(projects))
        return any(map(path.is_relative_to, spellings)) or any(f"/{each}/" in f"{path}/" for each in _AGENT_FOLDERS)

    def common_folder(self) -> str | None:
        return memory_directory(read_settings(self._managed_memory() or self._settings))

    def _managed_memory(self) -> str | None:
        """The organisation's settings file that decides where memory goes, if one does."""
        return in_force(managed_settings(self._home), [MEMORY_DIRECTORY])[1]

    def _named_memory(self, launched_in: str) -> tuple[str | None, str | None]:
        """The project's settings file that decides it, if one does, and the folder that it names."""
        for file in () if self._managed_memory() else project_settings(launched_in):
            if isinstance((settings := read_settings(file)).get(MEMORY_DIRECTORY), str):
                return file, memory_directory(settings)
        return None, None

    def loaded(self, slug: str, launched_in: str) -> Loaded:
        file, named = self._named_memory(launched_in)
        folder = (named if file else self.common_folder()) or memory_folder(self._home, slug)
        return Loaded(os.path.join(folder, INDEX_FILE), loaded_head)

    def instruction_files(self, top: str) -> list[str]:
        own = [os.path.join(top, name) for name in ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")]
        rules = sorted(glob.glob(f"{glob.escape(top)}/.claude/rules/**/*.md", recursive=True))
        always = [path for path in rules if not _FOR_SOME_PATHS.match(head_of(path, 2000))]
        fallback = [] if any(map(os.path.exists, own)) else [os.path.join(top, "AGENTS.md")]
        return [*own, *always, *fallback, os.path.join(self._home, "CLAUDE.md")]

    def session_folders(
        self, slug: str, launched_in: str, known: Mapping[str, str]
    ) -> dict[str, tuple[str, Role] | None]:
        launched_in, root = os.path.realpath(launched_in), root_of(launched_in)
        checkout = checkout_of(launched_in) or launched_in
        below = os.path.relpath(launched_in, checkout)
        folders: dict[str, tuple[str, Role] | None] = {}
        for relative in (
            os.path.normpath(os.path.join(place, name)) for place in (below, ".") for name in _AGENT_FOLDERS
        ):
            name, main = f"{slug}/{relative}", os.path.join(root, relative)
            if os.path.realpath(main) != os.path.realpath(os.path.join(self._home, "agent-memory")):  # not in ~
                # Every worktree has a copy of this folder. One is taken: the main checkout's, if it has one.
                choices = (main, known.get(name, main), os.path.join(checkout, relative))
                folders[name] = next(filter(os.path.isdir, choices), main), "agents"
        # A sub-folder with settings of its own has a folder of its own, beside the one of the top.
        file, named = self._named_memory(launched_in)
        name = os.path.normpath(f"{slug}/{'.' if file == project_settings(root)[0] else below}/memory")
        if named and named != self.common_folder():
            folders[name] = named, "memory"
        elif checkout == root:  # a worktree may be on a branch without the setting
            folders[name] = None
        return folders


def auto_memory(agent: Agent) -> Check:
    what = "Switched off in {}, so Claude Code writes no new notes"
    value, where = agent.variable("CLAUDE_CODE_DISABLE_AUTO_MEMORY")
    if value in ("1", "true", "yes", "on"):
        return Check("auto-memory", "failed", what.format(where), "Unset CLAUDE_CODE_DISABLE_AUTO_MEMORY")
    enabled, file = agent.setting("autoMemoryEnabled")
    if enabled is False and value not in ("0", "false", "no", "off"):
        return Check("auto-memory", "failed", what.format(file), 'Remove "autoMemoryEnabled" from it')
    return Check("auto-memory", "ok", "Switched on")


def index_files(agent: Agent, home: str, nameable: Callable[[str], bool]) -> Iterator[Check]:
    indexes = {
        path: str(path) if nameable(path.parts[-3]) else "One that `doctor --all-groups` names"
        for path in sorted(Path(home).glob("projects/*/memory/MEMORY.md"))
    }
    if folder := memory_directory({MEMORY_DIRECTORY: agent.setting(MEMORY_DIRECTORY)[0]}):
        indexes[Path(folder, "MEMORY.md")] = f"{folder}/MEMORY.md"
    overflowing = list(filter(None, map(_overflow, indexes, indexes.values())))
    yield from overflowing or [Check("MEMORY.md", "ok", "None is too long for Claude Code to load")]


def _overflow(path: Path, name: str) -> Check | None:
    lines, characters = counted_size(decode(head_of(path)))  # the daemon lists one that it can't read as skipped
    if lines > LOADED_LINES:
        size = f"{lines:,} lines, and Claude Code loads only {LOADED_LINES}"
    elif characters > LOADED_CHARACTERS:
        size = f"{characters:,} characters, and Claude Code loads only {LOADED_CHARACTERS:,}"
    else:
        return None
    fix = "Ask Claude to move detail into topic files; meanwhile bridged still searches all of it"
    return Check("MEMORY.md", "warning", f"{name} has {size}", fix)


AGENT: type[Agent] = ClaudeCode

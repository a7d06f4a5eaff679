"""What `doctor` checks of Claude Code's own memory."""

from collections.abc import Callable, Iterator
from pathlib import Path

from bridged.agents.agent import Agent
from bridged.agents.claude_code.index_file import LOADED_CHARACTERS, LOADED_LINES, counted_size
from bridged.agents.claude_code.settings import MEMORY_DIRECTORY, memory_directory
from bridged.host.charsets import decode
from bridged.host.paths import head_of
from bridged.wire.records import Check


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

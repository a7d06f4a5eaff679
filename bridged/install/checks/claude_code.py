"""Checks on Claude Code's side: its hooks, its MCP servers and its own memory."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bridged.agents.claude_code.index_file import LOADED_CHARACTERS, LOADED_LINES, counted_size
from bridged.agents.claude_code.settings import MEMORY_DIRECTORY, memory_directory, project_settings
from bridged.charsets import decode
from bridged.install import files, hooks, servers
from bridged.install.checks.result import Finding
from bridged.install.claude_files import JsonFile, servers_paths, settings_path
from bridged.install.files import SetupError
from bridged.install.programs import command_for
from bridged.paths import Paths

_INSTALL = "Run `bridgectl install`"
_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


def examine(paths: Paths, nameable: Callable[[str], bool]) -> Iterator[Finding]:
    checks: dict[str, Callable[[Paths], Finding]] = {"hooks": _hooks, "mcp": _server, "auto-memory": _auto_memory}
    for name, check in checks.items():
        try:
            yield check(paths)
        except SetupError as error:
            yield Finding.from_message(name, error.message, _INSTALL)
    yield from _indexes(paths, nameable)


def _in_force(paths: Paths, *keys: str) -> tuple[Any, Path | None]:
    """A setting as Claude Code would see it if launched here, and the file that decides it."""
    for path in (*map(Path, project_settings(os.path.realpath("."))), settings_path(paths)):
        with contextlib.suppress(SetupError, KeyError, TypeError):  # Claude Code ignores a broken file
            value: Any = JsonFile.read(path).content
            for key in keys:
                value = value[key]
            return value, path.absolute()
    return None, None


def _variable(paths: Paths, name: str) -> tuple[str, str]:
    """Its value in lower case, and where it is set."""
    value, file = _in_force(paths, "env", name)
    return str(value if file else os.environ.get(name, "")).lower(), str(file or "this shell's environment")


def _wrong_program(check: str, words: list[str], home: str | None, paths: Paths) -> Finding | None:
    programs = [word for word in words if not word.startswith("-") and "=" not in word.partition("/")[0]]
    for program in programs:
        if not os.path.exists(os.path.expanduser(os.path.expandvars(program))) and not shutil.which(program):
            return Finding(check, "failed", f"Claude Code is told to run {program}, which is gone", _INSTALL)
    if (home and os.path.realpath(home)) != (paths.chosen_home and os.path.realpath(paths.chosen_home)):
        what = f"Claude Code uses {home or 'the default state folder'}, and this shell uses {paths.state}"
        return Finding(check, "failed", what, "Give BRIDGED_HOME the value that you want, and run `bridgectl install`")
    script = programs[-1]
    if os.path.isabs(script) and os.path.realpath(script) != os.path.realpath(
        command_for(os.path.basename(script))[-1]
    ):
        return Finding(check, "warning", f"Claude Code runs another installation, {script}", _INSTALL)
    return None


def _hooks(paths: Paths) -> Finding:
    settings = JsonFile.read(settings_path(paths))
    found = dict(hooks.ours(settings))
    if not found:
        return Finding("hooks", "failed", f"Not in {settings.path}, so nothing is recalled", _INSTALL)
    if missing := [event for event in hooks.EVENTS if event not in found]:
        return Finding("hooks", "failed", f"{settings.path} has none for {', '.join(missing)}", _INSTALL)
    disabled, file = _in_force(paths, "disableAllHooks")
    if disabled:
        return Finding("hooks", "failed", f"All hooks are switched off in {file}", 'Remove "disableAllHooks" from it')
    for handler in found.values():
        if wrong := _wrong_program("hooks", hooks.words_of(handler), hooks.home_of(handler), paths):
            return wrong
    value, where = _variable(paths, "BRIDGED_DISABLE")
    if value not in ("", *_OFF):
        return Finding("hooks", "warning", f"BRIDGED_DISABLE silences them, in {where}", "Unset it")
    return Finding("hooks", "ok", f"All {len(hooks.EVENTS)} are in {settings.path}")


def _server(paths: Paths) -> Finding:
    file = JsonFile.read(servers_paths(paths)[0])
    homes = hooks.homes_in(JsonFile.read(settings_path(paths))) | {paths.chosen_home}
    if not (found := servers.ours(file, homes)):
        return Finding("mcp", "warning", f"Not in {file.path}, so the model has no search tool", _INSTALL)
    for server in found.values():
        if wrong := _wrong_program("mcp", servers.words_of(server), servers.home_of(server), paths):
            return wrong
    return Finding("mcp", "ok", f'Registered as "{next(iter(found))}" in {file.path}')


def _auto_memory(paths: Paths) -> Finding:
    what = "Switched off in {}, so Claude Code writes no new notes"
    value, where = _variable(paths, "CLAUDE_CODE_DISABLE_AUTO_MEMORY")
    if value in _ON:
        return Finding("auto-memory", "failed", what.format(where), "Unset CLAUDE_CODE_DISABLE_AUTO_MEMORY")
    enabled, file = _in_force(paths, "autoMemoryEnabled")
    if enabled is False and value not in _OFF:
        return Finding("auto-memory", "failed", what.format(file), 'Remove "autoMemoryEnabled" from it')
    return Finding("auto-memory", "ok", "Switched on")


def _indexes(paths: Paths, nameable: Callable[[str], bool]) -> Iterator[Finding]:
    indexes = {
        path: str(path) if nameable(path.parts[-3]) else "One that `doctor --all-groups` names"
        for path in sorted(Path(paths.claude).glob("projects/*/memory/MEMORY.md"))
    }
    if folder := memory_directory({MEMORY_DIRECTORY: _in_force(paths, MEMORY_DIRECTORY)[0]}):
        indexes[Path(folder, "MEMORY.md")] = f"{folder}/MEMORY.md"
    overflowing = list(filter(None, map(_overflow, indexes, indexes.values())))
    yield from overflowing or [Finding("MEMORY.md", "ok", "None is too long for Claude Code to load")]


def _overflow(path: Path, name: str) -> Finding | None:
    try:
        lines, characters = counted_size(decode(files.read(path) or b""))
    except SetupError:  # the daemon lists it as skipped
        return None
    if lines > LOADED_LINES:
        size = f"{lines:,} lines, and Claude Code loads only {LOADED_LINES}"
    elif characters > LOADED_CHARACTERS:
        size = f"{characters:,} characters, and Claude Code loads only {LOADED_CHARACTERS:,}"
    else:
        return None
    fix = "Ask Claude to move detail into topic files; meanwhile bridged still searches all of it"
    return Finding("MEMORY.md", "warning", f"{name} has {size}", fix)

"""Which settings files Claude Code reads, what it makes of `autoMemoryDirectory`, and what it leaves out of ours."""

import contextlib
import glob
import json
import os
import sys
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from operator import getitem
from typing import Any

from bridged.agents.agent import Ban, Part
from bridged.host.charsets import decode
from bridged.host.paths import head_of
from bridged.host.repositories import root_of

MEMORY_DIRECTORY = "autoMemoryDirectory"
MANAGED_FOLDER = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
_PLUGINS_ONLY, _MANAGED_HOOKS_ONLY = "strictPluginOnlyCustomization", "allowManagedHooksOnly"
_ONLY_SERVERS = f"{MANAGED_FOLDER}/managed-mcp.json"  # if it exists, no other server is loaded


def managed_settings(home: str) -> list[str]:
    """An organisation's, which outrank all others: the copy of what its server sent, and then this machine's."""
    drop_ins = sorted(glob.glob(f"{MANAGED_FOLDER}/managed-settings.d/*.json"), reverse=True)
    return [os.path.join(home, "remote-settings.json"), *drop_ins, f"{MANAGED_FOLDER}/managed-settings.json"]


def project_settings(launched_in: str) -> list[str]:
    """The first to have a key decides it. The main checkout's local file counts in every sub-folder and worktree."""
    local, shared = ".claude/settings.local.json", ".claude/settings.json"
    return [
        os.path.join(*parts) for parts in ((root_of(launched_in), local), (launched_in, local), (launched_in, shared))
    ]


def in_force(files: list[str], keys: Sequence[str]) -> tuple[Any, str | None]:
    """A setting, and the first file that has it. Claude Code ignores a broken one, as `int` makes one with NaN."""
    for file in files:
        with contextlib.suppress(ValueError, RecursionError, KeyError, TypeError):
            return reduce(getitem, keys, json.loads(head_of(file).decode("utf-8-sig"), parse_constant=int)), file
    return None, None


def memory_directory(settings: dict[str, Any]) -> str | None:
    """It counts only if it is below `/`, or below `~/`. Any other text means the default folder."""
    folder = settings.get(MEMORY_DIRECTORY)
    if not (isinstance(folder, str) and folder.startswith(("/", "~/")) and folder.isprintable()):
        return None
    below = os.path.normpath(folder.removeprefix("~").lstrip("/"))
    return None if below.partition("/")[0] in (".", "..") else os.path.normpath(os.path.expanduser(folder))


def flagged_memory(pid: str, launched_in: str) -> str:
    """The folder that `--settings` names, inline or in a file, for a running client. Only Linux shows its arguments."""
    words = os.fsdecode(head_of(f"/proc/{pid}/cmdline")).replace("--settings=", "--settings\0").split("\0")
    for given in (value.strip() for flag, value in pairwise(words) if flag == "--settings"):
        with contextlib.suppress(ValueError, RecursionError):
            settings = json.loads(given) if given.startswith("{") else read_settings(os.path.join(launched_in, given))
            return memory_directory(settings) or ""
    return ""


def read_settings(path: str, unreadable: dict[str, str] | None = None) -> dict[str, Any]:
    """One of Claude Code's settings files. Like Claude Code, we take a broken one as empty."""
    text = decode(head_of(path))
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError) as error:
        if unreadable is not None and "autoMemoryDirectory" in text:
            unreadable[path] = f"it names autoMemoryDirectory and is not valid JSON: {error}"
        return {}
    return settings if isinstance(settings, dict) else {}


def bans(managed: list[str], others: list[str], part: Part, plugin: str) -> Iterator[Ban]:
    """plugin/scripts/find.sh knows those that a plugin escapes."""
    if part == "hooks":
        is_off, file = in_force([*managed, *others], ["disableAllHooks"])
        if file and is_off:
            yield Ban("disableAllHooks", file)
        is_on, file = in_force(managed, [_MANAGED_HOOKS_ONLY])
        if file and is_on and in_force(managed, ["enabledPlugins", plugin])[0] is not True:
            yield Ban(_MANAGED_HOOKS_ONLY, file)
    if part == "mcp" and os.path.exists(_ONLY_SERVERS):
        yield Ban("mcpServers", _ONLY_SERVERS)
    for file in () if plugin else managed:  # the lists of several files add up
        locked = in_force([file], [_PLUGINS_ONLY])[0]
        if part in locked if isinstance(locked, list) else locked:
            yield Ban(_PLUGINS_ONLY, file)


def server_bans(managed: list[str], others: list[str], name: str, command: Sequence[str]) -> Iterator[Ban]:
    by_name, by_command = {"serverName": name}, {"serverCommand": list(command)}
    for file, denied in _lists([*managed, *others], "deniedMcpServers").items():
        if by_name in denied or by_command in denied:
            yield Ban("deniedMcpServers", file)
    is_managed_only = in_force(managed, ["allowManagedMcpServersOnly"])[0]
    lists = _lists(managed if is_managed_only else [*managed, *others], "allowedMcpServers")
    allowed = [entry for entries in lists.values() for entry in entries if isinstance(entry, dict)]
    # Once any command is listed, a name is not enough.
    if lists and (by_command if any("serverCommand" in entry for entry in allowed) else by_name) not in allowed:
        yield Ban("allowedMcpServers", next(iter(lists)))


def _lists(files: list[str], key: str) -> dict[str, list[object]]:
    return {file: found for file in files if isinstance(found := in_force([file], [key])[0], list)}

"""Which settings files Claude Code reads, and what it makes of `autoMemoryDirectory`."""

import contextlib
import glob
import json
import os
import sys
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from operator import getitem
from typing import Any

from bridged.host.charsets import decode
from bridged.host.paths import head_of
from bridged.host.repositories import root_of

MEMORY_DIRECTORY = "autoMemoryDirectory"
MANAGED_FOLDER = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"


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

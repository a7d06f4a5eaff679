"""The settings with which Gemini CLI leaves out our hooks, MCP server or skills, or deletes its transcripts."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bridged.agents.agent import Ban, Part, Retention
from bridged.agents.settings import Layers, blanked
from bridged.host.charsets import decode
from bridged.host.paths import head_of
from bridged.host.repositories import real_path
from bridged.wire.records import Check

HOOK_NAME = "bridged"
_SYSTEM = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"


def read_json(path: Path) -> dict[str, Any]:
    """Empty if it is missing or broken."""
    try:
        content = json.loads(blanked(decode(head_of(path))))
    except (ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _layers(home: Path) -> Layers:
    """For a session in the current folder."""
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{_SYSTEM}/settings.json")
    defaults = Path(os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.parent / "system-defaults.json")
    local = Path(os.path.realpath("."), ".gemini/settings.json")
    return Layers(read_json, [system, local, home / "settings.json", defaults])


def bans(home: Path, part: Part) -> Iterator[Ban]:
    settings = _layers(home)
    if part == "hooks":
        yield from settings.switched_off("hooksConfig", "enabled")
        yield from (ban for names, ban in settings.lists("hooksConfig", "disabled") if HOOK_NAME in names)
    elif part == "skills":
        yield from settings.switched_off("skills", "enabled")


def server_bans(home: Path, name: str) -> Iterator[Ban]:
    settings = _layers(home)
    yield from (ban for names, ban in settings.lists("mcp", "allowed") if names and name not in names)
    yield from (ban for names, ban in settings.lists("mcp", "excluded") if name in names)
    yield from Layers(read_json, [home / "mcp-server-enablement.json"]).switched_off(name.lower(), "enabled")


def retention(home: Path) -> Retention | None:
    settings, keys = _layers(home), ("general", "sessionRetention", "maxAge")
    if settings.switched_off(*keys[:2], "enabled"):
        return None
    return Retention(keys, next((age for age, _ in settings.values(*keys)), None), "3650d")


def untrusted(home: Path, folder: Path) -> Iterator[Check]:
    """The longest rule that covers the folder decides."""
    system, _, *others = _layers(home).files  # a folder has no say in whether it is trusted
    if Layers(read_json, [system, *others]).switched_off("security", "folderTrust", "enabled"):
        return
    rules = read_json(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home / "trustedFolders.json"))
    tops = {rule: os.path.dirname(rule) if level == "TRUST_PARENT" else rule for rule, level in rules.items()}
    covering = [rule for rule, top in tops.items() if "\0" not in top and folder.is_relative_to(real_path(top))]
    is_trusted = bool(covering) and rules[max(covering, key=len)] in ("TRUST_FOLDER", "TRUST_PARENT")
    if not is_trusted and os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") != "true":
        what = f"Gemini CLI runs hooks and MCP servers only in folders that you trust, and {folder} is not one"
        yield Check("trust", "warning", what, "Start `gemini` in each project, and trust its folder when asked")

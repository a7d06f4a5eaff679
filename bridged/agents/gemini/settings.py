"""The settings with which Gemini CLI runs none of our hooks."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bridged.agents.agent import PlacedHook
from bridged.agents.json_comments import blanked
from bridged.charsets import decode
from bridged.file_head import head_of
from bridged.operations import Check
from bridged.repositories import real_path


def read_json(path: Path) -> dict[str, Any]:
    """Empty if it is missing or broken."""
    try:
        content = json.loads(blanked(decode(head_of(path))))
    except (ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def switched_off(file: Path, hooks: Sequence[PlacedHook]) -> Iterator[Check]:
    names = [hook.handler.get("name") or hook.handler["command"] for hook in hooks]
    match read_json(file).get("hooksConfig"):
        case {"enabled": False}:
            yield Check("hooks", "failed", f"All hooks are switched off in {file}", 'Remove "hooksConfig.enabled"')
        case {"disabled": list(disabled)} if any(name in disabled for name in names):
            what = f"bridged's hooks are switched off in {file}"
            yield Check("hooks", "failed", what, 'Take them out of "hooksConfig.disabled"')


def untrusted(home: Path, folder: Path) -> Iterator[Check]:
    """The longest rule that covers the folder decides."""
    match read_json(home / "settings.json"):
        case {"security": {"folderTrust": {"enabled": False}}}:
            return
    rules = read_json(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home / "trustedFolders.json"))
    tops = {rule: os.path.dirname(rule) if level == "TRUST_PARENT" else rule for rule, level in rules.items()}
    covering = [rule for rule, top in tops.items() if "\0" not in top and folder.is_relative_to(real_path(top))]
    is_trusted = bool(covering) and rules[max(covering, key=len)] in ("TRUST_FOLDER", "TRUST_PARENT")
    if not is_trusted and os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") != "true":
        what = f"Gemini CLI runs hooks and MCP servers only in folders that you trust, and {folder} is not one"
        yield Check("trust", "warning", what, "Start `gemini` in each project, and trust its folder when asked")

"""Codex runs a hook only once the user has approved it, and records that in config.toml. We never add a record."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bridged.agents.agent import PlacedHook
from bridged.wire.records import Check

_HOW = "Start `codex`, type /hooks, and trust the hooks that run bridge-hook"


def _label(event: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()


def _records(config: dict[str, Any]) -> dict[str, Any]:
    match config:
        case {"hooks": {"state": dict(records)}}:
            return records
    return {}


def _keys(config: dict[str, Any], file: Path, hook: PlacedHook) -> list[str]:
    """A record goes by the hook's file, whose folder may be spelled through a link, and by its place there."""
    end, real = f":{_label(hook.event)}:{hook.group}:{hook.index}", os.path.realpath(file)
    keys = (key for key in _records(config) if key.endswith(end) and "\0" not in key)
    return [key for key in keys if os.path.realpath(key.removesuffix(end)) == real]


def _hash(hook: PlacedHook) -> str:
    handler = {"async": False, "timeout": 600} | dict(hook.handler)  # Codex fills in its defaults first
    identity = {"event_name": _label(hook.event), "hooks": [handler]}
    identity |= {"matcher": hook.matcher} if hook.matcher else {}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode(errors='replace')).hexdigest()}"


def _standing(config: dict[str, Any], file: Path, hook: PlacedHook) -> str | None:
    """Why Codex skips it."""
    found = (_records(config)[key] for key in _keys(config, file, hook))
    records = [record for record in found if isinstance(record, dict)]
    if any(record.get("enabled") is False for record in records):
        return "you have switched off"
    if not (hashes := [record["trusted_hash"] for record in records if "trusted_hash" in record]):
        return "you have not approved"
    return None if _hash(hook) in hashes else "have changed since you approved them"


def unapproved(config: dict[str, Any], file: Path, hooks: Sequence[PlacedHook]) -> Iterator[Check]:
    events: dict[str, list[str]] = {}
    for hook in hooks:
        if standing := _standing(config, file, hook):
            events.setdefault(standing, []).append(hook.event)
    for standing, skipped in events.items():
        yield Check("approval", "failed", f"Codex skips the hooks that {standing}: {', '.join(skipped)}", _HOW)
    if hooks and not events:
        yield Check("approval", "ok", f"All {len(hooks)} hooks are approved in Codex")


def without_approvals(config: dict[str, Any], file: Path, hooks: Sequence[PlacedHook]) -> dict[str, Any]:
    if not (ours := {key for hook in hooks for key in _keys(config, file, hook)}):
        return config
    records = {key: record for key, record in _records(config).items() if key not in ours}
    section = {key: value for key, value in (config["hooks"] | {"state": records}).items() if key != "state" or value}
    return {key: value for key, value in (config | {"hooks": section}).items() if key != "hooks" or value}

"""Where in a project's folder the stores are."""

import os
import re

from bridged.host.paths import head_of
from bridged.transfer.foreign.cells import parsed
from bridged.wire.errors import BridgedError

USUAL = (
    ".swarm/agentdb-memory.db",
    ".swarm/memory.db",
    "agentdb.db",
    ".claude-flow/data/auto-memory-store.json",
    ".claude-flow/neural/patterns.json",
    ".claude-flow/memory/store.json",
    "memory/memory-store.json",
)
ENDINGS = (".db", ".sqlite", ".rvf", ".json", ".json.gz")

_TELLING_NAME = re.compile(r"memory|agentdb|ruflo|export|\.rvf$", re.IGNORECASE)
_MAX_CONFIG_BYTES = 1 << 20


def usual_stores(folder: str) -> list[str]:
    paths = [os.path.join(folder, place) for place in USUAL]
    if moved := _persist_path(folder):
        paths += [os.path.join(folder, moved, name) for name in ("agentdb-memory.db", "memory.db")]
    return [path for path in paths if _may_exist(path)]


def possible_stores(folder: str) -> list[str]:
    """An export has whatever name its user gave it."""
    try:
        paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.lower().endswith(ENDINGS)]
    except OSError as error:
        raise BridgedError(f"the folder can't be listed ({error.strerror}); give a store's path") from error
    return list(filter(os.path.isfile, paths))


def has_telling_name(path: str) -> bool:
    return _TELLING_NAME.search(os.path.basename(path)) is not None


def _may_exist(path: str) -> bool:
    """A store behind a folder that we may not enter is reported, not passed over."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _persist_path(folder: str) -> str | None:
    value = parsed(head_of(os.path.join(folder, "claude-flow.config.json"), _MAX_CONFIG_BYTES))
    for key in ("memory", "persistPath"):
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else None

"""Looks into the databases from outside the daemon, and changes nothing."""

import contextlib
import os
import sqlite3
from pathlib import Path
from typing import Any

from bridged import service
from bridged.client import Client
from bridged.errors import BridgedError
from bridged.paths import Paths

_STATUS_SECONDS = 10


def query(paths: Paths, database: str, sql: str) -> list[Any]:
    # Even a read-only connection leaves -wal and -shm files behind, unless it is told that nothing can change.
    at_rest = service.running_pid(paths) is None and not os.path.exists(f"{database}-wal")
    address = Path(database).as_uri() + ("?immutable=1" if at_rest else "?mode=ro")
    with contextlib.closing(sqlite3.connect(address, uri=True)) as connection:
        return connection.execute(sql).fetchall()


def stored_memories(paths: Paths) -> int | None:
    """How many patterns, episodes and skills there are; None if that can't be told."""
    with contextlib.suppress(BridgedError, OSError), Client(autostart=False, timeout=_STATUS_SECONDS) as client:
        service.connect(paths, _STATUS_SECONDS).close()
        entries = client.status()["entries"]
        return sum(entries[kind] for kind in ("pattern", "episode", "skill"))
    if not os.path.exists(paths.memory_db):
        return 0
    try:
        if not query(paths, paths.memory_db, "SELECT 1 FROM sqlite_master WHERE name = 'memories'"):
            return 0
        return int(query(paths, paths.memory_db, "SELECT count(*) FROM memories")[0][0])
    except sqlite3.Error:
        return None

"""Looks into the databases from outside the daemon, and changes nothing."""

import contextlib
import os
import sqlite3
from pathlib import Path
from typing import Any

from bridged.host import service
from bridged.host.paths import Paths


def query(paths: Paths, database: str, sql: str) -> list[Any]:
    # Even a read-only connection leaves -wal and -shm files behind, unless it is told that nothing can change.
    at_rest = service.running_pid(paths) is None and not os.path.exists(f"{database}-wal")
    address = Path(database).as_uri() + ("?immutable=1" if at_rest else "?mode=ro")
    with contextlib.closing(sqlite3.connect(address, uri=True)) as connection:
        return connection.execute(sql).fetchall()


def stored_memories(paths: Paths) -> int | None:
    """How many patterns, episodes and skills there are, archived ones included; None if that can't be told."""
    if not os.path.exists(paths.memory_db):
        return 0
    try:
        if not query(paths, paths.memory_db, "SELECT 1 FROM sqlite_master WHERE name = 'memories'"):
            return 0
        return int(query(paths, paths.memory_db, "SELECT count(*) FROM memories")[0][0])
    except sqlite3.Error:
        return None

"""Verified, rotated copies of memory.db."""

import calendar
import contextlib
import os
import sqlite3
import time
from collections.abc import Collection
from pathlib import Path

from bridged.store import memories
from bridged.store.memory_db import MemoryDb
from bridged.store.sqlite import connect, is_damage, transaction

KEPT = 7
_NAME = "memory-%Y%m%d-%H%M%S"


def existing(folder: str) -> list[Path]:
    """The newest first."""
    return sorted(Path(folder).glob("memory-*.db"), reverse=True)


def taken(backup: Path) -> float:
    """From its name, since forgetting a memory rewrites every backup."""
    try:
        return calendar.timegm(time.strptime(backup.stem.rpartition("-")[0], _NAME))
    except ValueError:  # the user's own copy
        return backup.stat().st_mtime


def take(memory: MemoryDb, folder: str) -> Path:
    """A copy that fails its check is not kept, and pushes no good one out."""
    os.makedirs(folder, 0o700, exist_ok=True)
    draft = Path(folder, "draft")
    now = time.time()
    final = Path(folder, time.strftime(_NAME, time.gmtime(now)) + f"-{int(now % 1 * 1000):03}.db")
    with memory.lock:  # or a memory could be forgotten while its copy is still a draft
        try:
            draft.unlink(missing_ok=True)
            memory.read("VACUUM INTO ?", str(draft))
            with contextlib.closing(connect(str(draft))) as copy:
                [(verdict,)] = copy.execute("PRAGMA integrity_check(1)").fetchall()
            if verdict != "ok":
                raise sqlite3.DatabaseError(f"the backup failed its check: {verdict}")
            with open(draft, "rb") as file:
                os.fsync(file.fileno())
            draft.rename(final)
        finally:
            draft.unlink(missing_ok=True)
        if not any(Path(folder).parent.glob("memory.db.damaged-*")):  # until then, an old one is what the user needs
            for old in existing(folder)[KEPT:]:
                old.unlink()
    return final


def scrub(folder: str, ids: Collection[str]) -> None:
    """A backup too damaged to edit is deleted: it would still hold the text, and could restore nothing."""
    for path in existing(folder):
        try:
            with contextlib.closing(connect(str(path))) as copy:
                with transaction(copy):
                    memories.erase(copy, ids)
                    copy.executemany(
                        "INSERT OR IGNORE INTO tombstones (id, identity, time, scrubbed) VALUES (?, '-', ?, 1)",
                        [(id, time.time()) for id in ids],
                    )
                copy.execute("VACUUM")
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            path.unlink()
    Path(folder, "draft").unlink(missing_ok=True)

"""Verified, rotated copies of memory.db."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Collection
from pathlib import Path

from bridged.host.atomic_file import flush_to_disk
from bridged.memories import table
from bridged.store.backup_files import existing, is_ours, next_path
from bridged.store.memory_db import MemoryDb
from bridged.store.sqlite import connect, is_damage, transaction

KEPT = 7


def take(memory: MemoryDb, folder: str) -> Path:
    """A copy that fails its check is not kept, and pushes no good one out."""
    os.makedirs(folder, 0o700, exist_ok=True)
    draft = Path(folder, "draft")
    with memory.lock:  # or a memory could be forgotten while its copy is still a draft
        final = next_path(folder)
        try:
            draft.unlink(missing_ok=True)
            memory.read("VACUUM INTO ?", str(draft))
            with contextlib.closing(connect(str(draft))) as copy:
                [(verdict,)] = copy.execute("PRAGMA integrity_check(1)").fetchall()
            if verdict != "ok":
                raise sqlite3.DatabaseError(f"the backup failed its check: {verdict}")
            with open(draft, "rb") as file:
                flush_to_disk(file.fileno())
            draft.rename(final)
        finally:
            draft.unlink(missing_ok=True)
        if not any(Path(folder).parent.glob("memory.db.damaged-*")):  # until then, an old one is what the user needs
            for old in list(filter(is_ours, existing(folder)))[KEPT:]:
                old.unlink()
    return final


def scrub(folder: str, ids: Collection[str]) -> None:
    """One of ours that is too damaged to edit is deleted: it would still hold the text, and could restore nothing."""
    for path in existing(folder):
        try:
            with contextlib.closing(connect(str(path))) as copy:
                with transaction(copy):
                    table.erase(copy, ids)
                    copy.executemany(
                        "INSERT OR IGNORE INTO tombstones (id, identity, time, scrubbed) VALUES (?, '-', ?, 1)",
                        [(id, time.time()) for id in ids],
                    )
                copy.execute("VACUUM")
        except sqlite3.DatabaseError as error:
            if is_damage(error) and is_ours(path):
                path.unlink()
            elif not is_damage(error):
                raise
    Path(folder, "draft").unlink(missing_ok=True)

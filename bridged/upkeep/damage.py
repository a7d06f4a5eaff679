"""Opens memory.db without ever writing to a damaged one. That is set aside, and the user is led to a backup."""

import contextlib
import json
import os
import shlex
import sqlite3
import time
from pathlib import Path

from bridged.host.paths import Paths
from bridged.index.collection import Collection
from bridged.memories import backups
from bridged.memories.texts import content_of, title_of
from bridged.store import backup_files, memory_db
from bridged.store.memory_db import MemoryDb
from bridged.store.sqlite import is_out_of_room, read_only
from bridged.wire.errors import BridgedError
from bridged.wire.records import Problem, timestamp


def fault_of(path: str | Path, *, may_be_new: bool = False) -> str | None:
    """Why a memory.db, or a backup of one, can't be trusted. A newer format is refused outright."""
    try:
        with read_only(path) as sql:
            [(version,)] = sql.execute("PRAGMA user_version").fetchall()
            [(verdict,)] = sql.execute("PRAGMA integrity_check(1)").fetchall()
            if verdict != "ok":
                return " ".join(str(verdict).split())
            if version > memory_db.FORMAT:
                raise BridgedError(
                    f"{path} has format {version}, and this bridged reads up to {memory_db.FORMAT}; upgrade bridged"
                )
            if version == 0:
                return None if may_be_new else "it is empty"
            for (table,) in sql.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
                sql.execute(f'SELECT * FROM "{table}"').fetchall()
            for kind, fields in sql.execute("SELECT kind, fields FROM memories").fetchall():
                title_of(kind, parsed := json.loads(fields)), content_of(kind, parsed)
    except sqlite3.Error as error:
        if is_out_of_room(error):
            raise
        return str(error).partition(" with text")[0]  # SQLite would quote the memory
    except (ValueError, LookupError, TypeError, AttributeError):
        return "a stored memory is garbled"
    return None


def open_memory(paths: Paths, index: Collection) -> MemoryDb:
    with index.read() as snapshot:
        may_be_new = not backup_files.existing(paths.backups) and not snapshot.catalog.sources.counts["agentdb"]
    if os.path.exists(paths.memory_db) and (fault := fault_of(paths.memory_db, may_be_new=may_be_new)):
        _set_aside(paths, index, fault)
    return MemoryDb(paths.memory_db, before_migration=lambda memory: backups.take(memory, paths.backups))


def _set_aside(paths: Paths, index: Collection, fault: str) -> None:
    """The index still has the text of what the backup lacks, and is about to drop it, so that is written out first."""
    aside = f"{paths.memory_db}.damaged-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}"
    backup = next((path for path in backup_files.existing(paths.backups) if not fault_of(path)), None)
    saved: dict[str, float] = {}
    if backup:
        with read_only(backup) as sql:
            saved = dict(sql.execute("SELECT id, modified FROM memories"))
    with index.read() as snapshot:
        stored = snapshot.catalog.entries(snapshot.catalog.sources.among(["agentdb"]))
        lacking = [entry for entry in stored if saved.get(entry.id, -1) < entry.modified]
        texts = dict(zip((entry.slot for entry in lacking), snapshot.texts(lacking), strict=True))
    report = {
        "fault": fault,
        "backup": backup and str(backup),
        "taken": backup and timestamp(backup_files.taken(backup)),
        "lacks": [
            {"id": each.id, "project": each.project, "title": each.title, "text": texts[each.slot]} for each in lacking
        ],
    }
    Path(f"{aside}.json").write_text(json.dumps(report, indent=1, ensure_ascii=False))
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(FileNotFoundError):
            os.rename(paths.memory_db + suffix, aside + suffix)


def set_aside_problem(paths: Paths) -> Problem | None:
    """It stands until the user has moved or deleted the damaged file."""
    for path in sorted(Path(paths.state).glob("memory.db.damaged-*.json"), reverse=True):
        if (damaged := path.with_suffix("")).exists():
            with contextlib.suppress(OSError, ValueError, LookupError):
                report = json.loads(path.read_text())
                number = len(report["lacks"])
                lacks = f"{number} stored {'memory' if number == 1 else 'memories'}"
                lacks += f", whose text is in {path}" if number else ""
                what = f"memory.db was damaged ({report['fault']}) and is set aside as {damaged}; notes are unaffected"
                last = "move the damaged file and its .json out of that folder"
                if report["backup"]:
                    fix = f"Run `bridgectl restore {shlex.quote(report['backup'])}`. "
                    fix += f"It lacks feedback since {report['taken']}, and {lacks}. Then {last}"
                else:
                    fix = f"There is no sound backup. The index knew of {lacks}. Store again what you need, then {last}"
                return Problem(what, fix, "memory")
    return None

"""What each run of upkeep changed and why, and what the user has undone. It holds ids, never a memory's text."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection

from bridged.index.document import Place
from bridged.store.memory_db import MemoryDb
from bridged.wire.records import Action

_EMPTY_RUNS_KEPT = 50


@dataclass(frozen=True)
class JournalChange:
    action: Action
    id: str
    # The memory that it was folded into or promoted to. For storing: when it had last changed, and when the run was.
    other: str
    reason: str
    place: Place | None  # of the memory; None in a change from format 1

    @property
    def version(self) -> float:
        """The one that storing replaced; 0 if the memory was new, or has been forgotten."""
        return float(self.other.partition(" ")[0] or 0)


@dataclass(frozen=True)
class JournalRun:
    run: str
    job: str
    time: float
    undone: float | None
    asked_by: str | None = None  # a group; "" for the projects in none; None for the schedule, or for all groups


class Journal:
    def __init__(self, memory: MemoryDb) -> None:
        self._memory = memory

    def record(
        self, sql: Connection, job: str, changes: Sequence[JournalChange], now: float, asked_by: str | None
    ) -> str:
        """In the transaction that makes the changes."""
        run = "r" + os.urandom(4).hex()
        sql.execute("INSERT INTO runs VALUES (?, ?, ?, NULL, ?)", (run, job, now, asked_by))
        rows = [
            (run, change.action, change.id, change.other, change.reason, json.dumps(change.place and change.place[:3]))
            for change in changes
        ]
        sql.executemany("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", rows)
        empty = "SELECT run FROM runs WHERE run NOT IN (SELECT run FROM changes) ORDER BY time DESC LIMIT -1 OFFSET ?"
        sql.execute(f"DELETE FROM runs WHERE run IN ({empty})", (_EMPTY_RUNS_KEPT,))
        return run

    def runs(self) -> list[JournalRun]:
        return [JournalRun(*row) for row in self._memory.read("SELECT * FROM runs ORDER BY time DESC")]

    def find(self, run: str) -> JournalRun | None:
        return next((JournalRun(*row) for row in self._memory.read("SELECT * FROM runs WHERE run = ?", run)), None)

    def changes(self, run: str) -> list[JournalChange]:
        rows = self._memory.read("SELECT action, id, other, reason, place FROM changes WHERE run = ?", run)
        return [
            JournalChange(action, id, other, why, at and Place(*json.loads(at))) for action, id, other, why, at in rows
        ]

    def pairs(self, action: Action) -> set[tuple[str, str]]:
        return set(self._memory.read("SELECT id, other FROM changes WHERE action = ?", action))

    def exemptions(self, action: Action) -> set[tuple[str, str]]:
        """What the user undid, which no later pass does again."""
        return set(self._memory.read("SELECT id, other FROM exemptions WHERE action = ?", action))

    def is_undone(self, changes: Sequence[JournalChange]) -> bool:
        exempt = "SELECT 1 FROM exemptions WHERE (action, id, other) = (?, ?, ?)"
        return all(self._memory.read(exempt, change.action, change.id, change.other) for change in changes)

    def mark_undone(self, sql: Connection, run: str, changes: Sequence[JournalChange], now: float) -> None:
        """The run counts as undone once every group has undone its part."""
        rows = [(change.action, change.id, change.other) for change in changes]
        sql.executemany("INSERT OR IGNORE INTO exemptions VALUES (?, ?, ?)", rows)
        if self.is_undone(self.changes(run)):
            sql.execute("UPDATE runs SET undone = ? WHERE run = ?", (now, run))

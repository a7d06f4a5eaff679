"""brain.db: the outbox, and the copies of followed projects. All of it can be worked out again from the server."""

import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from bridged.store.sqlite import Database, is_damage

# The outbox holds no text. A row is written before its memory is sent and marked after, so a kill only repeats a send.
_SCHEMA = """
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS outbox (
    id TEXT PRIMARY KEY, home TEXT, folder TEXT, path TEXT, wanted TEXT, sent TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS waiting ON outbox (id) WHERE wanted IS NOT sent;
CREATE TABLE IF NOT EXISTS shelves (
    key INTEGER PRIMARY KEY, project TEXT NOT NULL, author TEXT NOT NULL, machine TEXT NOT NULL, revision TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS copies (
    id TEXT PRIMARY KEY, shelf INTEGER NOT NULL, signature TEXT NOT NULL, identity TEXT NOT NULL, memory BLOB
);
"""
NO_VECTORS = " without vectors"  # ends the signature of what was sent while there was no model


class Outgoing(NamedTuple):
    id: str
    home: str | None
    folder: str | None  # a note's root, which must be readable for the note's absence to count
    path: str | None
    wanted: str | None  # the signature that the server should have; None to remove it


class LocalDb(Database):
    def __init__(self, path: str) -> None:
        try:
            self._open(path)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            Path(path).unlink()
            self._open(path)

    def _open(self, path: str) -> None:
        Path(path).touch(0o600)
        super().__init__(path)
        self._connection.executescript(_SCHEMA)

    def write(self, *steps: tuple[str, Iterable[Sequence[object]]]) -> None:
        """One transaction of statements, each run for each of its rows."""
        with self.writing() as connection:
            for sql, rows in steps:
                connection.executemany(sql, rows)

    def rows(self) -> dict[str, Outgoing]:
        return {row[0]: Outgoing(*row) for row in self.read("SELECT id, home, folder, path, wanted FROM outbox")}

    def enqueue(self, rows: Sequence[Outgoing]) -> None:
        upsert = "ON CONFLICT (id) DO UPDATE SET (home, folder, path, wanted) = (?2, ?3, ?4, ?5)"
        self.write((f"INSERT INTO outbox VALUES (?1, ?2, ?3, ?4, ?5, '') {upsert}", rows))

    def waiting(self, *, has_model: bool) -> list[tuple[str, str | None]]:
        """Ids and wanted signatures, removals first."""
        rows = self.read("SELECT id, wanted, sent FROM outbox WHERE wanted IS NOT sent")
        due = [(id, wanted) for id, wanted, sent in rows if has_model or sent != f"{wanted}{NO_VECTORS}"]
        return sorted(due, key=lambda row: row[1] is not None)

    def agrees_with(self, revisions: Iterable[str]) -> bool:
        return self.read("SELECT value FROM facts WHERE name = 'revisions'") == [(" ".join(sorted(revisions)),)]

    def acknowledge(self, sent: Sequence[tuple[str, str]], removed: Sequence[str], revisions: Iterable[str]) -> None:
        self.write(
            ("UPDATE outbox SET sent = ?2 WHERE id = ?1", sent),
            ("DELETE FROM outbox WHERE id = ?", [(id,) for id in removed]),
            ("INSERT OR REPLACE INTO facts VALUES ('revisions', ?)", [(" ".join(sorted(revisions)),)]),
        )

    def take_servers_word(self, rows: Sequence[Outgoing], revisions: Iterable[str]) -> None:
        """These are what the server holds, whatever was acknowledged."""
        self.write(
            ("UPDATE outbox SET sent = ''", [()]),
            ("INSERT INTO outbox VALUES (?1, ?2, ?3, ?4, ?5, ?5) ON CONFLICT (id) DO UPDATE SET sent = ?5", rows),
            ("INSERT OR REPLACE INTO facts VALUES ('revisions', ?)", [(" ".join(sorted(revisions)),)]),
        )

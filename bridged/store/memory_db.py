"""memory.db: what can't be rebuilt. Every write is on disk when its method returns."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from sqlite3 import Connection
from typing import Any

from bridged.errors import BridgedError
from bridged.store.sqlite import connect, transaction

FORMAT = 1
_SCHEMA = """
CREATE TABLE aliases (old TEXT PRIMARY KEY, new TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX aliases_by_new ON aliases (new);
CREATE TABLE projects (slug TEXT, path TEXT, remote TEXT, PRIMARY KEY (slug, path)) WITHOUT ROWID;
CREATE TABLE folders (name TEXT PRIMARY KEY, project TEXT NOT NULL, path TEXT NOT NULL, role TEXT NOT NULL);
CREATE TABLE links (old TEXT PRIMARY KEY, new TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE marks (id TEXT, mark TEXT, PRIMARY KEY (id, mark)) WITHOUT ROWID;
CREATE TABLE jobs (name TEXT PRIMARY KEY, since REAL NOT NULL, last_run REAL, result TEXT) WITHOUT ROWID;
"""


class MemoryDb:
    def __init__(self, path: str) -> None:
        self.generation = 0  # rises with every write, for caches to compare
        self._lock = threading.RLock()
        self._connection = connect(path)
        [(version,)] = self.read("PRAGMA user_version")
        if version > FORMAT:
            self.close()
            raise BridgedError(f"{path} has format {version} and this bridged reads up to {FORMAT}; upgrade bridged")
        self.read("PRAGMA journal_mode = WAL")
        self.read("PRAGMA synchronous = FULL")
        self.read("PRAGMA fullfsync = ON")
        if version == 0:
            self._connection.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT;")

    def read(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._lock:
            with transaction(self._connection):
                yield self._connection
            self.generation += 1

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def write(self, sql: str, *parameters: object) -> None:
        with self.writing() as connection:
            connection.execute(sql, parameters)

    def record_renames(self, renames: Sequence[tuple[str, str]]) -> None:
        with self.writing() as sql:
            for old, new in renames:
                sql.execute("DELETE FROM aliases WHERE old = ?", (new,))
                sql.execute("UPDATE aliases SET new = ? WHERE new = ?", (new, old))
                sql.execute("INSERT OR REPLACE INTO aliases VALUES (?, ?)", (old, new))
                sql.execute("UPDATE OR REPLACE marks SET id = ? WHERE id = ?", (new, old))

    def renamed_to(self, old: str) -> str | None:
        return next((str(new) for (new,) in self.read("SELECT new FROM aliases WHERE old = ?", old)), None)

    def jobs(self) -> dict[str, tuple[float, float | None, str | None]]:
        """For each job: when it was first scheduled, its last run and that run's result."""
        return {name: (since, last, result) for name, since, last, result in self.read("SELECT * FROM jobs")}

    def record_job(self, name: str, since: float, last_run: float | None, result: str | None) -> None:
        self.write("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?)", name, since, last_run, result)

"""memory.db: what can't be rebuilt. Every write that a user asked for is on disk when its method returns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from sqlite3 import Connection, DatabaseError
from typing import Self

from bridged.store.sqlite import Database, empty_wal, is_damage

_SCHEMA = """
CREATE TABLE memories (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, project TEXT, home TEXT, fields TEXT NOT NULL,
    created REAL NOT NULL, modified REAL NOT NULL, archived TEXT
);
CREATE TABLE versions (id TEXT NOT NULL, modified REAL NOT NULL, fields TEXT NOT NULL, PRIMARY KEY (id, modified));
CREATE TABLE tombstones (id TEXT PRIMARY KEY, identity TEXT NOT NULL, time REAL NOT NULL, scrubbed INTEGER NOT NULL);
CREATE INDEX tombstones_by_identity ON tombstones (identity);

CREATE TABLE tallies (
    id TEXT PRIMARY KEY, helpful INTEGER NOT NULL, unhelpful INTEGER NOT NULL,
    validations INTEGER NOT NULL, validated REAL NOT NULL
) WITHOUT ROWID;
CREATE TABLE marks (id TEXT, mark TEXT, PRIMARY KEY (id, mark)) WITHOUT ROWID;
CREATE TABLE aliases (old TEXT PRIMARY KEY, new TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX aliases_by_new ON aliases (new);

CREATE TABLE projects (slug TEXT, path TEXT, remote TEXT, PRIMARY KEY (slug, path)) WITHOUT ROWID;
CREATE TABLE folders (name TEXT PRIMARY KEY, project TEXT NOT NULL, path TEXT NOT NULL, role TEXT NOT NULL);
CREATE TABLE links (old TEXT PRIMARY KEY, new TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE shares (kind TEXT, key TEXT, name TEXT NOT NULL, PRIMARY KEY (kind, key)) WITHOUT ROWID;

CREATE TABLE runs (run TEXT PRIMARY KEY, job TEXT NOT NULL, time REAL NOT NULL, undone REAL);
CREATE TABLE changes (
    run TEXT, action TEXT, id TEXT, other TEXT, reason TEXT NOT NULL, PRIMARY KEY (run, action, id, other)
) WITHOUT ROWID;
CREATE TABLE exemptions (action TEXT, id TEXT, other TEXT, PRIMARY KEY (action, id, other)) WITHOUT ROWID;
CREATE TABLE jobs (name TEXT PRIMARY KEY, since REAL NOT NULL, last_run REAL, result TEXT) WITHOUT ROWID;
"""


_FORMAT_2 = """
ALTER TABLE tombstones ADD COLUMN home TEXT;
ALTER TABLE runs ADD COLUMN asked_by TEXT;
ALTER TABLE changes ADD COLUMN place TEXT;
CREATE TABLE walls (slug TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE memberships (slug TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE dismissals (mark TEXT PRIMARY KEY, home TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE reviews (mark TEXT PRIMARY KEY, home TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE pauses (
    project TEXT, started REAL, folder TEXT, ended REAL, PRIMARY KEY (project, started, folder)
) WITHOUT ROWID;
CREATE TABLE pause_marks (mark TEXT, project TEXT, started REAL, PRIMARY KEY (mark, project, started)) WITHOUT ROWID;
CREATE TABLE settlements (key TEXT, id TEXT, version TEXT NOT NULL, PRIMARY KEY (key, id)) WITHOUT ROWID;
CREATE TABLE sightings (id TEXT, mark TEXT, PRIMARY KEY (id, mark)) WITHOUT ROWID;
CREATE TABLE traces (id TEXT PRIMARY KEY, home TEXT, fingerprint TEXT NOT NULL, phrases TEXT NOT NULL) WITHOUT ROWID;
"""

# Format 2 had fixes that bridged learned by itself. The triggers keep one archived, whatever writes it.
# It also saved the caller's `project_name` among a memory's fields.
_IS_LEARNED = "kind = 'episode' AND json_type(fields, '$.metadata.learned_by_bridged') NOT NULL"
_ARCHIVE_LEARNED = (
    f"UPDATE memories SET archived = 'learned fixes were withdrawn' WHERE {_IS_LEARNED}"
    " AND archived IS NOT 'learned fixes were withdrawn'"
)
_FORMAT_3 = f"""
{_ARCHIVE_LEARNED};
CREATE TRIGGER archive_learned AFTER INSERT ON memories BEGIN {_ARCHIVE_LEARNED} AND id = new.id; END;
CREATE TRIGGER keep_learned_archived AFTER UPDATE ON memories BEGIN {_ARCHIVE_LEARNED} AND id = new.id; END;
UPDATE memories SET fields = json_remove(fields, '$.project_name') WHERE json_type(fields, '$.project_name') NOT NULL;
UPDATE versions SET fields = json_remove(fields, '$.project_name') WHERE json_type(fields, '$.project_name') NOT NULL;
CREATE TABLE workplaces (folder TEXT, since REAL, root TEXT NOT NULL, PRIMARY KEY (folder, since)) WITHOUT ROWID;
CREATE TABLE ages (id TEXT PRIMARY KEY, gist TEXT NOT NULL, since REAL NOT NULL, stamped REAL) WITHOUT ROWID;
CREATE INDEX ages_by_gist ON ages (gist);
CREATE TABLE exclusions (glob TEXT, reach TEXT, name TEXT, PRIMARY KEY (glob, reach, name)) WITHOUT ROWID;
"""

# Step n takes format n to n + 1. A released step never changes.
MIGRATIONS = [_SCHEMA, _FORMAT_2, _FORMAT_3]
FORMAT = len(MIGRATIONS)


class MemoryDb(Database):
    def __init__(self, path: str, before_migration: Callable[[Self], object] = lambda _: None) -> None:
        super().__init__(path)
        [(version,)] = self.read("PRAGMA user_version")
        self.read("PRAGMA journal_mode = WAL")
        self.read("PRAGMA synchronous = FULL")
        self.read("PRAGMA fullfsync = ON")
        if steps := MIGRATIONS[version:]:
            if version:
                before_migration(self)
            self._connection.executescript(f"BEGIN; {' '.join(steps)} PRAGMA user_version = {len(MIGRATIONS)}; COMMIT;")

    def is_sound(self) -> bool:
        """Read afresh from the disk, past SQLite's cache."""
        try:
            self.read("PRAGMA shrink_memory")
            return self.read("PRAGMA integrity_check(1)") == [("ok",)]
        except DatabaseError as error:
            return not is_damage(error)

    def write(self, sql: str, *parameters: object) -> None:
        with self.writing() as connection:
            connection.execute(sql, parameters)

    @contextmanager
    def writing_unsynced(self) -> Iterator[Connection]:
        """For what is written for every note. It outlives a kill, but only the next sync saves it from a power cut."""
        with self.lock:
            self.read("PRAGMA synchronous = NORMAL")
            try:
                with self.writing() as connection:
                    yield connection
            finally:
                self.read("PRAGMA synchronous = FULL")

    def checkpoint(self) -> bool:
        with self.lock:
            return empty_wal(self._connection)

    def jobs(self) -> dict[str, tuple[float, float | None, str | None]]:
        """For each job: when it was first scheduled, its last run and that run's result."""
        return {name: (since, last, result) for name, since, last, result in self.read("SELECT * FROM jobs")}

    def record_job(self, name: str, since: float, last_run: float | None, result: str | None) -> None:
        self.write("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?)", name, since, last_run, result)

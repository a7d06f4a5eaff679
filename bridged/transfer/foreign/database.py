"""Records out of a SQLite store. Even a read-only connection writes a -shm file, so SQLite only sees a copy."""

import contextlib
import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator

from bridged.host.charsets import decode
from bridged.transfer.foreign.rows import BadStore, NotAStore, RawRow

MAX_DATABASE_BYTES = 4 << 30
MAX_CELL_BYTES = 4 << 20  # ruflo's own limit is a million characters
TOO_LARGE = f"it has a value of over {MAX_CELL_BYTES >> 20} MiB; store a link to it instead"
DAMAGED = "the rest of its table is damaged; run `sqlite3 FILE .recover` on a copy, and migrate the result"

_COPY_ATTEMPTS = 3
_PARTS = ("", "-wal", "-journal")
# A table's name is not enough: other programs have `episodes` and `skills` too.
_SIGNATURES = {
    "memory_entries": {"key", "namespace"},
    "tiered_memory": {"key", "tier"},
    "episodes": {"task", "reward"},
    "skills": {"name", "success_rate"},
    "reasoning_patterns": {"approach"},
    "patterns": {"pattern_data"},
}
_BOOKKEEPING = re.compile(
    r"sqlite_.*|.*_embeddings|.*_fts(_.*)?|agentdb_config|metadata|migration_state|vector_indexes"
)


def read_database(path: str) -> Iterator[RawRow]:
    with tempfile.TemporaryDirectory(prefix="bridged-migrate-") as folder:
        _copy(os.path.realpath(path), copy := os.path.join(folder, "store"))
        with contextlib.closing(sqlite3.connect(copy)) as connection:
            connection.text_factory = _text
            try:
                connection.execute("PRAGMA trusted_schema = OFF")
                tables = _tables(connection)
            except (sqlite3.Error, UnicodeDecodeError) as error:
                raise BadStore(
                    "it is a damaged SQLite database; run `sqlite3 FILE .recover` on a copy, and migrate the result"
                ) from error
            if not any(columns <= set(tables.get(table, ())) for table, columns in _SIGNATURES.items()):
                raise NotAStore(
                    "it is a SQLite database with none of ruflo's or AgentDB's tables; "
                    "give .swarm/agentdb-memory.db, .swarm/memory.db or agentdb.db"
                )
            for table, names in tables.items():
                yield from _records(connection, table, names)


def _copy(path: str, copy: str) -> None:
    """A checkpoint between the copies of a database and its WAL would lose rows, so nothing may change meanwhile."""
    for _ in range(_COPY_ATTEMPTS):
        before = _stamps(path)
        if sum(size for size, _ in before.values()) > MAX_DATABASE_BYTES:
            raise BadStore(f"it is over the limit of {MAX_DATABASE_BYTES >> 30} GiB; export it in parts")
        for part in _PARTS:
            with contextlib.suppress(FileNotFoundError):
                os.remove(copy + part)
            if part in before:
                with contextlib.suppress(FileNotFoundError):
                    shutil.copyfile(path + part, copy + part)
        if _stamps(path) == before:
            return
    raise BadStore("it is being written to; stop ruflo or AgentDB, and migrate again")


def _stamps(path: str) -> dict[str, tuple[int, int]]:
    stamps = {}
    for part in _PARTS:
        if os.path.isfile(path + part):
            with contextlib.suppress(FileNotFoundError):
                found = os.stat(path + part)
                stamps[part] = found.st_size, found.st_mtime_ns
    return stamps


def _text(data: bytes) -> str:
    return data.decode() if data.isascii() else decode(data)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _tables(connection: sqlite3.Connection) -> dict[str, list[str]]:
    """Views, virtual tables and generated columns are left out: reading one runs code from the file."""
    names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0").fetchall()
    columns = "SELECT lower(name) FROM pragma_table_info(?) WHERE name NOT LIKE 'embedding%'"
    return {
        table.lower(): [column for (column,) in connection.execute(columns, (table,))]
        for (table,) in names
        if isinstance(table, str) and not _BOOKKEEPING.fullmatch(table)
    }


def _records(connection: sqlite3.Connection, table: str, columns: list[str]) -> Iterator[RawRow]:
    large = {name: f"length(CAST({name} AS BLOB)) > {MAX_CELL_BYTES}" for name in map(_quoted, columns)}
    selected = [" OR ".join(large.values()) or "0"]
    selected += [f"CASE WHEN {test} THEN NULL ELSE {name} END" for name, test in large.items()]
    count = 0
    try:
        for too_large, *cells in connection.execute(f"SELECT {', '.join(selected)} FROM {_quoted(table)}"):
            count += 1
            yield RawRow(table, count, dict(zip(columns, cells, strict=True)), TOO_LARGE if too_large else None)
    except (sqlite3.Error, UnicodeDecodeError):
        yield RawRow(table, count + 1, {}, DAMAGED)

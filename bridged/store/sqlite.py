"""How the databases are opened and written."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from bridged.wire.errors import BridgedError

_MIN_VERSION = (3, 35)  # the first with RETURNING
_CACHE_KIB = 1024  # the system's page cache does the rest, and is not counted against us


def require_features() -> None:
    """Python uses the system's SQLite, which may be old, or built without what we need."""
    try:
        with closing(sqlite3.connect(":memory:")) as probe:
            probe.executescript("CREATE VIRTUAL TABLE words USING fts5 (text); SELECT * FROM json_each('[]')")
        fault = None if sqlite3.sqlite_version_info >= _MIN_VERSION else "too old"
    except sqlite3.OperationalError as error:
        fault = str(error)
    if fault:
        raise BridgedError(
            f"this Python has SQLite {sqlite3.sqlite_version} ({fault}), and bridged needs 3.35 or later with FTS5 and "
            "JSON; install bridged with a Python that brings its own, such as uv's or conda's"
        )


def connect(path: str) -> sqlite3.Connection:
    """A connection for any thread. Its owner holds a lock around each use."""
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("PRAGMA secure_delete = ON")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def read_only(path: str | Path) -> closing[sqlite3.Connection]:
    """For a file that must not change. Even a read-only connection makes a WAL, unless told that none is needed."""
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    return closing(sqlite3.connect(f"{Path(path).as_uri()}?{mode}", uri=True))


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield
        if connection.in_transaction:
            connection.execute("COMMIT")
    except BaseException:
        if connection.in_transaction:  # a full disk rolls back by itself
            connection.execute("ROLLBACK")
        raise


class Database:
    """One connection, which any thread may use."""

    def __init__(self, path: str) -> None:
        self.lock = threading.RLock()
        self._connection = connect(path)

    @property
    def changes(self) -> int:
        """How many rows have been written since it was opened."""
        return self._connection.total_changes

    def read(self, sql: str, *parameters: object) -> list[Any]:
        with self.lock:
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self.lock, transaction(self._connection):
            yield self._connection

    def close(self) -> None:
        with self.lock:
            self._connection.close()


def is_damage(error: BaseException) -> bool:
    """As opposed to a full disk or a missing permission, which deleting the file would not mend."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_out_of_room(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


def empty_wal(connection: sqlite3.Connection) -> bool:
    """False if another program is reading the database, so that the WAL still holds what was deleted."""
    connection.execute("PRAGMA busy_timeout = 200")  # every request waits meanwhile
    try:
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        connection.execute("PRAGMA busy_timeout = 5000")


def is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY

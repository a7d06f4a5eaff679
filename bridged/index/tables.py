"""All of a collection's SQL. Everything in its database is derived, so deleting the file is always a safe repair."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from bridged.embedding.arrays import Floats, Ints
from bridged.index.catalog import CHUNK_FIELDS, Entry
from bridged.index.document import digest
from bridged.store.sqlite import connect, empty_wal

ORDINAL_BITS = 20  # a keyword row's id is its memory's slot, then its chunk's place in that memory
_CHECKED_IN_A_STEP = 512  # rows
_MERGES_TO_A_REBUILD = 100  # it takes about a thousand to do harm

# These outlive a new parser, so that a text is embedded once. Text ids label the HNSW graph and are never reused.
_LASTING = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS texts (id INTEGER PRIMARY KEY AUTOINCREMENT, hash BLOB UNIQUE NOT NULL, text TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS unused (text_id INTEGER PRIMARY KEY, since REAL NOT NULL);
CREATE TABLE IF NOT EXISTS vectors (text_id INTEGER PRIMARY KEY, vector BLOB NOT NULL);
"""
_PARSED = """
UPDATE texts SET text = '';
DROP TABLE IF EXISTS look_alikes; DROP TABLE IF EXISTS entries; DROP TABLE IF EXISTS contents;
DROP TABLE IF EXISTS uncompared; DROP TABLE IF EXISTS conflicts;
DROP TABLE IF EXISTS occurrences; DROP TABLE IF EXISTS keywords;
CREATE TABLE entries (slot INTEGER PRIMARY KEY, entry BLOB NOT NULL, chunks BLOB NOT NULL, crc INTEGER NOT NULL);
CREATE TABLE contents (slot INTEGER PRIMARY KEY, text TEXT NOT NULL, crc INTEGER NOT NULL);
CREATE TABLE uncompared (slot INTEGER PRIMARY KEY);
CREATE TABLE look_alikes (
    slot INTEGER, other INTEGER, shared INTEGER NOT NULL, disagree INTEGER NOT NULL, PRIMARY KEY (slot, other)
) WITHOUT ROWID;
CREATE INDEX look_alikes_by_other ON look_alikes (other);
CREATE VIRTUAL TABLE keywords USING fts5 (words, extras, tokenize = "ascii tokenchars '-+#'", columnsize = 0);
CREATE VIRTUAL TABLE occurrences USING fts5vocab (keywords, instance);
"""
# One row, since each step of SQLite lets go of the GIL and may wait to get it back.
_OCCURRENCES = """
SELECT group_concat(coalesce(iif(
    instr(value, ' '),
    (SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH 'words:"' || value || '"'),
    (SELECT group_concat(doc) FROM occurrences WHERE term = value)
), ''), ';') FROM json_each(?)
"""
_ENTRY = msgspec.msgpack.Decoder(Entry)


class Damaged(sqlite3.DatabaseError):
    """What our own checks find. It counts as SQLite's own report of corruption does."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def _keys_of(slot: int) -> tuple[int, int]:
    return slot << ORDINAL_BITS, ((slot + 1) << ORDINAL_BITS) - 1


def _is_unit_vector(blob: bytes, dimension: str) -> bool:
    vector = np.frombuffer(blob, np.float32)
    with np.errstate(all="ignore"):
        return len(vector) == int(dimension) and bool(abs(vector @ vector - 1) < 1e-4)


@dataclass(frozen=True)
class Reader:
    sql: sqlite3.Connection

    def fact(self, name: str) -> str | None:
        rows = self.sql.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchall()
        return str(rows[0][0]) if rows else None

    def entries(self) -> Iterator[tuple[Entry, Ints]]:
        for entry, chunks, crc in self.sql.execute("SELECT entry, chunks, crc FROM entries"):
            if zlib.crc32(entry + chunks) != crc:
                raise Damaged("an entry's checksum is wrong")
            yield _ENTRY.decode(entry), np.frombuffer(chunks, np.int32).reshape(CHUNK_FIELDS, -1)

    def contents(self, slots: Sequence[int]) -> dict[int, str]:
        return dict(self._among("SELECT slot, text FROM contents WHERE slot IN ({})", slots))

    def texts(self, text_ids: Sequence[int]) -> dict[int, str]:
        return dict(self._among("SELECT id, text FROM texts WHERE id IN ({})", text_ids))

    def occurrences(self, terms: Sequence[str]) -> dict[str, Ints]:
        """The keyword row of each occurrence of each term, in order. A phrase counts once in a row."""
        rows = self.sql.execute(_OCCURRENCES, (json.dumps(terms),)).fetchone()[0].split(";")
        return {term: np.fromstring(row, np.int64, sep=",") for term, row in zip(terms, rows, strict=True)}

    def known_terms(self, terms: Sequence[str]) -> list[str]:
        sql = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM occurrences WHERE term = value)"
        return [term for (term,) in self.sql.execute(sql, (json.dumps(terms),))]

    def terms_of(self, slot: int) -> set[str]:
        rows = self.sql.execute("SELECT words, extras FROM keywords WHERE rowid BETWEEN ? AND ?", _keys_of(slot))
        return {term for row in rows for column in row for term in column.split()}

    def uncompared(self) -> set[int]:
        return {slot for (slot,) in self.sql.execute("SELECT slot FROM uncompared")}

    def look_alikes(self) -> list[tuple[int, int, int, bool]]:
        return self.sql.execute("SELECT * FROM look_alikes").fetchall()

    def count_embedded(self, text_ids: Sequence[int]) -> int:
        return int(self._among("SELECT count(*) FROM vectors WHERE text_id IN ({})", text_ids)[0][0])

    def vectors(self, text_ids: Sequence[int], dimension: int) -> tuple[Ints, Floats]:
        """Those of the texts that have a vector, in the order of their ids, and the vectors."""
        rows = self._among("SELECT text_id, vector FROM vectors WHERE text_id IN ({}) ORDER BY text_id", text_ids)
        matrix = np.frombuffer(b"".join([row[1] for row in rows]), np.float32).reshape(len(rows), dimension)
        return np.array([row[0] for row in rows], np.int64), matrix

    def _among(self, sql: str, ids: Sequence[int]) -> list[Any]:
        return self.sql.execute(sql.format("SELECT value FROM json_each(?)"), (json.dumps(ids),)).fetchall()


class Writer(Reader):
    def set_fact(self, name: str, value: str) -> None:
        self.sql.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, value))

    def text_id(self, text: str) -> int:
        hashed = digest(text)
        for text_id, blank in self.sql.execute("SELECT id, text = '' FROM texts WHERE hash = ?", (hashed,)).fetchall():
            if blank:
                self.sql.execute("UPDATE texts SET text = ? WHERE id = ?", (text, text_id))
            return int(text_id)
        return self.sql.execute("INSERT INTO texts VALUES (NULL, ?, ?)", (hashed, text)).lastrowid or 0

    def blank_texts(self, text_ids: Sequence[int]) -> None:
        """Of a text that nothing uses, the hash and the vector are kept for a while, in case it comes back."""
        self._among("UPDATE texts SET text = '' WHERE id IN ({})", text_ids)

    def delete_texts(self, text_ids: Sequence[int]) -> None:
        for table, column in (("unused", "text_id"), ("vectors", "text_id"), ("texts", "id")):
            self._among(f"DELETE FROM {table} WHERE {column} IN ({{}})", text_ids)

    def insert(self, entry: Entry, chunks: Ints, content: str, keywords: Sequence[tuple[str, str]]) -> None:
        slot = entry.slot
        self.put_entry(entry, chunks)
        self.sql.execute("INSERT INTO contents VALUES (?, ?, ?)", (slot, content, zlib.crc32(content.encode())))
        rows = [(key, *columns) for key, columns in enumerate(keywords, slot << ORDINAL_BITS)]
        self.sql.executemany("INSERT INTO keywords (rowid, words, extras) VALUES (?, ?, ?)", rows)

    def put_entry(self, entry: Entry, chunks: Ints) -> None:
        blobs = msgspec.msgpack.encode(entry), chunks.tobytes()
        self.sql.execute(
            "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", (entry.slot, *blobs, zlib.crc32(b"".join(blobs)))
        )

    def delete(self, slot: int) -> None:
        self.sql.execute("DELETE FROM look_alikes WHERE other = ?", (slot,))
        for table in ("entries", "contents", "uncompared", "look_alikes"):
            self.sql.execute(f"DELETE FROM {table} WHERE slot = ?", (slot,))
        self.sql.execute("DELETE FROM keywords WHERE rowid BETWEEN ? AND ?", _keys_of(slot))

    def put_look_alikes(self, slot: int, others: Mapping[int, tuple[int, bool]]) -> None:
        for table in ("uncompared", "look_alikes"):
            self.sql.execute(f"DELETE FROM {table} WHERE slot = ?", (slot,))
        rows = [(slot, other, *likeness) for other, likeness in others.items()]
        self.sql.executemany("INSERT INTO look_alikes VALUES (?, ?, ?, ?)", rows)

    def compare_again(self, slots: Iterable[int]) -> None:
        self.sql.executemany("INSERT OR IGNORE INTO uncompared VALUES (?)", [(slot,) for slot in slots])

    def put_vectors(self, text_ids: Sequence[int], matrix: Floats) -> None:
        rows = [(text_id, vector.tobytes()) for text_id, vector in zip(text_ids, matrix, strict=True)]
        self.sql.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def delete_vectors(self) -> None:
        self.sql.execute("DELETE FROM vectors")

    def delete_unused_texts(self, used: Sequence[int], now: float, grace: float) -> int:
        """Those that were also unused when this was called `grace` seconds ago."""
        self._among("DELETE FROM unused WHERE text_id IN ({})", used)
        self._among(f"INSERT OR IGNORE INTO unused SELECT id, {now} FROM texts WHERE id NOT IN ({{}})", used)
        old = [id for (id,) in self.sql.execute("SELECT text_id FROM unused WHERE since <= ?", (now - grace,))]
        self.delete_texts(old)
        return len(old)

    def verification(self) -> Iterator[None]:
        """Raises if anything is damaged. The index may be written to between two steps.

        SQLite checks its structures, but misses a changed bit in a value.
        """
        self.sql.execute("PRAGMA shrink_memory")
        if self.sql.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            raise Damaged("it fails SQLite's integrity check")
        yield
        self.sql.execute("INSERT INTO keywords (keywords) VALUES ('integrity-check')")
        checks: dict[str, Callable[..., bool]] = {
            "text, crc FROM contents": lambda text, crc: zlib.crc32(text.encode()) == crc,
            "text, hash FROM texts": lambda text, hashed: not text or digest(text) == hashed,
            "vector, (SELECT value FROM facts WHERE name = 'dimension') FROM vectors": _is_unit_vector,
        }
        for columns, is_sound in checks.items():
            page, after = f"SELECT rowid, {columns} WHERE rowid > ? ORDER BY rowid LIMIT {_CHECKED_IN_A_STEP}", -1
            while True:
                yield
                before = after
                for after, *values in self.sql.execute(page, (before,)):  # noqa: B007
                    if not is_sound(*values):
                        raise Damaged(f"a value in its {columns.rpartition(' ')[2]} has changed")
                if after == before:
                    break

    def merge_keywords(self) -> None:
        """Each merge adds levels to FTS5's structure, until SQLite 3.40 calls it corrupt. A rebuild resets them."""
        merges = (int(self.fact("merges") or 0) + 1) % _MERGES_TO_A_REBUILD
        self.sql.execute("INSERT INTO keywords (keywords) VALUES (?)", ("optimize" if merges else "rebuild",))
        self.set_fact("merges", str(merges))

    def checkpoint(self) -> None:
        self.sql.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def open_writer(path: str, derivation: str) -> tuple[Writer, bool]:
    """The one writing connection, and whether an index made by other rules than `derivation` was emptied."""
    writer = Writer(connect(path))
    try:
        writer.sql.executescript(
            "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            f"PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {4 << 20}; {_LASTING}"
        )
        found = writer.fact("derivation")
        if found != derivation:
            writer.sql.executescript(f"BEGIN; {_PARSED}")
            writer.set_fact("derivation", derivation)
            writer.sql.execute("COMMIT")
            empty_wal(writer.sql)  # the old rules may have left a secret unmasked
    except Exception:
        writer.sql.close()
        raise
    return writer, found not in (None, derivation)

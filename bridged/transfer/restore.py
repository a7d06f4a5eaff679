"""Reads an export, or a backup, into memory.db. Nothing there is lost, and nothing forgotten returns."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec

from bridged import operations as ops
from bridged.decoding import decode
from bridged.errors import BadRequest, BridgedError, NotFound
from bridged.sources.stored import checked_foreign
from bridged.store import memories as stored
from bridged.store.memories import Memories, Stored
from bridged.store.memory_db import FORMAT, MemoryDb
from bridged.store.sqlite import read_only
from bridged.text.redact import Personal
from bridged.transfer import records
from bridged.transfer.records import Line
from bridged.validation import explain_invalid

MAX_BYTES = 256 << 20
_SHAPES: dict[str, type[Line]] = {str(shape.__struct_config__.tag): shape for shape in records.SHAPES}
_SHAPES["bridged-export"] = records.Header


def restore(memory: MemoryDb, path: Path, personal: Collection[Personal], *, connected: bool = False) -> ops.Restored:
    """While a brain is `connected`, nothing starts to be shared: it may have been unshared since."""
    lines: list[tuple[int, Line]] = []
    skipped: list[ops.BadLine] = []
    for number, raw in _read(path):
        try:
            lines.append((number, _parse(raw)))
        except BadRequest as error:
            skipped.append(ops.BadLine(number, error.message))
    if not lines:
        cause = f"line {skipped[0].line}: {skipped[0].reason}" if skipped else "it is empty"
        raise BridgedError(
            f"{path} is not a bridged export ({cause}); for ruflo's or AgentDB's, use `bridgectl migrate`"
        )
    if any(isinstance(line, records.Header) and line.format > records.FORMAT for _, line in lines):
        raise BridgedError(f"{path} was exported by a newer bridged; upgrade bridged")

    merger = _Merger(Memories(memory), personal, connected)
    rows = [(number, line) for number, line in lines if not isinstance(line, records.Header)]
    with memory.writing() as sql:
        forgotten = {id for (id,) in sql.execute("SELECT id FROM tombstones")}
        for number, line in sorted(rows, key=lambda row: records.SHAPES.index(type(row[1]))):
            is_memory = isinstance(line, records.Memory)
            if (
                not isinstance(line, records.Tombstone)
                and {getattr(line, name, "") for name in ("id", "other")} & forgotten
            ):
                merger.counts["forgotten"] += is_memory
                continue
            try:
                added = merger.merge(sql, line)
            except BadRequest as error:
                skipped.append(ops.BadLine(number, error.message))
            else:
                merger.counts["unchanged" if not added else "memories" if is_memory else "records"] += 1
    counts = {name: merger.counts[name] for name in ("memories", "records", "unchanged", "forgotten")}
    return ops.Restored(skipped=sorted(skipped, key=lambda bad: bad.line), masked=dict(merger.masked), **counts)


def _read(path: Path) -> Iterator[tuple[int, str]]:
    if not path.is_file():
        raise NotFound(f"{path} is not a file; name one that `bridgectl export` wrote")
    if path.stat().st_size > MAX_BYTES:
        raise BridgedError(
            f"{path} is over the limit of {MAX_BYTES >> 20} MiB; split it by lines and restore each part"
        )
    data = path.read_bytes()
    lines = _rows_of_backup(path) if data.startswith(b"SQLite format 3\0") else decode(data).split("\n")
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def _rows_of_backup(path: Path) -> list[str]:
    lines = []
    try:
        with read_only(path) as backup:
            if backup.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise BridgedError(f"{path} was written by a newer bridged; upgrade bridged")
            for shape in records.SHAPES:
                for row in backup.execute(f"SELECT * FROM {shape.table}").fetchall():
                    values = dict(zip(shape.__struct_fields__, row, strict=False))
                    values |= {"fields": json.loads(values["fields"])} if "fields" in values else {}
                    lines.append(json.dumps({"record": shape.__struct_config__.tag, **values}))
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise BridgedError(
            f"{path} is no sound backup ({error}); for ruflo's or AgentDB's, use `bridgectl migrate`"
        ) from None
    return lines


def _parse(raw: str) -> Line:
    try:
        values: Any = msgspec.json.decode(raw)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise BadRequest(f"it is not one JSON object ({error})") from None
    if not isinstance(values, dict) or (shape := _SHAPES.get(str(values.get("record")))) is None:
        raise BadRequest(f'it needs a "record", one of: {", ".join(_SHAPES)}')
    try:
        return msgspec.convert(values, shape, strict=False)
    except msgspec.ValidationError as error:
        raise BadRequest(explain_invalid(error, shape, "field")) from None


class _Merger:
    def __init__(self, memories: Memories, personal: Collection[Personal], connected: bool) -> None:
        self.counts: Counter[str] = Counter()
        self.masked: Counter[str] = Counter()
        self._memories = memories
        self._personal = personal
        self._connected = connected

    def merge(self, sql: sqlite3.Connection, line: Line) -> bool:
        """True if it added anything."""
        match line:
            case records.Memory():
                return self._merge_memory(sql, line)
            case records.Version():
                if not (memory := self._memories.get(line.id)):
                    raise BadRequest(f"it is an earlier version of {line.id}, which is not among the memories")
                fields = self._checked(memory.kind, line.fields)
                return stored.keep_version(sql, msgspec.structs.replace(memory, fields=fields, modified=line.modified))
            case records.Tombstone() if self._memories.get(line.id):
                return False  # only `forget` destroys
            case records.Share(kind="project" | "memory") if self._connected:
                if not sql.execute("SELECT 1 FROM shares WHERE kind = ? AND key = ?", (line.kind, line.key)).fetchone():
                    raise BadRequest(f"it would send {line.key} to the brain; `bridgectl brain share` does that")
                return False
            case records.Feedback():
                values = msgspec.structs.astuple(line)
                here = sql.execute("SELECT * FROM tallies WHERE id = ?", (line.id,)).fetchone()
                most = tuple(map(max, values, here or values))
                sql.execute("INSERT OR REPLACE INTO tallies VALUES (?, ?, ?, ?, ?)", most)
                return bool(most != here)
        values = msgspec.structs.astuple(line)
        return (
            sql.execute(f"INSERT OR IGNORE INTO {line.table} VALUES ({', '.join('?' * len(values))})", values).rowcount
            > 0
        )

    def _merge_memory(self, sql: sqlite3.Connection, line: records.Memory) -> bool:
        """Of two states of one memory the later wins, and the other is kept as a version."""
        memory = msgspec.convert(line, Stored, from_attributes=True)
        memory = msgspec.structs.replace(memory, fields=self._checked(line.kind, line.fields))
        here = self._memories.get(memory.id)
        if memory.id[0] != memory.kind[0]:
            raise BadRequest(f"the id of a {memory.kind} starts with {memory.kind[0]}")
        if here and here.fields == memory.fields:
            return False
        if here and here.modified > memory.modified:
            return stored.keep_version(sql, memory)
        if here:  # at the same time, the line has been edited by hand
            stored.keep_version(sql, here)
            memory = msgspec.structs.replace(memory, modified=max(memory.modified, here.modified + 0.001))
        stored.insert(sql, memory)
        return True

    def _checked(self, kind: str, fields: dict[str, Any]) -> dict[str, Any]:
        fields, masked = checked_foreign(kind, fields, self._personal)
        self.masked += masked
        return fields

"""Reads an export, or a backup, into memory.db. Nothing there is lost, and nothing forgotten returns."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from bridged.host.charsets import SPOILED, decode_own
from bridged.memories import table as stored
from bridged.memories.intake import checked_foreign, is_well_formed
from bridged.memories.table import Memories, Stored
from bridged.projects.registry import Projects
from bridged.secrets import Personal
from bridged.store.memory_db import FORMAT, MemoryDb
from bridged.store.sqlite import read_only
from bridged.transfer import operations as ops
from bridged.transfer import records
from bridged.transfer.records import Line
from bridged.wire.errors import BadRequest, BridgedError, NotFound
from bridged.wire.validation import explain_invalid

MAX_BYTES = 256 << 20
_SHAPES = {str(shape.__struct_config__.tag): shape for shape in records.SHAPES} | {"bridged-export": records.HeaderLine}


def restore(
    memory: MemoryDb, projects: Projects, path: Path, personal: Collection[Personal], *, connected: bool
) -> tuple[ops.Restored, set[str]]:
    """Also returns the projects that the file has something for.

    While a brain is `connected`, nothing starts to be shared: it may have been unshared since.
    """
    lines: list[tuple[int, Line]] = []
    checks: dict[int, object] = {}
    skipped: list[ops.BadLine] = []
    for number, raw in _read(path):
        try:
            line, checks[number] = _parse(raw)
            lines.append((number, line))
        except BadRequest as error:
            skipped.append(ops.BadLine(number, error.message))
    if not lines:
        cause = f"line {skipped[0].line}: {skipped[0].reason}" if skipped else "it is empty"
        raise BridgedError(
            f"{path} is not a bridged export ({cause}); for ruflo's or AgentDB's, use `bridgectl migrate`"
        )
    if any(isinstance(line, records.HeaderLine) and line.format > records.FORMAT for _, line in lines):
        raise BridgedError(f"{path} was exported by a newer bridged; upgrade bridged")

    counts = dict.fromkeys(("memories", "records", "unchanged", "forgotten"), 0)
    merger = _Merger(Memories(memory), projects, personal, connected)
    rows = [(number, line) for number, line in lines if not isinstance(line, records.HeaderLine)]
    with memory.writing() as sql:
        forgotten = {id for (id,) in sql.execute("SELECT id FROM tombstones")}
        forgotten |= _forgotten_under_other_ids([line for _, line in rows], forgotten, Memories(memory), projects)
        for number, line in sorted(rows, key=lambda row: records.SHAPES.index(type(row[1]))):
            is_memory = isinstance(line, records.MemoryLine)
            if (
                not isinstance(line, records.TombstoneLine | records.SightingLine)
                and {getattr(line, name, "") for name in ("id", "other")} & forgotten
            ):
                counts["forgotten"] += is_memory
                continue
            try:
                added = merger.merge(sql, line, checks[number])
            except BadRequest as error:
                skipped.append(ops.BadLine(number, error.message))
            else:
                counts["unchanged" if not added else "memories" if is_memory else "records"] += 1
    homes = {line.home for _, line in rows if isinstance(line, records.MemoryLine | records.TraceLine) and line.home}
    skipped.sort(key=lambda bad: bad.line)
    return ops.Restored(skipped=skipped, masked=dict(merger.masked), to_link=[], **counts), homes


def _forgotten_under_other_ids(lines: list[Line], known: set[str], memories: Memories, projects: Projects) -> set[str]:
    """Forgotten words come back in a skill that was made of them, or from where their project has another slug."""
    buried = {line.id for line in lines if isinstance(line, records.TombstoneLine)}

    def was_forgotten(memory: Stored, kind: str, fields: dict[str, Any]) -> bool:
        home = memory.home and projects.current_name(memory.home)
        is_unknown = kind != "skill" and bool(home) and (home not in projects.paths() or projects.is_abroad(home or ""))
        # Not if the file knows of that forgetting, and still has this memory.
        tombstones = (its for id, its, _ in memories.tombstones_of(kind, fields) if id not in buried)
        return any(is_unknown or (its and projects.current_name(its)) == home for its in tombstones)

    found = set()
    for line in lines:
        if (
            isinstance(line, records.MemoryLine)
            and is_well_formed(line.kind, line.fields)
            and not memories.get(line.id)
        ):
            memory = msgspec.convert(line, Stored, from_attributes=True)
            if pattern := stored.promoted_from(memory):
                words = {"content": memory.fields.get("description", "")}
                found |= {line.id} if pattern in known or was_forgotten(memory, "pattern", words) else set()
            elif was_forgotten(memory, memory.kind, memory.fields):
                found.add(line.id)
    return found


def _read(path: Path) -> Iterator[tuple[int, str]]:
    if not path.is_file():
        raise NotFound(f"{path} is not a file; name one that `bridgectl export` wrote")
    with open(path, "rb") as file:
        is_backup = file.read(16) == b"SQLite format 3\0"
    if not is_backup and path.stat().st_size > MAX_BYTES:
        raise BridgedError(
            f"{path} is over the limit of {MAX_BYTES >> 20} MiB; split it by lines and restore each part"
        )
    lines = _rows_of_backup(path) if is_backup else decode_own(path.read_bytes()).split("\n")
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def _rows_of_backup(path: Path) -> list[str]:
    lines = []
    try:
        with read_only(path) as backup:
            if backup.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise BridgedError(f"{path} was written by a newer bridged; upgrade bridged")
            tables = {name for (name,) in backup.execute("SELECT name FROM sqlite_schema")} | {"memories"}
            for shape in (shape for shape in records.SHAPES if shape.table in tables):  # an older format has fewer
                for values in shape.rows(backup.execute):
                    check = {"check": records.check_of(values["fields"])} if "fields" in values else {}
                    lines.append(json.dumps({"record": shape.__struct_config__.tag, **values, **check}))
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise BridgedError(
            f"{path} is no sound backup ({error}); for ruflo's or AgentDB's, use `bridgectl migrate`"
        ) from None
    return lines


def _parse(raw: str) -> tuple[Line, object]:
    if SPOILED in raw:
        raise BadRequest("it is cut short, or is not valid UTF-8; restore the whole file, saved as UTF-8")
    try:
        values: Any = msgspec.json.decode(raw)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise BadRequest(f"it is not one JSON object ({error})") from None
    if not isinstance(values, dict) or (shape := _SHAPES.get(str(values.get("record")))) is None:
        raise BadRequest(f'it needs a "record", one of: {", ".join(_SHAPES)}')
    try:
        return msgspec.convert(values, shape, strict=False), values.get("check")
    except msgspec.ValidationError as error:
        raise BadRequest(explain_invalid(error, shape, "field")) from None


@dataclass(eq=False)
class _Merger:
    _memories: Memories
    _projects: Projects
    _personal: Collection[Personal]
    _connected: bool
    masked: Counter[str] = field(default_factory=Counter)

    def merge(self, sql: sqlite3.Connection, line: Line, check: object) -> bool:
        """True if it added anything."""
        match line:
            case records.MemoryLine():
                return self._merge_memory(sql, line, check)
            case records.VersionLine():
                if not (memory := self._memories.get(line.id)):
                    raise BadRequest(f"it is an earlier version of {line.id}, which is not among the memories")
                fields = self._checked(memory, line.fields, check)
                return stored.keep_version(sql, msgspec.structs.replace(memory, fields=fields, modified=line.modified))
            case records.TombstoneLine() if self._memories.get(line.id):
                return False  # only `forget` destroys
            case records.ShareLine(kind="project" | "memory") if self._connected:
                if not sql.execute("SELECT 1 FROM shares WHERE kind = ? AND key = ?", (line.kind, line.key)).fetchone():
                    raise BadRequest(f"it would send {line.key} to the brain; `bridgectl brain share` does that")
                return False
            case records.WallLine(slug=slug) if slug in self._projects.paths():
                return False  # it is known here
            case records.WallLine(slug=slug):
                sql.execute("DELETE FROM walls WHERE slug = ? AND name != ?", (slug, line.name))
            case records.ProjectLine(slug=slug, path=path) if slug not in self._projects.paths():
                if group := self._projects.walls.group_abroad(path):  # format 1 and backups name no groups
                    sql.execute("INSERT OR IGNORE INTO walls VALUES (?, ?)", (slug, group))
            case records.PauseLine(ended=ended) if ended is not None:
                if ended < line.started:
                    raise BadRequest("it is a pause that ends before it starts")
                resumed = "UPDATE pauses SET ended = ? WHERE project = ? AND started = ? AND ended IS NULL"
                if sql.execute(resumed, (ended, line.project, line.started)).rowcount:
                    sql.execute("INSERT OR IGNORE INTO pauses VALUES (?, ?, ?, ?)", msgspec.structs.astuple(line))
                    return True
            case records.PauseLine():  # an export from during a pause must not start it again
                same = "SELECT max(ended) FROM pauses WHERE project = ? AND started = ?"
                line = msgspec.structs.replace(
                    line, ended=sql.execute(same, (line.project, line.started)).fetchone()[0]
                )
            case records.AgeLine():  # after memory.db was lost, the same words were dated again by their file
                earlier = "UPDATE ages SET since = ? WHERE id = ? AND gist = ? AND since > ?"
                if sql.execute(earlier, (line.since, line.id, line.gist, line.since)).rowcount:
                    return True
            case records.FeedbackLine():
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

    def _merge_memory(self, sql: sqlite3.Connection, line: records.MemoryLine, check: object) -> bool:
        """Of two states of one memory the later wins, and the other is kept as a version."""
        memory = msgspec.convert(line, Stored, from_attributes=True)
        memory = msgspec.structs.replace(memory, fields=self._checked(memory, line.fields, check))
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

    def _checked(self, memory: Stored, fields: dict[str, Any], check: object) -> dict[str, Any]:
        """What bridged wrote comes back as it was, whatever the limits and rules are now. An edit is checked."""
        own = {name: value for name, value in fields.items() if name != "project_name"}  # format 2 saved the caller's
        if is_well_formed(memory.kind, own):
            # Format 1 has no checks, but an id is a hash of the words.
            id = stored.new_memory(memory.kind, memory.project, memory.home, fields, 0).id
            if check == records.check_of(fields) or (check is None and id == memory.id):
                return own
        fields, masked = checked_foreign(memory.kind, own, self._personal, any_size=True)
        self.masked += masked
        return fields

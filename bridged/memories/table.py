"""Patterns, episodes and skills in memory.db. The text has been redacted before it gets here."""

import json
import time
from collections.abc import Collection
from sqlite3 import Connection
from typing import Any

import msgspec

from bridged.index.document import digest
from bridged.memories.operations import Outcome
from bridged.memories.texts import Fields, identity
from bridged.store.memory_db import MemoryDb
from bridged.wire.errors import BadRequest
from bridged.wire.records import StoredKind

FORGOTTEN = "forgotten since"  # the reason of a change whose memory was
_UNDONE = "its storing was undone"  # why a memory was archived


class Stored(msgspec.Struct, frozen=True):
    id: str
    kind: StoredKind
    project: str | None  # a slug or a label; None if it has no project
    home: str | None  # the project whose group may see it; "" for those in no group, None for every group
    fields: dict[str, Any]
    created: float
    modified: float
    archived: str | None = None  # why


def new_memory(kind: StoredKind, project: str | None, home: str | None, fields: Fields, now: float) -> Stored:
    """Its id comes from what it says and where, so the same memory has the same id on every machine."""
    id = kind[0] + digest(json.dumps([project, home, identity(kind, fields)])).hex()[:12]
    return Stored(id, kind, project, home, dict(fields), now, now)


def promoted_from(memory: Stored) -> str | None:
    """The id of the pattern, if consolidation made this skill of one."""
    evidence = memory.fields.get("metadata", {}).get("evidence")
    ids = evidence if memory.kind == "skill" and isinstance(evidence, list) else []
    return next((id for id in ids if memory.fields["name"].endswith(f"({id})")), None)


def insert(sql: Connection, memory: Stored) -> None:
    values = list(msgspec.structs.astuple(memory))
    values[4] = json.dumps(memory.fields, ensure_ascii=False)
    sql.execute("INSERT OR REPLACE INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)


def keep_version(sql: Connection, memory: Stored) -> bool:
    row = (memory.id, memory.modified, json.dumps(memory.fields, ensure_ascii=False))
    return sql.execute("INSERT OR IGNORE INTO versions VALUES (?, ?, ?)", row).rowcount > 0


def erase(sql: Connection, ids: Collection[str]) -> None:
    """From memory.db, or from a backup of it."""
    rows = [(id,) for id in ids]
    present = {name for (name,) in sql.execute("SELECT name FROM sqlite_schema")}  # a backup may be of an older format
    for table in present & {"memories", "versions", "tallies", "marks", "settlements", "sightings", "traces"}:
        sql.executemany(f"DELETE FROM {table} WHERE id = ?", rows)
    sql.executemany("DELETE FROM exemptions WHERE ?1 IN (id, other)", rows)
    # A run still did what it did, so its row stays, and names no memory.
    blank = "UPDATE changes SET id = 'x' || lower(hex(randomblob(6))), other = '', reason = ?2 WHERE ?1 IN (id, other)"
    sql.executemany(blank, [(id, FORGOTTEN) for id in ids])


class Memories:
    def __init__(self, memory: MemoryDb) -> None:
        self._memory = memory

    def where(self, condition: str = "1", *parameters: object) -> list[Stored]:
        rows = self._memory.read(f"SELECT * FROM memories WHERE {condition} ORDER BY created, id", *parameters)
        return [Stored(*row[:4], json.loads(row[4]), *row[5:]) for row in rows]  # type: ignore[call-arg]

    def get(self, id: str) -> Stored | None:
        return next(iter(self.where("id = ?", id)), None)

    def revisions(self, ids: Collection[str] | None = None) -> list[Any]:
        """For each memory, all that a change to it would show in: id, project, home, modified and archived."""
        every = "SELECT id, project, home, modified, archived FROM memories"
        if ids is None:
            return self._memory.read(every)
        return self._memory.read(f"{every} WHERE id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))

    def versions(self, id: str) -> list[tuple[float, dict[str, Any]]]:
        rows = self._memory.read("SELECT modified, fields FROM versions WHERE id = ? ORDER BY modified DESC", id)
        return [(modified, json.loads(fields)) for modified, fields in rows]

    def save(self, memory: Stored) -> tuple[Stored, Outcome]:
        """Storing a memory again adds what is new about it, keeping the earlier version, and brings it back to life."""
        with self._memory.writing() as sql:
            sql.execute("DELETE FROM tombstones WHERE id = ?", (memory.id,))
            if not (old := self.get(memory.id)):
                insert(sql, memory)
                return memory, "created"
            fields = _merged(old, memory.fields)
            if fields == old.fields and not old.archived:
                return old, "unchanged"
            if fields != old.fields:
                keep_version(sql, old)
            modified = max(memory.modified, old.modified + 0.001)
            insert(sql, memory := msgspec.structs.replace(old, fields=fields, modified=modified, archived=None))
            return memory, "created" if old.archived == _UNDONE else "unchanged" if fields == old.fields else "updated"

    def succeed(self, sql: Connection, old: Stored, fields: dict[str, Any]) -> Stored:
        """The same memory with other fields. The old ones become a version of it, and other words have another id."""
        id = old.id
        if identity(old.kind, fields) != identity(old.kind, old.fields):
            id = new_memory(old.kind, old.project, old.home, fields, 0).id
            if self.get(id):
                raise BadRequest(f"{id} says just that already, so {old.id} stays as it is; forget one of the two")
        keep_version(sql, old)
        sql.execute("UPDATE OR REPLACE versions SET id = ? WHERE id = ?", (id, old.id))
        sql.execute("DELETE FROM memories WHERE id = ?", (old.id,))
        sql.execute("DELETE FROM tombstones WHERE id = ?", (id,))
        new = msgspec.structs.replace(old, id=id, fields=fields, modified=max(time.time(), old.modified + 0.001))
        insert(sql, new)
        return new

    def take_back(self, sql: Connection, id: str, to: float, *, with_words: bool) -> str:
        """To its version of that time. If it had none, it is archived. Returns the id that it has now."""
        if (now := self.get(id)) and (fields := dict(self.versions(id)).get(to)):
            if now.kind == "pattern" and not with_words:  # it may have been reworded since
                fields["content"] = now.fields["content"]
            return self.succeed(sql, now, fields).id
        sql.execute("UPDATE memories SET archived = ? WHERE id = ?", (_UNDONE, id))
        return id

    def renew(self, id: str, now: float) -> None:
        self._memory.write("UPDATE memories SET modified = max(modified, ?) WHERE id = ?", now, id)

    def is_forgotten(self, memory: Stored) -> bool:
        return bool(self._memory.read("SELECT 1 FROM tombstones WHERE id = ?", memory.id))

    def tombstones_of(self, kind: str, fields: Fields) -> list[tuple[str, str | None, float]]:
        """The id, home and time of each forgetting of these words, in any project."""
        return self._memory.read("SELECT id, home, time FROM tombstones WHERE identity = ?", identity(kind, fields))

    def with_promotions(self, memories: Collection[Stored]) -> list[Stored]:
        """These, and the skills that consolidation made of them, which repeat their words."""
        ids = {memory.id for memory in memories}
        made = (skill for skill in self.where("kind = 'skill'") if promoted_from(skill) in ids)
        return list({memory.id: memory for memory in (*memories, *made)}.values())

    def forget(self, memories: Collection[Stored]) -> None:
        """Leaves tombstones, marked as not yet scrubbed from the other files. Backups have earlier wordings too."""
        with self._memory.writing() as sql:
            earlier = [
                new_memory(each.kind, each.project, each.home, fields, modified)
                for each in memories
                for modified, fields in self.versions(each.id)
            ]
            memories = [*memories, *(each for each in earlier if not self.get(each.id))]
            erase(sql, [memory.id for memory in memories])
            rows = [(memory.id, identity(memory.kind, memory.fields), time.time(), memory.home) for memory in memories]
            sql.executemany("INSERT OR REPLACE INTO tombstones VALUES (?, ?, ?, 0, ?)", rows)

    def unscrubbed(self) -> list[str]:
        return [id for (id,) in self._memory.read("SELECT id FROM tombstones WHERE NOT scrubbed")]

    def mark_scrubbed(self, ids: Collection[str]) -> None:
        self._memory.write(
            "UPDATE tombstones SET scrubbed = 1 WHERE id IN (SELECT value FROM json_each(?))", json.dumps(ids)
        )


def _merged(old: Stored, given: Fields) -> dict[str, Any]:
    """A skill takes the new fields. Otherwise the words are the same, and only reward and metadata can be news."""
    fields = old.fields | {name: value for name, value in given.items() if old.kind == "skill" or name == "reward"}
    metadata = old.fields.get("metadata", {}) | given.get("metadata", {})
    return fields | ({"metadata": metadata} if metadata else {})

"""Copies of followed projects: from the server into brain.db, and from there into the index."""

import dataclasses
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from bridged.brain.local import LocalDb
from bridged.brain.records import Shared, Shelf
from bridged.index.document import Document
from bridged.index.reconcile import Source
from bridged.store.memory_db import MemoryDb

if TYPE_CHECKING:
    from bridged.brain.server import Server

_BATCH = 32
_COPIES = "FROM copies JOIN shelves ON key = shelf WHERE memory NOT NULL"


def forgotten(memory: MemoryDb) -> set[str]:
    """The identities of what has been forgotten here, and so must not come back from another machine."""
    alive = "id NOT IN (SELECT id FROM memories)"
    return {said for (said,) in memory.read(f"SELECT identity FROM tombstones WHERE {alive}")}


class Copies(Source):
    """What brain.db holds of the followed projects."""

    origins = ("brain",)

    def __init__(self) -> None:
        self.local: LocalDb | None = None  # None while no brain is connected
        self.homes: Mapping[str, str] = {}  # a name in the brain, and the project that follows it

    def stamps(self, ids: Collection[str] | None) -> Mapping[str, str]:
        rows = self.local.read(f"SELECT id, signature, project {_COPIES}") if self.local else ()
        return {id: f"{signature} {self.homes[project]}" for id, signature, project in rows if project in self.homes}

    def read(self, id: str) -> Document | None:
        sql = f"SELECT signature, project, author, machine, memory {_COPIES} AND id = ?"
        for signature, project, author, machine, data in self.local.read(sql, id) if self.local else ():
            if home := self.homes.get(project):
                document = msgspec.msgpack.decode(data, type=Shared).document(id, home, author, machine)
                return dataclasses.replace(document, stamp=f"{signature} {home}")
        return None


class Follower:
    def __init__(self, local: LocalDb) -> None:
        self._local = local
        self.changes = 0  # rises whenever the copies may have changed

    def pull(self, server: "Server", shelves: Sequence[Shelf], keep_going: Callable[[], bool]) -> int:
        """Makes brain.db hold these shelves and no others. A shelf's revision is recorded last. Returns the news."""
        known = dict(self._local.read("SELECT key, revision FROM shelves"))
        self._drop(list(known.keys() - {shelf.key for shelf in shelves}))
        received = 0
        for shelf in shelves:
            if known.get(shelf.key) == shelf.revision:
                continue
            self.changes += 1
            theirs = server.signatures(shelf.key)
            ours = dict(self._local.read("SELECT id, signature FROM copies WHERE shelf = ?", shelf.key))
            label = (shelf.key, shelf.project, shelf.author, shelf.machine_name)
            self._local.write(
                ("INSERT OR REPLACE INTO shelves VALUES (?, ?, ?, ?, '')", [label]),
                ("DELETE FROM copies WHERE id = ?", [(id,) for id in ours.keys() - theirs.keys()]),
            )
            stale = [id for id, signature in theirs.items() if ours.get(id) != signature]
            for start in range(0, len(stale), _BATCH):
                if not keep_going():
                    return received
                rows = [
                    (copy.id, shelf.key, copy.signature, copy.memory.identity, msgspec.msgpack.encode(copy.memory))
                    for copy in server.copies(stale[start : start + _BATCH])
                ]
                self._local.write(("INSERT OR REPLACE INTO copies VALUES (?, ?, ?, ?, ?)", rows))
                received += len(rows)
            self._local.write(("UPDATE shelves SET revision = ? WHERE key = ?", [(shelf.revision, shelf.key)]))
            self.changes += 1
        return received

    def _drop(self, shelves: list[int]) -> None:
        if rows := [(key,) for key in shelves]:
            self._local.write(("DELETE FROM copies WHERE shelf = ?", rows), ("DELETE FROM shelves WHERE key = ?", rows))
            self.changes += 1

    def keep_only(self, projects: Collection[str], dead: Collection[str]) -> None:
        """Drops what is no longer followed, and the text of what has been forgotten here. It needs no server."""
        self._drop([key for key, name in self._local.read("SELECT key, project FROM shelves") if name not in projects])
        blank = "UPDATE copies SET memory = NULL WHERE memory NOT NULL AND identity IN (SELECT value FROM json_each(?))"
        self._local.write((blank, [(json.dumps(list(dead)),)]))

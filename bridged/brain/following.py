"""Copies of followed projects: from the server into brain.db, and from there into the index."""

import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from bridged.brain.local import LocalDb
from bridged.brain.records import Shared, Shelf
from bridged.store.index import Index
from bridged.store.memory_db import MemoryDb
from bridged.store.prepared import prepare
from bridged.text.document import Document

if TYPE_CHECKING:
    from bridged.brain.server import Server

_BATCH = 32


def forgotten(memory: MemoryDb) -> set[str]:
    """The identities of what has been forgotten here, and so must not come back from another machine."""
    alive = "id NOT IN (SELECT id FROM memories)"
    return {said for (said,) in memory.read(f"SELECT identity FROM tombstones WHERE {alive}")}


def drop_copies(index: Index) -> None:
    with index.writing:
        if ids := [entry.id for entry in index.catalog.by_id.values() if entry.source == "brain"]:
            index.apply(remove=ids)
            index.purge()


class Follower:
    def __init__(
        self, local: LocalDb, index: Index, memory: MemoryDb, on_indexed: Callable[[list[Document]], None]
    ) -> None:
        self._local = local
        self._index = index
        self._memory = memory
        self._on_indexed = on_indexed
        self._indexed: object = None

    def pull(self, server: "Server", shelves: Sequence[Shelf], keep_going: Callable[[], bool]) -> int:
        """Makes brain.db hold these shelves and no others. A shelf's revision is recorded last. Returns the news."""
        known = dict(self._local.read("SELECT key, revision FROM shelves"))
        self._drop(list(known.keys() - {shelf.key for shelf in shelves}))
        received = 0
        for shelf in shelves:
            if known.get(shelf.key) == shelf.revision:
                continue
            self._indexed = None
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
            self._indexed = None
        return received

    def _drop(self, shelves: list[int]) -> None:
        if rows := [(key,) for key in shelves]:
            self._local.write(("DELETE FROM copies WHERE shelf = ?", rows), ("DELETE FROM shelves WHERE key = ?", rows))
            self._indexed = None

    def reconcile(self, homes: Mapping[str, str], keep_going: Callable[[], bool]) -> None:
        """Brings the index up to brain.db. It needs no server, and any thread may call it."""
        dead = forgotten(self._memory)
        state = (self._index.catalog, homes, dead)
        if state == self._indexed:
            return
        self._indexed = state
        try:
            if not self._reconcile(homes, dead, keep_going):
                self._indexed = None
        except BaseException:
            self._indexed = None
            raise

    def _reconcile(self, homes: Mapping[str, str], dead: set[str], keep_going: Callable[[], bool]) -> bool:
        local, index = self._local, self._index
        self._drop([key for key, project in local.read("SELECT key, project FROM shelves") if project not in homes])
        blank = "UPDATE copies SET memory = NULL WHERE memory NOT NULL AND identity IN (SELECT value FROM json_each(?))"
        local.write((blank, [(json.dumps(list(dead)),)]))
        copies = "FROM copies JOIN shelves ON key = shelf WHERE memory NOT NULL"
        with index.writing:
            rows = local.read(f"SELECT id, signature, project {copies}")
            wanted = {id: f"{signature} {homes.get(project)}" for id, signature, project in rows}
            indexed = {entry.id: entry.stamp for entry in index.catalog.by_id.values() if entry.source == "brain"}
            if gone := list(indexed.keys() - wanted.keys()):
                index.apply(remove=gone)
                index.purge()  # its author may have forgotten it
        stale = [id for id, stamp in wanted.items() if indexed.get(id) != stamp]
        for start in range(0, len(stale), _BATCH):
            if not keep_going():
                return False
            with index.writing:  # read under it, so that a copy which has just been dropped does not come back
                rows = local.read(
                    f"SELECT id, project, author, machine, memory {copies} AND id IN (SELECT value FROM json_each(?))",
                    json.dumps(stale[start : start + _BATCH]),
                )
                documents = [
                    dataclasses.replace(
                        msgspec.msgpack.decode(data, type=Shared).document(id, homes[project], author, machine),
                        stamp=wanted[id],
                    )
                    for id, project, author, machine, data in rows
                    if project in homes
                ]
                index.apply(put=list(map(prepare, documents)))
            self._on_indexed(documents)
        return True

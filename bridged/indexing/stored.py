"""Reconcile for stored memories: memory.db is the source, and the index follows it."""

import sqlite3
import threading
from collections.abc import Callable, Collection

from bridged.health import Health
from bridged.indexing.foreground import Foreground
from bridged.sources.projects import Projects
from bridged.sources.stored import document_of, stamp_of
from bridged.store import backups
from bridged.store.index import Index
from bridged.store.memories import Memories
from bridged.store.memory_db import MemoryDb
from bridged.store.prepared import prepare
from bridged.store.sqlite import is_busy
from bridged.text.document import Document

_BATCH = 32


class StoredReconciler:
    def __init__(
        self,
        memory: MemoryDb,
        index: Index,
        projects: Projects,
        backup_folder: str,
        health: Health,
        foreground: Foreground,
        on_indexed: Callable[[list[Document]], None],
    ) -> None:
        self.unfinished = False  # some forgotten text could not be erased yet
        self._rewritten: set[str] = set()  # only the WALs still hold these
        self._scrubbing = threading.Lock()
        self._health = health
        self._memory = memory
        self._memories = Memories(memory)
        self._index = index
        self._projects = projects
        self._backup_folder = backup_folder
        self._foreground = foreground
        self._on_indexed = on_indexed

    def these(self, ids: Collection[str]) -> list[Document]:
        """Any thread may call this. The source is read under the writer's lock, so the last reading wins."""
        with self._index.writing:
            found = {id: self._memories.get(id) for id in ids}
            documents = [document_of(memory, self._projects.records.links) for memory in found.values() if memory]
            self._index.apply(put=list(map(prepare, documents)), remove=[id for id in ids if not found[id]])
        return documents

    def everything(self) -> None:
        links = self._projects.records.links
        wanted = {row[0]: stamp_of(*row[1:], links) for row in self._memories.revisions()}
        with self._index.lock:
            indexed = {
                entry.id: entry.stamp for entry in self._index.catalog.by_id.values() if entry.source == "agentdb"
            }
        stale = list(dict(wanted.items() ^ indexed.items()))
        for start in range(0, len(stale), _BATCH):
            self._foreground.give_way()
            self._on_indexed(self.these(stale[start : start + _BATCH]))
        self.scrub()

    def scrub(self) -> None:
        """Takes forgotten text out of every file that could still hold it. The next pass finishes what this can't."""
        with self._scrubbing:
            ids = self._memories.unscrubbed()
            try:
                if not self._rewritten.issuperset(ids):
                    with self._index.writing:
                        self.these(ids)
                        self._index.purge()
                    with self._memory.lock:
                        backups.scrub(self._backup_folder, ids)
                        self._memory.read("VACUUM")
                    self._rewritten = set(ids)
                self.unfinished = bool(ids) and not (self._index.checkpoint() & self._memory.checkpoint())
            except sqlite3.Error as error:
                if not is_busy(error):
                    raise
                self.unfinished = True
            if self.unfinished:
                what = "Forgotten text is still in bridged's files, because another program has one of them open"
                self._health.report("erasing", what, "Close that program; bridged keeps trying")
            elif ids:
                self._rewritten = set()
                self._memories.mark_scrubbed(ids)
                self._health.clear("erasing")

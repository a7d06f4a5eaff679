"""Takes forgotten text out of every file that could still hold it."""

import sqlite3
import threading
from collections.abc import Callable, Set
from dataclasses import dataclass

from bridged.host.health import Health
from bridged.index.collection import Collection
from bridged.index.reconcile import Reconciler
from bridged.memories import backups
from bridged.memories.table import Memories
from bridged.store.memory_db import MemoryDb
from bridged.store.sqlite import is_busy


@dataclass(eq=False)
class Erasure:
    _memory: MemoryDb
    _index: Collection
    _stored: Reconciler
    _backup_folder: str
    _health: Health
    _forget_use: Callable[[Set[str]], None]

    def __post_init__(self) -> None:
        self._rewritten: set[str] = set()  # only the WALs still hold these
        self._scrubbing = threading.Lock()
        self._memories = Memories(self._memory)

    def scrub(self) -> bool:
        """False if some is left, for the next pass to finish."""
        with self._scrubbing:
            ids = self._memories.unscrubbed()
            try:
                if not self._rewritten.issuperset(ids):
                    self._stored.run(ids)
                    self._forget_use(set(ids))
                    self._index.purge()
                    with self._memory.lock:
                        backups.scrub(self._backup_folder, ids)
                        self._memory.read("VACUUM")
                    self._rewritten = set(ids)
                unfinished = bool(ids) and not (self._index.checkpoint() & self._memory.checkpoint())
            except sqlite3.Error as error:
                if not is_busy(error):
                    raise
                unfinished = True
            if unfinished:
                what = "Forgotten text is still in bridged's files, because another program has one of them open"
                self._health.report("erasing", what, "Close that program; bridged keeps trying")
            elif ids:
                self._rewritten = set()
                self._memories.mark_scrubbed(ids)
                self._health.clear("erasing")
            return not unfinished

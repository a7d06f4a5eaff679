"""The jobs, whether the schedule or the user starts them. They never overlap."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from bridged.errors import NotFound
from bridged.indexing import conflicts
from bridged.indexing.folds import Folds
from bridged.indexing.stored import StoredReconciler
from bridged.paths import Paths
from bridged.store import backups, memories
from bridged.store.index import Index
from bridged.store.journal import Change, Journal, Run
from bridged.store.memories import Memories
from bridged.store.memory_db import MemoryDb
from bridged.store.standings import Standings
from bridged.upkeep import consolidate

_UNDONE = "its promotion was undone"
_SET_ARCHIVED = "UPDATE memories SET archived = ? WHERE id = ?"
_UNUSED_VECTOR_SECONDS = 7 * 86400  # so that a folder that is unmounted for a few days is not embedded again


@dataclass(frozen=True)
class Outcome:
    run: Run  # its id is "" if nothing was recorded
    changes: list[Change]


class Upkeep:
    def __init__(
        self,
        paths: Paths,
        memory: MemoryDb,
        index: Index,
        standings: Standings,
        folds: Folds,
        stored: StoredReconciler,
        keep_going: Callable[[], bool],
    ) -> None:
        self.journal = Journal(memory)
        self._paths = paths
        self._memory = memory
        self._index = index
        self._standings = standings
        self._folds = folds
        self._stored = stored
        self._keep_going = keep_going  # gives way to requests; False once the daemon is stopping
        self._one_at_a_time = threading.Lock()

    def dedupe(self, *, dry_run: bool = False, record_empty: bool = True) -> Outcome:
        """Memories fold as they arrive. A sweep finishes any comparing, and journals the new folds for `undo`."""
        with self._one_at_a_time:
            conflicts.compare_new(self._index, self._keep_going)
            with self._index.lock:
                folds = self._folds.all()
            known = self.journal.pairs("fold")
            changes = [
                Change("fold", entry.id, shown.id, _why_folded(entry.exact_wording == shown.exact_wording))
                for shown, *rest in folds
                for entry in rest
                if (entry.id, shown.id) not in known
            ]
            now, run = time.time(), ""
            if not dry_run and (changes or record_empty):
                with self._memory.writing() as sql:
                    run = self.journal.record(sql, "dedupe", changes, now)
            return Outcome(Run(run, "dedupe", now, None), changes)

    def consolidate(self, *, dry_run: bool = False, record_empty: bool = True) -> Outcome:
        with self._one_at_a_time:
            now, run = time.time(), ""
            with self._memory.lock:  # so that nothing is forgotten between the plan and the change
                changes, skills = consolidate.plan(Memories(self._memory), self._standings, self.journal, now)
                if not dry_run and (changes or record_empty):
                    with self._memory.writing() as sql:
                        archived = (change for change in changes if change.action == "archive")
                        sql.executemany(_SET_ARCHIVED, [(each.reason.partition(":")[0], each.id) for each in archived])
                        for skill in skills:
                            memories.insert(sql, skill)
                        run = self.journal.record(sql, "consolidate", changes, now)
            if run and changes:
                self._stored.everything()
            return Outcome(Run(run, "consolidate", now, None), changes)

    def undo(self, id: str) -> Outcome:
        """A promoted skill is archived, not deleted: only `forget` destroys. Undoing twice changes nothing more."""
        with self._one_at_a_time:
            if not (run := self.journal.find(id)):
                raise NotFound(f"there is no run {id[:80]!r}; `bridgectl history` lists them")
            changes = self.journal.changes(id)
            if run.undone is None:
                with self._memory.writing() as sql:
                    sql.executemany(_SET_ARCHIVED, [(None, each.id) for each in changes if each.action == "archive"])
                    sql.executemany(
                        _SET_ARCHIVED, [(_UNDONE, each.other) for each in changes if each.action == "promote"]
                    )
                    self.journal.mark_undone(sql, id, time.time())
                self._standings.reload()
                self._stored.everything()
            return Outcome(self.journal.find(id) or run, changes)

    def housekeeping(self) -> str:
        with self._one_at_a_time:
            backup = backups.take(self._memory, self._paths.backups)
            self._memory.checkpoint()
            self._keep_going()
            dropped = self._index.drop_unused_texts(time.time(), _UNUSED_VECTOR_SECONDS)
            self._keep_going()
            self._index.save_graph()
            self._index.checkpoint()
            return f"backed up to {os.path.basename(backup)}, {dropped} unused vectors dropped"


def _why_folded(exactly: bool) -> str:
    return (
        "the same words as a more recent memory"
        if exactly
        else "the same as a more recent memory, but for filler words"
    )

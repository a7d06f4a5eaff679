"""The jobs, whether the schedule or the user starts them. They never overlap."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from bridged.feedback.standings import Standings
from bridged.host.paths import Paths
from bridged.index.collection import Collection
from bridged.index.document import Place
from bridged.index.reconcile import Reconciler
from bridged.memories import backups, table
from bridged.memories.table import Memories, Stored
from bridged.projects.callers import Caller
from bridged.store.memory_db import MemoryDb
from bridged.upkeep import consolidate
from bridged.upkeep.journal import Journal, JournalChange, JournalRun
from bridged.upkeep.operations import VERBS
from bridged.wire.errors import NotFound

_UNDONE = "its promotion was undone"
_SET_ARCHIVED = "UPDATE memories SET archived = ? WHERE id = ?"
_UNUSED_VECTOR_SECONDS = 7 * 86400  # so that a folder that is unmounted for a few days is not embedded again


@dataclass(frozen=True)
class Outcome:
    run: JournalRun  # its id is "" if nothing was recorded
    changes: list[JournalChange]
    was_undone: bool = False  # before this `undo`

    def tally(self) -> str:
        counts = Counter(VERBS[change.action] for change in self.changes)
        return ", ".join(f"{n:,} {verb}" for verb, n in counts.items()) or "nothing to do"


@dataclass(eq=False)
class Upkeep:
    _paths: Paths
    _memory: MemoryDb
    _index: Collection
    _standings: Standings
    _stored: Reconciler
    _keep_going: Callable[[], bool]  # gives way to requests; False once the daemon is stopping

    def __post_init__(self) -> None:
        self.journal = Journal(self._memory)
        self._one_at_a_time = threading.Lock()

    def dedupe(self, caller: Caller, *, dry_run: bool = False, record_empty: bool = True) -> Outcome:
        """Memories fold as they arrive. A sweep finishes any comparing, and journals the new folds for `undo`."""
        with self._one_at_a_time:
            self._index.compare_new(self._keep_going)
            with self._index.read() as snapshot:
                folds = snapshot.folds.all
            known = self.journal.pairs("fold")
            changes = [
                JournalChange(
                    "fold", entry.id, shown.id, _why_folded(entry.exact_wording == shown.exact_wording), entry.place
                )
                for shown, *rest in folds
                for entry in rest
                if (entry.id, shown.id) not in known and caller.sees(*entry.place)
            ]
            now, run = time.time(), ""
            if not dry_run and (changes or record_empty):
                with self._memory.writing() as sql:
                    run = self.journal.record(sql, "dedupe", changes, now, _asked_by(caller))
            return Outcome(JournalRun(run, "dedupe", now, None), changes)

    def consolidate(self, caller: Caller, *, dry_run: bool = False, record_empty: bool = True) -> Outcome:
        with self._one_at_a_time:
            now, run = time.time(), ""
            with self._memory.lock:  # so that nothing is forgotten between the plan and the change
                memories = Memories(self._memory)
                changes, archived, skills = consolidate.plan(memories, self._standings, self.journal, caller, now)
                if not dry_run and (changes or record_empty):
                    with self._memory.writing() as sql:
                        sql.executemany(_SET_ARCHIVED, [(word, id) for id, word in archived.items()])
                        for skill in skills:
                            table.insert(sql, skill)
                        run = self.journal.record(sql, "consolidate", changes, now, _asked_by(caller))
            if run and changes:
                self._stored.run()
            return Outcome(JournalRun(run, "consolidate", now, None), changes)

    def record_storing(self, before: Mapping[str, Stored | None], caller: Caller) -> str | None:
        """Takes each memory of a run as it was before, by id."""
        now, memories, changes = time.time(), Memories(self._memory), []
        for id, old in before.items():
            if (new := memories.get(id)) and (not old or old.archived or old.fields != new.fields):
                was = old.modified if old and not old.archived else 0
                changes.append(
                    JournalChange("store", id, f"{was!r} {now!r}", "changed" if was else "new", Place(new.home))
                )
        with self._memory.writing() as sql:
            return self.journal.record(sql, "remember", changes, now, _asked_by(caller)) if changes else None

    def reword(self, old: Stored, fields: dict[str, Any], caller: Caller) -> Stored:
        with self._memory.writing() as sql:
            new = Memories(self._memory).succeed(sql, old, fields)
            change = JournalChange("store", new.id, f"{old.modified!r} {new.modified!r}", "changed", Place(new.home))
            self.journal.record(sql, "reword", [change], new.modified, _asked_by(caller))
        self._follow({old.id: new.id})
        return new

    def _follow(self, ids: Mapping[str, str]) -> None:
        """Takes the id that each changed memory has now, by the one that it had."""
        self._standings.follow_renames([(old, new) for old, new in ids.items() if old != new])
        self._stored.run()

    def history(self, caller: Caller, limit: int, job: str | None = None) -> list[Outcome]:
        runs = (run for run in self.journal.runs() if job in (None, run.job))
        return list(islice(filter(None, (self._as_seen(run, caller) for run in runs)), limit))

    def _as_seen(self, run: JournalRun | None, caller: Caller) -> Outcome | None:
        """With only the caller's group's changes. None if it has no part in the run."""
        if not run:
            return None
        every = self.journal.changes(run.run)
        changes = [change for change in every if self._is_theirs(change, caller)]
        asked_here = run.asked_by is not None and caller.is_among(frozenset([run.asked_by or None]))
        if not (changes or asked_here or (run.asked_by is None and not every)):
            return None
        undone = run.undone or (run.time if changes != every and changes and self.journal.is_undone(changes) else None)
        return Outcome(replace(run, undone=undone), changes)

    def _is_theirs(self, change: JournalChange, caller: Caller) -> bool:
        with self._index.read() as snapshot:
            entry, other = (snapshot.catalog.by_id.get(id) for id in (change.id, change.other))
        if other and not caller.sees(*other.place):  # a wall has come between them
            return False
        if entry:
            return caller.sees(*entry.place)
        if not change.place:
            return caller.all_groups or not caller.projects.walled
        home, root, folder, _ = change.place
        return caller.sees(home and caller.projects.current_name(home), root, folder)

    def undo(self, id: str, caller: Caller) -> Outcome:
        """What the run made is archived, not deleted: only `forget` destroys. Undoing twice changes nothing more."""
        with self._one_at_a_time:
            if not (seen := self._as_seen(self.journal.find(id), caller)):
                raise NotFound(f"there is no run {id[:80]!r}; `bridgectl history` lists them")
            if seen.run.undone is None:
                changes = [each for each in seen.changes if not self.journal.is_undone([each])]
                with self._memory.writing() as sql:
                    sql.executemany(_SET_ARCHIVED, [(None, each.id) for each in changes if each.action == "archive"])
                    sql.executemany(
                        _SET_ARCHIVED, [(_UNDONE, each.other) for each in changes if each.action == "promote"]
                    )
                    take_back = partial(Memories(self._memory).take_back, sql, with_words=seen.run.job == "reword")
                    ids = {each.id: take_back(each.id, each.version) for each in changes if each.action == "store"}
                    self.journal.mark_undone(sql, id, changes, time.time())
                self._follow(ids)
            return replace(self._as_seen(self.journal.find(id), caller) or seen, was_undone=seen.run.undone is not None)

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


def _asked_by(caller: Caller) -> str | None:
    return None if caller.all_groups or not caller.projects.walled else caller.group or ""


def _why_folded(exactly: bool) -> str:
    return (
        "the same words as a more recent memory"
        if exactly
        else "the same as a more recent memory, but for filler words"
    )

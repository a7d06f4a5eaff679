"""`usage.db`: counts of what the hook saw and said, and what came of it. It holds ids and numbers, and no text.

The hook only adds to what is pending, in memory, and a thread writes that a moment later. Nothing here can stop the
daemon: a damaged file is begun again, and counts that can't be written wait for the next write.
"""

import contextlib
import json
import os
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, NamedTuple

from bridged.cues.cues import NO_CUES, Cues
from bridged.host.background import Worker
from bridged.host.health import Health
from bridged.index.document import digest
from bridged.store.sqlite import Database, empty_wal, is_damage
from bridged.wire.records import Response

DAYS_KEPT = 180
MAX_COUNTS = 100_000  # rows
MAX_OUTCOMES_OF_A_NOTE = 20
_MAX_NOTES_WITH_OUTCOMES = 2000
_WRITE_SECONDS = 1  # what a crash can lose

_SCHEMA = (
    "PRAGMA journal_mode = WAL",
    "PRAGMA synchronous = NORMAL",
    "CREATE TABLE IF NOT EXISTS counts"
    " (id TEXT, day TEXT, project TEXT, name TEXT, amount INTEGER, PRIMARY KEY (id, day, project, name)) WITHOUT ROWID",
    "CREATE INDEX IF NOT EXISTS counts_by_day ON counts (day)",
    "CREATE TABLE IF NOT EXISTS outcomes (id TEXT, day TEXT, conversation TEXT, outcome TEXT, cue TEXT)",
)
_ADD = "INSERT INTO counts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET amount = amount + excluded.amount"
_TRIM = "DELETE FROM counts WHERE day <= (SELECT day FROM counts ORDER BY day DESC LIMIT 1 OFFSET ?)"


class Count(NamedTuple):
    id: str  # of a memory, or empty for the project as a whole
    day: str
    project: str
    name: str
    amount: int


class _Witness(NamedTuple):
    """What one conversation did about a memory."""

    day: str
    conversation: str
    outcome: Response
    cue: str  # see _cue_key


@dataclass(frozen=True)
class NoteUsage:
    quoted: int = 0
    pointed: int = 0
    # These count conversations, so that a loop in one can't inflate them.
    followed: int = 0  # a pointer to it
    changed: int = 0  # a command that it held
    overridden: int = 0  # a command that it held was run anyway
    overrides: Mapping[str, int] = field(default_factory=dict)  # by cue, since that cue last changed


def day_of(seconds: float) -> str:
    return date.fromtimestamp(seconds).isoformat()


def _cue_key(cue: str, cues: Cues) -> str:
    """A new exception changes what a pattern matches, so it too starts the count again."""
    exceptions = sorted(each for each in cues.avoid_commands if each.startswith("!"))
    return digest("\n".join([cue, *exceptions])).hex()[:16] if cue else ""


class Usage:
    def __init__(self, path: str, health: Health | None = None) -> None:
        self._path, self._health = path, health or Health()
        self._writing = threading.RLock()  # the file; taken first
        self._lock = threading.Lock()  # what is in memory; never held across I/O, since the hook waits for it
        self._pending: Counter[tuple[str, str, str, str]] = Counter()
        self._witnesses: dict[str, tuple[_Witness, ...]] = {}  # by id, the oldest first
        self._unsaved: set[str] = set()
        self.worker = Worker[None](_WRITE_SECONDS)
        self._open()
        for id, *witness in self._read("SELECT * FROM outcomes WHERE day >= ? ORDER BY rowid", first_day_kept()):
            self._witnesses[id] = (*self._witnesses.get(id, ()), _Witness(*witness))

    @property
    def changes(self) -> int:
        with self._writing:
            return self._db.changes

    def of(self, id: str, cues: Cues = NO_CUES) -> NoteUsage:
        """Over all the days that are kept. `cues` are the memory's own, as they are now."""
        given = dict(self._read("SELECT name, sum(amount) FROM counts WHERE id = ? GROUP BY name", id))
        outcomes = self.outcomes(id)
        by_key = Counter(each.cue for each in self._witnesses.get(id, ()) if each.outcome == "overridden")
        return NoteUsage(
            quoted=given.get("quoted", 0),
            pointed=given.get("pointed", 0),
            followed=outcomes["followed"],
            changed=outcomes["changed"],
            overridden=outcomes["overridden"],
            overrides={cue: times for cue in cues.avoid_commands if by_key and (times := by_key[_cue_key(cue, cues)])},
        )

    def totals(self, ids: Iterable[str], sees: Callable[[str], bool] = lambda _: True) -> dict[str, Counter[str]]:
        """Of each name that is counted, over all the days that are kept and the projects that the caller sees."""
        found = {id: Counter[str]() for id in ids}
        each = (
            "SELECT id, project, name, sum(amount) FROM counts WHERE id IN (SELECT value FROM json_each(?))"
            " GROUP BY id, project, name"
        )
        for id, project, name, amount in self._read(each, json.dumps(list(found))) if found else ():
            found[id][name] += amount * sees(project)
        return found

    def outcomes(self, id: str) -> Counter[Response]:
        """In how many conversations each came about. It reads no file."""
        return Counter(each.outcome for each in self._witnesses.get(id, ()))

    def has_outcomes(self, id: str) -> bool:
        return id in self._witnesses

    def counts(self, since: str = "") -> list[Count]:
        rows = self._read("SELECT * FROM counts WHERE day >= ? AND amount > 0", max(since, first_day_kept()))
        return [Count(*row) for row in rows]

    def add(self, when: float, project: str, amounts: Mapping[str, int], id: str = "") -> None:
        day = day_of(when)
        with self._lock:
            self._pending.update({(id, day, project, name): amount for name, amount in amounts.items() if amount})
        self.worker.wake()

    def witness(self, when: float, session: str, id: str, outcome: Response, cue: str, cues: Cues) -> None:
        """A conversation has one say on a memory's pointers and one on its holds, where an override is final."""
        new = _Witness(day_of(when), _conversation(session), outcome, _cue_key(cue, cues))
        with self._lock:
            old = self._witnesses.get(id, ())
            said = {each.outcome for each in old if each.conversation == new.conversation}
            if outcome not in said and not (outcome == "changed" and "overridden" in said):
                kept = _without(old, new.conversation, "changed") if outcome == "overridden" else old
                self._put(id, (*kept, new))

    def retract(self, session: str, id: str, outcome: Response) -> None:
        with self._lock:
            self._put(id, _without(self._witnesses.get(id, ()), _conversation(session), outcome))

    def follow_renames(self, renames: Sequence[tuple[str, str]]) -> None:
        with self._writing:
            self.write()
            with self._lock:
                for old, new in renames:
                    if moving := self._witnesses.get(old):
                        self._put(old, ())
                        self._put(new, sorted({*moving, *self._witnesses.get(new, ())}))
            with self._forgiving(), self._db.writing() as sql:
                for old, new in renames:
                    rows = sql.execute("DELETE FROM counts WHERE id = ? RETURNING *", (old,)).fetchall()
                    sql.executemany(_ADD, [(new, *rest) for _, *rest in rows])
            self.write()

    def forget(self, ids: Collection[str] = (), projects: Collection[str] = ()) -> None:
        with self._writing:
            with self._lock:
                for key in [key for key in self._pending if key[0] in ids or key[2] in projects]:
                    del self._pending[key]
                for id in self._witnesses.keys() & ids:
                    self._put(id, ())
            self.write()
            with self._forgiving():
                with self._db.writing() as sql:
                    sql.executemany("DELETE FROM counts WHERE id = ?", [(id,) for id in ids])
                    sql.executemany("DELETE FROM counts WHERE project = ?", [(each,) for each in projects])
                empty_wal(sql)

    def run(self) -> None:
        self.worker.run(lambda _: self.write())

    def close(self) -> None:
        with self._writing:
            self.write()
            self._db.close()

    def write(self) -> None:
        with self._writing:
            with self._lock:
                if not (self._pending or self._unsaved):
                    return
                self._expire()
                pending, self._pending = self._pending, Counter()
                unsaved, self._unsaved = self._unsaved, set()
                witnesses = [(id, *each) for id in unsaved for each in self._witnesses.get(id, ())]
            with self._forgiving():
                with self._db.writing() as sql:
                    sql.executemany(_ADD, [(*key, amount) for key, amount in pending.items()])
                    sql.executemany("DELETE FROM outcomes WHERE id = ?", [(id,) for id in unsaved])
                    sql.executemany("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?)", witnesses)
                    for table in ("counts", "outcomes"):
                        sql.execute(f"DELETE FROM {table} WHERE day < ?", (first_day_kept(),))
                    sql.execute(_TRIM, (MAX_COUNTS,))
                self._health.clear("usage")
                return
            with self._lock:
                self._pending.update(pending if len(pending) < MAX_COUNTS else {})
                self._unsaved |= unsaved

    def _put(self, id: str, witnesses: Sequence[_Witness]) -> None:
        if witnesses:
            self._witnesses[id] = tuple(witnesses[-MAX_OUTCOMES_OF_A_NOTE:])
        else:
            self._witnesses.pop(id, None)
        self._unsaved.add(id)
        self.worker.wake()

    def _expire(self) -> None:
        first, witnesses = first_day_kept(), self._witnesses
        for id in [id for id, those in witnesses.items() if those[0].day < first]:
            self._put(id, [each for each in witnesses[id] if each.day >= first])
        if len(witnesses) > _MAX_NOTES_WITH_OUTCOMES:
            for id in sorted(witnesses, key=lambda id: witnesses[id][-1].day)[:-_MAX_NOTES_WITH_OUTCOMES]:
                self._put(id, ())

    def _read(self, sql: str, *parameters: object) -> list[Any]:
        with self._writing:
            self.write()
            with self._forgiving():
                return self._db.read(sql, *parameters)
        return []

    @contextlib.contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            self._report("usage", error)
            if is_damage(error):
                self._db.close()
                _delete(self._path)
                self._open()
                with self._lock:
                    self._unsaved |= self._witnesses.keys()

    def _open(self) -> None:
        for path in (self._path, self._path, ":memory:"):
            try:
                self._db = _opened(path)
                if path == self._path:
                    self._health.clear("usage file")
                return
            except sqlite3.Error as error:
                self._report("usage file", error)
                if is_damage(error):
                    _delete(self._path)

    def _report(self, topic: str, error: sqlite3.Error) -> None:
        fix = "Check that file's permissions and the disk's free space, then run `bridgectl restart`"
        self._health.report_cases(
            topic, "Stats are not being saved", {f"{self._path} ({error})": None}, fix, degrades=False
        )


def _opened(path: str) -> Database:
    database = Database(path)
    try:
        for statement in _SCHEMA:
            database.read(statement)
    except sqlite3.Error:
        database.close()
        raise
    return database


def _delete(path: str) -> None:
    for end in ("", "-wal", "-shm"):
        with contextlib.suppress(OSError):
            os.unlink(path + end)


def first_day_kept() -> str:
    return (date.today() - timedelta(DAYS_KEPT - 1)).isoformat()


def _conversation(session: str) -> str:
    return digest(session).hex()[:16]


def _without(witnesses: Sequence[_Witness], conversation: str, outcome: Response) -> tuple[_Witness, ...]:
    return tuple(each for each in witnesses if (each.conversation, each.outcome) != (conversation, outcome))

"""What users and agents have said about individual memories. It is kept by id, so it outlives edits and rebuilds."""

import json
from dataclasses import astuple, dataclass, replace
from typing import Literal, get_args

from bridged.feedback.usage import Usage
from bridged.store.memory_db import MemoryDb

Mark = Literal["muted", "everywhere", "unattended"]  # the last was stored while no person was looking
Vote = Literal["helpful", "unhelpful"]  # as a mark, the one vote that the user can switch
_ADOPTED = "adopted "  # a mark, before the hash of the wording that was
_VALIDATION_SECONDS = 86400
_REFERENCES = (  # to a note's id
    *((table, "id") for table in ("marks", "changes", "exemptions", "settlements", "traces")),
    *(("changes", "other"), ("exemptions", "other"), ("aliases", "new"), ("shares", "key")),
)


@dataclass(frozen=True, slots=True)
class Tally:
    helpful: int = 0
    unhelpful: int = 0
    validations: int = 0  # times that it was stored again
    validated: float = 0  # when it last was


NO_TALLY = Tally()


@dataclass(frozen=True, slots=True)
class Trace:
    """What a memory with a standing said when it was last seen, so that the standing can find it under another id."""

    home: str | None
    fingerprint: str
    phrases: str  # only of a note, or of a memory that is withheld from the brain


class Standings:
    """Read from memory, written through."""

    def __init__(self, memory: MemoryDb, usage: Usage) -> None:
        self._memory = memory
        self.usage = usage
        self.reload()

    def reload(self) -> None:
        with self._memory.lock:
            self.tallies = {id: Tally(*counts) for id, *counts in self._memory.read("SELECT * FROM tallies")}
            self.apart = frozenset(self._memory.read("SELECT id, other FROM exemptions WHERE action = 'fold'"))
            self.aliases: dict[str, str] = dict(self._memory.read("SELECT old, new FROM aliases"))
            self.traces = {id: Trace(*trace) for id, *trace in self._memory.read("SELECT * FROM traces")}
            self._load_marks()

    def held(self) -> dict[str, bool]:
        """The ids that have a standing, and whether each is withheld from the brain."""
        rows = self._memory.read("SELECT key, kind FROM shares WHERE kind IN ('memory', 'withheld') ORDER BY kind")
        marked = dict.fromkeys((*self.tallies.copy(), *self.muted, *self.everywhere), False)
        return marked | {id: kind == "withheld" for id, kind in rows}

    def put_traces(self, traces: dict[str, Trace | None]) -> None:
        with self._memory.lock:
            with self._memory.writing() as sql:
                sql.executemany("DELETE FROM traces WHERE id = ?", [(id,) for id in traces])
                rows = [(id, *astuple(trace)) for id, trace in traces.items() if trace]
                sql.executemany("INSERT INTO traces VALUES (?, ?, ?, ?)", rows)
            self.traces = {id: trace for id, trace in (self.traces | traces).items() if trace}

    def _load_marks(self) -> None:
        marks = self._memory.read("SELECT id, mark FROM marks")
        self.muted = frozenset(id for id, mark in marks if mark == "muted")  # kept out of the hook
        self.everywhere = frozenset(id for id, mark in marks if mark == "everywhere")  # recalled across its group
        self.unattended = frozenset(id for id, mark in marks if mark == "unattended")
        self.adopted = {id: mark.removeprefix(_ADOPTED) for id, mark in marks if mark.startswith(_ADOPTED)}
        self.votes: dict[str, Vote] = {id: mark for id, mark in marks if mark in get_args(Vote)}

    def scope_of(self, id: str) -> Literal["project", "all"]:
        return "all" if id in self.everywhere else "project"

    def tally(self, id: str) -> Tally:
        return self.tallies.get(id, NO_TALLY)

    def mark(self, id: str, mark: Mark, on: bool) -> None:
        sql = "INSERT OR IGNORE INTO marks VALUES (?, ?)" if on else "DELETE FROM marks WHERE id = ? AND mark = ?"
        with self._memory.lock:
            self._memory.write(sql, id, mark)
            self._load_marks()

    def adopt(self, id: str, wording: str) -> None:
        with self._memory.lock:
            with self._memory.writing() as sql:
                sql.execute("DELETE FROM marks WHERE id = ? AND mark LIKE ?", (id, f"{_ADOPTED}%"))
                sql.execute("INSERT INTO marks VALUES (?, ?)", (id, _ADOPTED + wording))
            self._load_marks()

    def give_feedback(self, id: str, helpful: bool) -> Tally:
        with self._memory.lock:
            old = self.tally(id)
            new = replace(old, helpful=old.helpful + helpful, unhelpful=old.unhelpful + (not helpful))
            return self._put(id, new, self.votes.get(id))

    def toggle_vote(self, id: str, vote: Vote) -> Tally:
        with self._memory.lock:
            old, was = self.tally(id), self.votes.get(id)
            now = None if was == vote else vote
            counts = {kind: max(getattr(old, kind) + (now == kind) - (was == kind), 0) for kind in get_args(Vote)}
            return self._put(id, replace(old, **counts), now)

    def clear_votes(self, id: str) -> Tally:
        with self._memory.lock:
            return self._put(id, replace(self.tally(id), helpful=0, unhelpful=0), None)

    def _put(self, id: str, tally: Tally, vote: Vote | None) -> Tally:
        with self._memory.writing() as sql:
            sql.execute("INSERT OR REPLACE INTO tallies VALUES (?, ?, ?, ?, ?)", (id, *astuple(tally)))
            sql.execute("DELETE FROM marks WHERE id = ? AND mark IN (?, ?)", (id, *get_args(Vote)))
            sql.executemany("INSERT INTO marks VALUES (?, ?)", [(id, vote)] if vote else [])
        self.tallies[id] = tally
        self._load_marks()
        return tally

    def validate(self, id: str, now: float) -> bool:
        """False if it has been validated within a day, so that a loop can't inflate it."""
        with self._memory.lock:
            old = self.tally(id)
            if abs(now - old.validated) < _VALIDATION_SECONDS:
                return False
            self._put(id, replace(old, validations=old.validations + 1, validated=now), self.votes.get(id))
            return True

    def follow_renames(self, renames: list[tuple[str, str]]) -> None:
        with self._memory.lock:
            with self._memory.writing() as sql:
                for old, new in renames:
                    sql.execute("DELETE FROM aliases WHERE old = ?", (new,))
                    sql.execute("INSERT OR REPLACE INTO aliases VALUES (?, ?)", (old, new))
                    if moving := self.tallies.get(old):  # the new id may have votes of its own
                        *counts, validated = zip(astuple(moving), astuple(self.tally(new)), strict=True)
                        sql.execute("DELETE FROM tallies WHERE id IN (?, ?)", (old, new))
                        sql.execute(
                            "INSERT INTO tallies VALUES (?, ?, ?, ?, ?)", (new, *map(sum, counts), max(validated))
                        )
                for table, column in _REFERENCES:  # one scan of each, however many notes have moved
                    sql.execute(
                        f"UPDATE OR REPLACE {table} SET {column} = (SELECT alias.new FROM aliases alias"
                        f" WHERE alias.old = {table}.{column}) WHERE {column} IN (SELECT value FROM json_each(?))",
                        (json.dumps([old for old, _ in renames]),),
                    )
            self.reload()
        self.usage.follow_renames(renames)

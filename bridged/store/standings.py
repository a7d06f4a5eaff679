"""What the user has said about individual memories. It is kept by id, so it outlives edits and rebuilds."""

from dataclasses import dataclass
from typing import Literal

from bridged.store.memory_db import MemoryDb

Mark = Literal["muted", "everywhere"]


@dataclass(frozen=True)
class Standing:
    muted: frozenset[str]  # kept out of the hook
    everywhere: frozenset[str]  # handed over in every project of its group

    def scope_of(self, id: str) -> Literal["project", "all"]:
        return "all" if id in self.everywhere else "project"


class Standings:
    def __init__(self, memory: MemoryDb) -> None:
        self._memory = memory
        self._cached: tuple[int, Standing] | None = None

    def now(self) -> Standing:
        generation = self._memory.generation
        if not self._cached or self._cached[0] != generation:
            marks = self._memory.read("SELECT id, mark FROM marks")
            muted, everywhere = (
                frozenset(id for id, mark in marks if mark == name) for name in ("muted", "everywhere")
            )
            self._cached = generation, Standing(muted, everywhere)
        return self._cached[1]

    def mark(self, id: str, mark: Mark, on: bool) -> None:
        sql = "INSERT OR IGNORE INTO marks VALUES (?, ?)" if on else "DELETE FROM marks WHERE id = ? AND mark = ?"
        self._memory.write(sql, id, mark)

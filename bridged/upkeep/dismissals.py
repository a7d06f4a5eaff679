"""What has been put away, whether by `audit --dismiss` or by `tidy --settle`.

A mark is kept for each fault, and a finding is away while all of its faults are. So mending some leaves it away, and
a new one brings it back. A group of notes has no fault to mark: what is kept of it is how each note stood when read.
Both are hashes, so none of a note's text is kept.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bridged.index.catalog import Entry
from bridged.store.memory_db import MemoryDb
from bridged.upkeep.findings import GROUP, Fault, Former, version_of

# Release 0.2 kept these kinds as it kept groups, under keys that start with these letters.
_LETTERS = {"stale": "s", "finished": "f", "duplicate": "r", "unhelpful": "u", "overridden": "o"}


@dataclass(frozen=True)
class Settlement:
    key: str
    notes: Sequence[Entry]  # those that still exist
    changed: Sequence[Entry]


class Dismissals:
    """As they stood when it was made."""

    def __init__(self, memory: MemoryDb, former: Former) -> None:
        self._memory, self.former = memory, former
        self._marks = {mark for (mark,) in memory.read("SELECT mark FROM dismissals")}
        self._rows = memory.read("SELECT key, id, version FROM settlements")
        self._settled = {(key[0], id, version): key for key, id, version in self._rows if key[0] != GROUP}

    def has(self, fault: Fault) -> bool:
        is_marked = self._marks and any(each.mark in self._marks for each in fault.versions(self.former))
        return bool(is_marked or self._settled_as(fault))

    def _settled_as(self, fault: Fault) -> str | None:
        if fault.kind not in _LETTERS:
            return None
        return self._settled.get((_LETTERS[fault.kind], fault.notes[-1].id, version_of(fault.notes[-1])))

    def groups_among(self, notes: Iterable[Entry]) -> list[Settlement]:
        by_id, found = {note.id: note for note in notes}, defaultdict(list)
        for key, id, version in self._rows:
            if key[0] == GROUP and id in by_id:
                found[key].append((by_id[id], version))
        return [
            Settlement(key, [note for note, _ in rows], [note for note, was in rows if version_of(note) != was])
            for key, rows in found.items()
        ]

    def put_away(self, found: Mapping[str, Sequence[Fault]], notes: Iterable[Entry]) -> None:
        """`found` is by key, and `notes` are all that the caller sees."""
        earlier = self.groups_among(notes)
        with self._memory.writing() as sql:
            for key, faults in found.items():
                if key[0] == GROUP:
                    # A group that returns after a rename or a deletion has a new key.
                    ids = set(faults[0].ids)
                    replaced = [old.key for old in earlier if ids.issuperset(note.id for note in old.notes)]
                    sql.executemany("DELETE FROM settlements WHERE key = ?", [(old,) for old in replaced])
                    rows = [(key, note.id, version_of(note)) for note in faults[0].notes]
                    sql.executemany("INSERT OR REPLACE INTO settlements VALUES (?, ?, ?)", rows)
                else:
                    marks = [(fault.mark, fault.home or "") for fault in faults]
                    sql.executemany("INSERT OR IGNORE INTO dismissals VALUES (?, ?)", marks)

    def bring_back(self, found: Mapping[str, Sequence[Fault]]) -> None:
        faults = [fault for each in found.values() for fault in each]
        marks = [(each.mark,) for fault in faults for each in fault.versions(self.former)]
        keys = [(key,) for key in (*found, *map(self._settled_as, faults))]
        with self._memory.writing() as sql:
            sql.executemany("DELETE FROM dismissals WHERE mark = ?", marks)
            sql.executemany("DELETE FROM settlements WHERE key = ?", keys)

"""Which of the audit's faults the user has dismissed. A mark is a hash, so none of a note's text is kept."""

from collections.abc import Mapping

from bridged.store.memory_db import MemoryDb


def dismissed_marks(memory: MemoryDb) -> set[str]:
    return {mark for (mark,) in memory.read("SELECT mark FROM dismissals")}


def set_dismissed(memory: MemoryDb, homes_by_mark: Mapping[str, str], is_dismissed: bool) -> None:
    with memory.writing() as sql:
        if is_dismissed:
            sql.executemany("INSERT OR IGNORE INTO dismissals VALUES (?, ?)", homes_by_mark.items())
        else:
            sql.executemany("DELETE FROM dismissals WHERE mark = ?", [(mark,) for mark in homes_by_mark])

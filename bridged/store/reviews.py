"""Which typed prompts have been reviewed. A mark is a hash, so none of a prompt's text is kept."""

from collections.abc import Iterable

from bridged.store.memory_db import MemoryDb


def reviewed_marks(memory: MemoryDb) -> set[str]:
    return {mark for (mark,) in memory.read("SELECT mark FROM reviews")}


def put_reviews(memory: MemoryDb, marks: Iterable[str], home: str) -> None:
    with memory.writing() as sql:
        sql.executemany("INSERT OR IGNORE INTO reviews VALUES (?, ?)", [(mark, home) for mark in marks])

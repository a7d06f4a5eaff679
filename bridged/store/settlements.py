"""What `tidy` listed and the user has dealt with, and how each of its notes stood then."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from bridged.store.memory_db import MemoryDb

Versions = Mapping[str, str]  # by the note's id


def settlements_in(memory: MemoryDb) -> dict[str, Versions]:
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for key, id, version in memory.read("SELECT key, id, version FROM settlements"):
        found[key][id] = version
    return dict(found)


def put_settlements(memory: MemoryDb, settled: Mapping[str, Versions], replaced: Iterable[str]) -> None:
    rows = [(key, id, version) for key, versions in settled.items() for id, version in versions.items()]
    with memory.writing() as sql:
        sql.executemany("DELETE FROM settlements WHERE key = ?", [(key,) for key in (*settled, *replaced)])
        sql.executemany("INSERT INTO settlements VALUES (?, ?, ?)", rows)

"""The keys of what `tidy` lists, and which of those have been settled.

A key spells out its notes' ids. It is given back after the files have been edited, when the same group could not be
worked out again, and listing stores nothing.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bridged.index.catalog import Entry
from bridged.index.document import digest
from bridged.store.memory_db import MemoryDb
from bridged.wire.errors import BadRequest

Versions = Mapping[str, str]  # by the note's id
Kind = Literal["group", "stale", "finished", "repeated", "unhelpful", "overridden"]

_PART, _CHECK = 7, 3  # hexadecimal digits: of each id's hash, and of the sum that shows a slip in copying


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


_KEY = re.compile(rf"([a-z])((?:[0-9a-f]{{{_PART}}})+)[0-9a-f]{{{_CHECK}}}")


def _part(id: str) -> str:
    return digest(id).hex()[:_PART]


def _checked(start: str) -> str:
    return start + digest(start).hex()[:_CHECK]


def key_of(kind: Kind, notes: Iterable[Entry]) -> str:
    return _checked(kind[0] + "".join(sorted(_part(note.id) for note in notes)))


def _parts_of(key: str) -> list[str]:
    if not (found := _KEY.fullmatch(key)) or key != _checked(key[:-_CHECK]):
        raise BadRequest(f"{key[:80]!r} is not a key, so nothing was settled; copy it whole from `bridgectl tidy`")
    return re.findall("." * _PART, found[2])


def _version(note: Entry) -> str:
    """The same after a rename, and after a save that changes nothing that the note says."""
    return digest(note.fingerprint + repr(note.cues.written()).encode()).hex()[:16]


@dataclass(frozen=True)
class Settlement:
    key: str
    notes: Sequence[Entry]  # those that still exist
    changed: Sequence[Entry]

    def is_of(self, kind: Kind) -> bool:
        return self.key[0] == kind[0]


def settlements_of(memory: MemoryDb, notes: Iterable[Entry]) -> list[Settlement]:
    by_id, found = {note.id: note for note in notes}, []
    for key, versions in settlements_in(memory).items():
        if left := [by_id[id] for id in versions if id in by_id]:
            found.append(Settlement(key, left, [note for note in left if _version(note) != versions[note.id]]))
    return found


def settle(memory: MemoryDb, keys: Iterable[str], notes: Sequence[Entry], renamed: Mapping[str, str]) -> set[str]:
    """As the notes are now, of those that the caller sees. Returns their ids."""
    by_id, by_part = {note.id: note for note in notes}, defaultdict(list)
    for old, new in (*renamed.items(), *((id, id) for id in by_id)):
        if new in by_id:
            by_part[_part(old)].append(by_id[new])
    settled = {key: {note.id: _version(note) for part in _parts_of(key) for note in by_part[part]} for key in keys}
    # A group that returns after a rename or a deletion has a new key.
    current = {(key[0], frozenset(versions)) for key, versions in settled.items()}
    earlier = settlements_of(memory, notes)
    replaced = [old.key for old in earlier if (old.key[0], frozenset(note.id for note in old.notes)) in current]
    put_settlements(memory, {key: versions for key, versions in settled.items() if versions}, replaced)
    return {id for versions in settled.values() for id in versions}

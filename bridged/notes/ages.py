"""Since when each note has said what it says.

Neither a file's time nor its `modified:` stamp tells: both move when only a cue is added, and the stamp stays when
another program edits the note. So they date only words that are new to bridged, and the answer is kept in memory.db.
"""

import re
import time
from collections.abc import Container, Iterable
from typing import NamedTuple

from bridged.index.document import Content, digest, printable_time
from bridged.store.memory_db import MemoryDb
from bridged.text.words import normalised

_YAML_MARKS = re.compile(r"""["'\[\]{},]|(?<!\S)-(?!\S)""")


def gist(content: Content) -> str:
    """Empty for an empty note."""
    # Claude Code writes the frontmatter out afresh at each edit, with other quotes and without comments.
    facts = sorted(_YAML_MARKS.sub(" ", fact.text) for fact in content.facts if not fact.text.startswith("#"))
    said = " ".join(" ".join((content.description, content.body, *facts)).split()) or content.name
    return said and digest(normalised("NFC", said)).hex()


class _Age(NamedTuple):
    id: str
    gist: str
    since: float
    stamped: float | None  # the note's `modified:`, as last seen


class Ages:
    """Only the thread that reads notes uses it."""

    def __init__(self, memory: MemoryDb) -> None:
        self._memory = memory
        self._arrivals: set[str] = set()
        # Notes that have gone may turn up under another id.
        self._gone: dict[str, dict[str, _Age]] = {}  # by gist, then id
        self._gone_stamps: set[float | None] = set()

    def survey(self, present: Container[str]) -> dict[str, float]:
        """Takes the ids of all the notes that exist, and returns the dates that are known."""
        ages = [_Age(*row) for row in self._memory.read("SELECT * FROM ages")]
        self._gone, self._gone_stamps = {}, set()
        self._miss(age for age in ages if age.id not in present)
        return {age.id: age.since for age in ages}

    def leave(self, id: str) -> None:
        self._miss(filter(None, [self._get(id)]))

    def date(self, id: str, content: Content, written: float) -> float:
        """Records what the note says now, and returns since when it has. `written` is its file's time."""
        known, said, stamped = self._get(id), gist(content), content.modified
        if not said:  # an editor may empty a file before it fills it again
            return printable_time(written)
        if known:
            self._gone.get(known.gist, {}).pop(id, None)
        moved = None
        if known and known.gist == said:
            since = known.since
        elif moved := max(self._gone.get(said, {}).values(), key=lambda age: age.since, default=None):
            since = self._gone[said].pop(moved.id).since
        else:
            # A stamp that has been seen on other words is older than these. A date ahead would never be put right.
            since = written if known or stamped is None or stamped in self._gone_stamps else stamped
            since = float(printable_time(min(since, time.time())))
            if not known:
                self._arrivals.add(id)
        if (age := _Age(id, said, since, stamped)) != known:
            with self._memory.writing_unsynced() as sql:
                sql.execute("INSERT OR REPLACE INTO ages VALUES (?, ?, ?, ?)", age)
                if moved:
                    sql.execute("DELETE FROM ages WHERE id = ?", (moved.id,))
        return since

    def take_arrivals(self) -> set[str]:
        """The notes that have come since the last call, with a new id and new words."""
        arrivals, self._arrivals = self._arrivals, set()
        return arrivals

    def _get(self, id: str) -> _Age | None:
        return next((_Age(*row) for row in self._memory.read("SELECT * FROM ages WHERE id = ?", id)), None)

    def _miss(self, ages: Iterable[_Age]) -> None:
        for age in ages:
            self._gone.setdefault(age.gist, {})[age.id] = age
            self._gone_stamps.add(age.stamped)

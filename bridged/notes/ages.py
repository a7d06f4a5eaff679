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
# What a formatter changes: the marks of list items, headings and emphasis.
_LAYOUT = re.compile(
    r"^[ \t]*+(?:[-*+]|#++|\d++[.)])[ \t]|(?<![\w*])([*_]{1,2})(\w[^\n*_]{0,200}+)\1(?!\w)", re.MULTILINE
)
_REVERT_SECONDS = 7 * 86_400  # to go back to earlier words after longer than this is news


def gist(content: Content) -> str:
    """Empty for an empty note."""
    # Claude Code writes the frontmatter out afresh at each edit, with other quotes and without comments.
    facts = sorted(_YAML_MARKS.sub(" ", fact.text) for fact in content.facts if not fact.text.startswith("#"))
    body = _LAYOUT.sub(r"\2", content.body)
    said = " ".join(" ".join((content.description, body, *facts)).split()) or content.name
    return said and digest(normalised("NFC", said)).hex()


class _Age(NamedTuple):
    id: str  # a note's; or the gist again, for words that an edit has replaced
    gist: str
    since: float
    stamped: float | None  # the note's `modified:`, as last seen


class Ages:
    """Only the thread that reads notes uses it."""

    def __init__(self, memory: MemoryDb) -> None:
        self._memory = memory
        self._arrivals: set[str] = set()
        # Words may turn up again: in a note that was moved or copied, or whose edit was reverted.
        self._said: dict[str, dict[str, _Age]] = {}  # by gist, then id
        self._gone: set[str] = set()
        self._gone_stamps: set[float | None] = set()

    def survey(self, present: Container[str]) -> dict[str, float]:
        """Takes the ids of all the notes that exist, and returns the dates that are known."""
        ages = [_Age(*row) for row in self._memory.read("SELECT * FROM ages")]
        self._said, self._gone, self._gone_stamps = {}, set(), set()
        for age in ages:
            self._said.setdefault(age.gist, {})[age.id] = age
        self._miss(age for age in ages if age.id not in present)
        return {age.id: age.since for age in ages}

    def leave(self, id: str) -> None:
        self._miss(filter(None, [self._get(id)]))

    def date(self, id: str, content: Content, written: float) -> float:
        """Records what the note says now, and returns since when it has. `written` is its file's time."""
        known, said, stamped = self._get(id), gist(content), content.modified
        if not said:  # an editor may empty a file before it fills it again
            return printable_time(written)
        self._gone.discard(id)
        moved = None
        if known and known.gist == said:
            since = known.since
        else:
            is_settled = known and time.time() - known.since > _REVERT_SECONDS
            same = [age for age in self._said.get(said, {}).values() if not (is_settled and age.id == said)]
            # A stamp that has been seen before may be older than these words. A date ahead would never be put right.
            is_seen = stamped in self._gone_stamps or any(age.stamped == stamped for age in same)
            since = written if known or stamped is None or is_seen else stamped
            since = float(printable_time(min(since, time.time(), *(age.since for age in same))))
            moved = next((age for age in same if age.id in self._gone), None)
            if not (known or same):
                self._arrivals.add(id)
        if (age := _Age(id, said, since, stamped)) != known:
            former = _Age(known.gist, known.gist, known.since, None) if known and known.gist != said else None
            with self._memory.writing_unsynced() as sql:
                for old in filter(None, (known, moved)):
                    sql.execute("DELETE FROM ages WHERE id = ?", (old.id,))
                    self._said.get(old.gist, {}).pop(old.id, None)
                for new in filter(None, (age, former)):
                    sql.execute("INSERT OR REPLACE INTO ages VALUES (?, ?, ?, ?)", new)
                    self._said.setdefault(new.gist, {})[new.id] = new
        return since

    def take_arrivals(self) -> set[str]:
        """The notes that have come since the last call, with a new id and new words."""
        arrivals, self._arrivals = self._arrivals, set()
        return arrivals

    def _get(self, id: str) -> _Age | None:
        return next((_Age(*row) for row in self._memory.read("SELECT * FROM ages WHERE id = ?", id)), None)

    def _miss(self, ages: Iterable[_Age]) -> None:
        for age in ages:
            self._gone.add(age.id)
            self._gone_stamps.add(age.stamped)

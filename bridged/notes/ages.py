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
    id: str  # a note's, followed by the gist if an edit has replaced these words
    gist: str
    since: float
    stamped: float | None  # the note's `modified:`, as last seen


class Ages:
    """Only the thread that reads notes uses it."""

    def __init__(self, memory: MemoryDb) -> None:
        self._memory = memory
        self._arrivals: set[str] = set()
        # Notes that have gone may turn up under another id.
        self._gone: set[str] = set()
        self._gone_stamps: set[float | None] = set()

    def survey(self, present: Container[str]) -> dict[str, float]:
        """Takes the ids of all the notes that exist, and returns the dates that are known."""
        ages = self._select("NOT instr(id, gist)")
        self._gone, self._gone_stamps = set(), set()
        self._miss(age for age in ages if age.id not in present)
        return {age.id: age.since for age in ages}

    def leave(self, id: str) -> None:
        self._miss(self._select("id = ?", id))

    def date(self, id: str, content: Content, written: float) -> float:
        """Records what the note says now, and returns since when it has. `written` is its file's time."""
        said, stamped = gist(content), content.modified
        if not said:  # an editor may empty a file before it fills it again
            return printable_time(written)
        self._gone.discard(id)
        known, moved = next(iter(self._select("id = ?", id)), None), None
        if known and known.gist == said:
            since = known.since
        else:
            sources = self._sources(id, said, stamped, known)
            # A stamp that has been seen before may be older than these words. A date ahead would never be put right.
            is_seen = stamped in self._gone_stamps or any(age.stamped == stamped for age in sources)
            since = written if known or stamped is None or is_seen else stamped
            since = float(printable_time(min(since, time.time(), *(age.since for age in sources))))
            moved = next((age for age in sources if age.id in self._gone), None)
            if not (known or sources):
                self._arrivals.add(id)
        if (age := _Age(id, said, since, stamped)) != known:
            former = _Age(id + known.gist, known.gist, known.since, None) if known and known.gist != said else None
            with self._memory.writing_unsynced() as sql:
                sql.execute("DELETE FROM ages WHERE id IN (?, ?)", (id + said, moved and moved.id))
                sql.executemany("INSERT OR REPLACE INTO ages VALUES (?, ?, ?, ?)", filter(None, (age, former)))
        return since

    def _sources(self, id: str, said: str, stamped: float | None, known: _Age | None) -> list[_Age]:
        """Where these words may have come from: a note that was moved or copied, or this one before an edit."""
        others = self._select("gist = ? AND NOT instr(id, gist)", said)
        moved = [age for age in others if age.id in self._gone]
        if known:  # an edit that makes it say what another note says is news
            is_revert = time.time() - known.since <= _REVERT_SECONDS
            return moved + (self._select("id = ?", id + said) if is_revert else [])
        # A copy has its original's stamp. Of notes that come together, the one read first is no original.
        return moved + [age for age in others if stamped in (None, age.stamped) and age.id not in self._arrivals]

    def take_arrivals(self) -> set[str]:
        """The notes that have come since the last call, with a new id and new words."""
        arrivals, self._arrivals = self._arrivals, set()
        return arrivals

    def _select(self, condition: str, *values: str) -> list[_Age]:
        return [_Age(*row) for row in self._memory.read(f"SELECT * FROM ages WHERE {condition}", *values)]

    def _miss(self, ages: Iterable[_Age]) -> None:
        for age in ages:
            self._gone.add(age.id)
            self._gone_stamps.add(age.stamped)

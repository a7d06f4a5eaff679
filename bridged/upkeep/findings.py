"""From faults to the audit's findings: one for each cause, the most useful first.

A finding's key comes from its cause alone, so it is the same however the audit is narrowed. A dismissal is kept for
each fault, and a finding is dismissed while all of its faults are. So mending some leaves it dismissed, and a new one
brings it back.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Self

from bridged.index.catalog import Entry
from bridged.index.document import digest
from bridged.secrets.filenames import printable
from bridged.store.memory_db import MemoryDb
from bridged.upkeep import operations as ops
from bridged.wire.errors import BadRequest

_NAMED = 3
_VERSIONS = 16  # bounds the combinations of earlier names

Former = Mapping[str, Sequence[str]]  # the earlier ids of a note, and the earlier slugs of a project

# For each kind, in the order that they are shown: its title, and what to do.
ADVICE = {
    "secret": (
        "Secrets in notes",
        "Replace the secret and take it out of the note. bridged masks it; Claude Code does not",
    ),
    "index_overflow": (
        "MEMORY.md runs past what Claude Code loads",
        "Bring it under {limit} by moving detail into notes",
    ),
    "conflict": ("Notes that disagree", "Correct or delete the one that is wrong"),
    "stale": ("Notes that name a file that is gone", "Correct the path, or delete the note if it no longer holds"),
    "skipped": ("Files that bridged can't index", "Mend or remove them"),
    "cue": ("Cues that do nothing", "Correct or remove each"),
    "dead_entry": ("MEMORY.md entries that lead nowhere", "Correct the file name, or remove the line"),
    "unlisted": (
        "Notes that MEMORY.md does not list",
        "Add a line for each: without bridged, Claude never hears of them",
    ),
    "repeated": (
        "Lessons repeated in several projects",
        "Move each into the global CLAUDE.md, in Claude Code's folder",
    ),
    "duplicate": (
        "Duplicates within a project",
        "Delete the older copy or, if they are about different things, say so in their text",
    ),
    "encoding": ("Files that are not UTF-8", "Save them as UTF-8, the only encoding that Claude Code reads"),
    "frontmatter": ("Broken frontmatter", "Put quotes around a value that holds a colon, and close the block with ---"),
    "dead_link": ("Links that lead nowhere", "Correct the name, or write the note"),
}


def dismissed_marks(memory: MemoryDb) -> set[str]:
    """A mark is a hash, so none of a note's text is kept."""
    return {mark for (mark,) in memory.read("SELECT mark FROM dismissals")}


def set_dismissed(memory: MemoryDb, homes_by_mark: Mapping[str, str], is_dismissed: bool) -> None:
    with memory.writing() as sql:
        if is_dismissed:
            sql.executemany("INSERT OR IGNORE INTO dismissals VALUES (?, ?)", homes_by_mark.items())
        else:
            sql.executemany("DELETE FROM dismissals WHERE mark = ?", [(mark,) for mark in homes_by_mark])


@dataclass(frozen=True)
class Fault:
    """One thing wrong at one place."""

    kind: str
    path: str  # empty for a stored memory
    line: int
    what: str
    ids: Sequence[str]  # its memory's, and then those of any others that it speaks of
    home: str | None
    cause: str  # faults of one kind and cause make one finding
    state: str  # tells it from the others of its cause. It holds no line number, and a change ends its dismissal
    together: str = ""  # what is wrong, said of several; otherwise `what`
    name: str = ""  # what it is listed as among several; otherwise its file's name
    is_minor: bool = False  # it does no harm

    @classmethod
    def at(cls, kind: str, note: Entry, line: int, what: str, *others: Entry) -> Self:
        """It is its own cause, until `of` gives it one."""
        ids = [note.id, *(other.id for other in others)]
        return cls(
            kind, printable(note.path or ""), line, printable(what), ids, note.home, f"{note.id} {what}", note.id
        )

    def of(self, *cause: object, state: str | None = None, together: str = "", name: str = "") -> Self:
        state = self.state if state is None else state
        return replace(self, cause=repr(cause), state=state, together=printable(together), name=printable(name))

    def minor(self, is_minor: bool = True) -> Self:
        return replace(self, is_minor=is_minor)

    @property
    def key(self) -> str:
        return "f" + digest(ascii((self.kind, self.cause))).hex()[:8]

    @property
    def mark(self) -> str:
        return digest(ascii((self.kind, self.cause, self.home, self.state))).hex()[:24]

    def marks(self, former: Former) -> set[str]:
        """Its own, and those that it had before its notes were renamed or its project was linked."""
        versions = [self]
        for new in dict.fromkeys((*self.ids, self.home or "")):
            versions += [each._under(new, old) for each in versions[:_VERSIONS] for old in former.get(new, ())]
        return {each.mark for each in versions}

    def _under(self, new: str, old: str) -> Self:
        home, state = (old if each == new else each for each in (self.home, self.state))
        return replace(self, cause=self.cause.replace(repr(new), repr(old)), home=home, state=state or "")


def former_names(*renamings: Mapping[str, str]) -> Former:
    former = defaultdict(list)
    for old, new in (pair for each in renamings for pair in each.items()):
        former[new].append(old)
    return former


def checked_kind(kind: str | None) -> str | None:
    if kind is not None and (spelled := kind.strip().lower().replace("-", "_")) not in ADVICE:
        raise BadRequest(f"no finding is of the kind {kind[:80]!r}; the kinds are {', '.join(ADVICE)}")
    return kind and spelled


def by_key(faults: Iterable[Fault]) -> dict[str, list[Fault]]:
    grouped = defaultdict(list)
    for fault in faults:
        grouped[fault.key].append(fault)
    return dict(grouped)


def finding_of(faults: Sequence[Fault]) -> ops.Finding:
    first = faults[0]
    names = list(dict.fromkeys(each.name or each.path.rpartition("/")[2] or each.ids[0] for each in faults))
    what = first.what
    if len(names) > 1:
        more = f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else ""
        what = f"{first.together or what}: {', '.join(names[:_NAMED])}{more}"
    elif len(faults) > 1:
        what = f"{what}, in {len(faults):,} places"
    ids = list(dict.fromkeys(id for each in faults for id in each.ids))
    places = [ops.Spot(each.path, each.line, each.what, next(iter(each.ids), None)) for each in faults]
    minor = all(each.is_minor for each in faults)
    return ops.Finding(first.kind, first.path, first.line, what, ids, first.key, places, minor)


def sifted(faults: Iterable[Fault], dismissed: Set[str], former: Former) -> tuple[list[ops.Finding], list[ops.Finding]]:
    """The open findings, and the dismissed."""

    def is_dismissed(fault: Fault) -> bool:
        return bool(dismissed) and not dismissed.isdisjoint(fault.marks(former))

    standing, set_aside = list[ops.Finding](), list[ops.Finding]()
    for group in by_key(faults).values():
        group.sort(key=is_dismissed)  # what brought it back comes first
        (set_aside if is_dismissed(group[0]) else standing).append(finding_of(group))
    order = list(ADVICE)
    for findings in (standing, set_aside):
        findings.sort(key=lambda finding: (order.index(finding.kind), finding.minor, -len(finding.places)))
    return standing, set_aside


def summary_of(findings: Sequence[ops.Finding], index_limit: str) -> list[ops.Advice]:
    counts = Counter(finding.kind for finding in findings)
    advice = ((kind, title, fix.format(limit=index_limit)) for kind, (title, fix) in ADVICE.items())
    return [ops.Advice(kind, title, fix, counts[kind]) for kind, title, fix in advice if counts[kind]]

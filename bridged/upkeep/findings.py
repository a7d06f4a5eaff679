"""What is wrong with memory: faults, and a finding for each of their causes. `audit` and `tidy` each show some kinds.

A finding's key comes from its cause alone, so it is the same in both, however they are narrowed. A group's key spells
out its notes, because it is given back after they have been edited, when the group could not be worked out again.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from bridged.index.catalog import Entry
from bridged.index.document import digest
from bridged.secrets.filenames import printable
from bridged.upkeep import operations as ops
from bridged.wire.errors import BadRequest

GROUP = "g"  # the first letter of a group's key
_PART, _CHECK = 7, 3  # hexadecimal digits: of each name's hash, and of the sum that shows a slip in copying
_KEY = re.compile(rf"[a-z]((?:[0-9a-f]{{{_PART}}})+)[0-9a-f]{{{_CHECK}}}")
_NAMED = 3
_VERSIONS = 16  # bounds the combinations of earlier names

_printable = lru_cache(4096)(printable)  # masking is slow, and each audit finds much the same

Former = Mapping[str, Sequence[str]]  # the earlier ids of a note, and the earlier slugs of a project

# For each kind that `audit` shows, in the order that they are shown: its title, and what to do.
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


def part_of(name: str) -> str:
    return digest(name).hex()[:_PART]


def _checked(start: str) -> str:
    return start + digest(start).hex()[:_CHECK]


def key_of(letter: str, names: Iterable[str]) -> str:
    return _checked(letter + "".join(sorted(map(part_of, names))))


def parts_of(key: str) -> list[str]:
    """Empty for what is no key."""
    found = _KEY.fullmatch(key)
    return re.findall("." * _PART, found[1]) if found and key == _checked(key[:-_CHECK]) else []


def version_of(note: Entry) -> str:
    """The same after a rename, and after a save that changes nothing that the note says."""
    return digest(note.fingerprint + repr(note.cues.written()).encode()).hex()[:16]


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
    notes: Sequence[Entry] = ()  # those of `ids`, if it was found through the index

    @classmethod
    def at(cls, kind: str, note: Entry, line: int, what: str, *others: Entry) -> Self:
        """It is its own cause, until `of` gives it one."""
        notes, path, cause = (note, *others), _printable(note.path or ""), f"{note.id} {what}"
        return cls(
            kind, path, line, _printable(what), [each.id for each in notes], note.home, cause, note.id, notes=notes
        )

    def of(self, *cause: object, state: str | None = None, together: str = "", name: str = "") -> Self:
        state = self.state if state is None else state
        return replace(self, cause=repr(cause), state=state, together=_printable(together), name=_printable(name))

    def minor(self, is_minor: bool = True) -> Self:
        return replace(self, is_minor=is_minor)

    @property
    def key(self) -> str:
        return key_of("f", [ascii((self.kind, self.cause))])

    @property
    def mark(self) -> str:
        return digest(ascii((self.kind, self.cause, self.home, self.state))).hex()[:24]

    def versions(self, former: Former) -> list[Self]:
        """Itself, and what it was before its notes were renamed or its project was linked."""
        versions = [self]
        for new in dict.fromkeys((*self.ids, self.home or "")):
            versions += [each._under(new, old) for each in versions[:_VERSIONS] for old in former.get(new, ())]
        return versions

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


Findings = list[list[Fault]]


def sifted(faults: Iterable[Fault], is_dismissed: Callable[[Fault], bool]) -> tuple[Findings, Findings]:
    """The open findings, and the dismissed."""
    by_cause = defaultdict(list)
    for fault in faults:
        by_cause[fault.kind, fault.cause].append(fault)
    standing, dismissed = Findings(), Findings()
    for finding in by_cause.values():
        finding.sort(key=is_dismissed)  # what brought it back comes first
        (dismissed if is_dismissed(finding[0]) else standing).append(finding)
    return standing, dismissed


def most_useful_first(findings: Findings) -> list[ops.Finding]:
    order = list(ADVICE)
    return sorted(map(finding_of, findings), key=lambda each: (order.index(each.kind), each.minor, -len(each.places)))


def summary_of(findings: Sequence[ops.Finding], index_limit: str) -> list[ops.Advice]:
    counts = Counter(finding.kind for finding in findings)
    advice = ((kind, title, fix.format(limit=index_limit)) for kind, (title, fix) in ADVICE.items())
    return [ops.Advice(kind, title, fix, counts[kind]) for kind, title, fix in advice if counts[kind]]

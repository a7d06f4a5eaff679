"""Traps: kinds of command that have failed in the same way in several conversations, and have not worked since.

They are derived from the index of conversations, and go when those do. Nothing here calls the model.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import islice

from bridged.conversations.archive import Archive
from bridged.conversations.matches import turn_id
from bridged.conversations.pages import folder_of, steps_of
from bridged.cues.mistakes import ERROR_CHARACTERS, Mistake, got_to_the_code
from bridged.index.catalog import Entry
from bridged.index.document import Stumble, digest, printable_time
from bridged.index.snapshot import Snapshot
from bridged.text.excerpts import clipped
from bridged.text.quotes import in_quotes

_CONVERSATIONS, _PAGES = 100, 800  # the latest of a project, which bounds the work however many and long they are
_LINT_LATELY = 20  # a linter passes once the code is mended, so its rule lapses only by not coming up
_PAGES_KEPT = 2000

_Seen = tuple[Entry, Stumble]


@dataclass(frozen=True)
class _Worked:
    """The commands of a page that ended well. A briefing has a deadline, so this is kept until the page changes."""

    checksum: int
    calls: Sequence[tuple[float, str, str]]  # when, what and where; the latest first
    text: str
    undid: dict[Mistake, float] = field(default_factory=dict)  # when, or 0

    def last_undoing(self, kind: Mistake) -> float:
        if kind not in self.undid:
            calls = self.calls if kind.may_be_in(self.text) else ()
            self.undid[kind] = next((time for time, line, folder in calls if kind.is_undone_by(line, folder)), 0)
        return self.undid[kind]


_worked: dict[str, _Worked] = {}  # by a page's id


@dataclass(frozen=True)
class Trap:
    id: str
    command: str
    error: str  # or, of a linter, the names of its rules
    folder: str  # where it ran, if that was not the top and may be the cause
    last: float
    turns: Sequence[str]  # one in each conversation, the latest first
    is_lint: bool = False

    @property
    def line(self) -> str:
        place = f", run in {in_quotes(self.folder)}," if self.folder else ""
        what = "refused the agent's code by the rules" if self.is_lint else "printed"
        times = f"{len(self.turns)} conversations" if self.turns[1:] else "1 conversation"
        day = date.fromtimestamp(self.last)
        return f"{in_quotes(self.command)}{place} {what} {in_quotes(self.error)} ({times}, last on {day})"


def traps_in(archive: Archive, project: str, *, times: int = 2) -> list[Trap]:
    """Those of the most conversations first, the muted ones too. With `times` of 1, all that a digest may use."""
    with archive.pages.read() as snapshot:
        pages = archive.own_pages(snapshot, project)
        latest = dict.fromkeys(islice(dict.fromkeys(page.session for page in pages), _CONVERSATIONS))
        pages = [page for page in pages if page.session in latest][:_PAGES]
        by_way: defaultdict[str, list[_Seen]] = defaultdict(list)
        # A resumed conversation repeats its calls, which then count for the earlier one.
        stumbles = ((page, each) for page in pages if page.bookmark for each in page.bookmark.mistakes)
        made = {(each.call, each.mistake): (page, each) for page, each in stumbles}
        for page, each in sorted(made.values(), key=lambda seen: -seen[1].time):
            by_way[each.mistake.way].append((page, each))
        lately = [*latest][: _LINT_LATELY if times > 1 else None]
        traps = list(_of_linters(project, by_way.pop("", []), lately, times))
        for way, seen in by_way.items():
            if len(_turns(seen)) >= times and len(standing := [*_standing(snapshot, pages, seen)]) >= times:
                traps.append(_trap(project, way, standing))
    return sorted(traps, key=lambda trap: (-len(trap.turns), -trap.last))


def trap_called(id: str, archive: Archive) -> Trap | None:
    projects = archive.per_project() if re.fullmatch("t[0-9a-f]{12}", id) else ()
    return next((trap for project in projects for trap in traps_in(archive, project, times=1) if trap.id == id), None)


def _trap(project: str, way: str, seen: Sequence[_Seen]) -> Trap:
    page, last = seen[0]
    folder = "" if last.mistake.folder in (None, ".") else last.mistake.folder or ""
    id, when = "t" + digest(f"{project}\n{way}").hex()[:12], printable_time(last.time or page.modified)
    return Trap(id, last.mistake.command, last.mistake.error, folder, when, _turns(seen))


def _turns(seen: Sequence[_Seen]) -> list[str]:
    first: dict[str, str] = {}
    for page, each in seen:
        first.setdefault(page.session, turn_id(page, each.line))
    return list(first.values())


def _of_linters(project: str, seen: Sequence[_Seen], lately: Sequence[str], times: int) -> Iterator[Trap]:
    """One for all the rules that keep coming up."""
    by_rule: defaultdict[str, list[_Seen]] = defaultdict(list)
    for each in seen:
        by_rule[each[1].mistake.error].append(each)
    counts = {rule: len(_turns(its)) for rule, its in by_rule.items() if its[0][0].session in lately}
    if rules := sorted((rule for rule in counts if counts[rule] >= times), key=lambda rule: (-counts[rule], rule)):
        own = [each for each in seen if each[1].mistake.error in rules]
        command = Counter(each.mistake.command for _, each in own).most_common(1)[0][0]
        error = clipped(", ".join(rules), ERROR_CHARACTERS * (1 if times > 1 else 2))
        yield replace(_trap(project, "", own), command=command, error=error, is_lint=True)


def _standing(snapshot: Snapshot, pages: Sequence[Entry], seen: Sequence[_Seen]) -> Iterator[_Seen]:
    """The latest in each conversation whose kind of command has not worked since."""
    sessions, undone = set[str](), set[Mistake]()
    for page, stumble in seen:
        if page.session not in sessions and (kind := stumble.mistake.kind) not in undone:
            later = (each for each in pages if each.modified >= stumble.time)
            if any(_worked_on(snapshot, each).last_undoing(kind) > stumble.time for each in later):
                undone.add(kind)  # and so are all before it
            else:
                sessions.add(page.session)
                yield page, stumble


def _worked_on(snapshot: Snapshot, page: Entry) -> _Worked:
    mark = page.bookmark
    assert mark
    if not (found := _worked.get(page.id)) or found.checksum != mark.checksum:
        steps = steps_of(snapshot.text(page))
        ended = {step.call: step for step in steps if step.kind in ("result", "error")}
        folders = {cwd: folder_of(step, mark.cwd) for cwd, step in {step.cwd: step for step in steps}.items()}
        failed = {each.call for each in mark.mistakes}
        ran = (step for step in reversed(steps) if step.kind == "command" and step.call not in failed)
        calls = [
            (end.time, step.text, folders[step.cwd])
            for step in ran
            if (end := ended.get(step.call)) and (end.kind == "result" or got_to_the_code(step.text, end.text))
        ]
        if len(_worked) >= _PAGES_KEPT:
            _worked.clear()
        _worked[page.id] = found = _Worked(mark.checksum, calls, "\n".join(line for _, line, _ in calls))
    return found

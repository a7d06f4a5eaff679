"""What the user typed in a project's conversations, each prompt with what it answered."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bridged.agents.step import TYPED, Step
from bridged.conversations.matches import is_subagents, pages_in
from bridged.conversations.pages import file_id, page_number, steps_of
from bridged.index.catalog import Entry
from bridged.index.document import digest, printable_time
from bridged.projects.callers import Window
from bridged.search.scope import Scope
from bridged.text.excerpts import GAP, clipped
from bridged.text.prompts import Gist, gist_of

_MAX_TYPED, _MAX_SAID, _MAX_ACTION = 900, 300, 160  # characters


@dataclass(frozen=True)
class Exchange:
    id: str  # the same wherever these words were typed
    marks: frozenset[str]  # of this one time that they were, which a resumed conversation's repeat shares
    text: str
    gist: Gist
    time: float
    page: Entry
    line: int
    said: str
    action: str
    refused: bool
    interrupts: bool


def exchanges_in(collection: Window, scope: Scope) -> list[Exchange]:
    """The latest first. What a resumed conversation repeats is credited to the one that ended first."""
    files: defaultdict[str, list[Entry]] = defaultdict(list)
    with collection.read() as snapshot:
        for page in sorted(snapshot.catalog.entries(pages_in(scope, snapshot.catalog)), key=page_number):
            files[file_id(page.id)].append(page)
    kept: list[Exchange] = []
    places: dict[str, int] = {}
    ends: dict[str, tuple[float, float]] = {}
    for name, pages in files.items():
        with contextlib.suppress(OSError):  # it has been deleted
            if not is_subagents(pages[0]):
                ends[name] = pages[-1].modified, os.path.getmtime(pages[0].path or "")
    for name in sorted(ends, key=ends.__getitem__):
        for each in _exchanges(_own_steps(collection, files[name])):
            at = next((places[mark] for mark in each.marks if mark in places), len(kept))
            kept[at : at + 1] = [replace(kept[at], marks=kept[at].marks | each.marks) if at < len(kept) else each]
            places |= dict.fromkeys(each.marks, at)
    return sorted(kept, key=lambda each: -each.time)


def _own_steps(collection: Window, pages: Sequence[Entry]) -> Iterator[tuple[Entry, Step]]:
    """A page at a time, so that a long history neither fills the memory nor keeps the writer waiting."""
    for id in (page.id for page in pages):
        with collection.read() as snapshot:
            if not (page := snapshot.catalog.by_id.get(id)):
                return
            text = snapshot.text(page)
        yield from ((page, step) for step in steps_of(text) if not step.is_subagent)


def _exchanges(steps: Iterator[tuple[Entry, Step]]) -> Iterator[Exchange]:
    said, action, refused, is_working = "", "", False, False
    actions: dict[str, str] = {}  # by call, since several may be out at once
    waiting: list[Exchange] = []  # for the id of their reply, which a repeat keeps even if it has a new time
    for page, step in steps:
        if step.kind in TYPED:
            text, time = _both_ends(step.text), printable_time(step.time) or page.modified
            # "No, not that" means something else after each thing that it answers.
            id = "r" + _hash(text, *[said, action] * (not (gist := gist_of(text)).says_something))[:10]
            marks = frozenset([_hash(text, repr(step.time) if step.time else f"{page.session} {step.line}")])
            interrupts = is_working or step.kind != "prompt"
            waiting.append(Exchange(id, marks, text, gist, time, page, step.line, said, action, refused, interrupts))
            is_working &= step.kind != "prompt"
            continue
        if step.call and step.kind in ("answer", "command", "edit"):
            yield from (replace(each, marks=each.marks | {_hash(each.text, step.call)}) for each in waiting)
            waiting = []
        if step.kind == "answer":
            said, action, refused, is_working = _end(step.text), "", False, False
        elif step.kind in ("command", "edit") and step.call:  # a command with no call is the user's own
            verb = "" if step.kind == "command" else "(edit) "
            actions[step.call] = clipped(verb + " ".join(step.text.split()), _MAX_ACTION)
            action, refused, is_working = actions[step.call], False, True
        elif step.kind == "refusal":
            action, refused = actions.get(step.call, action), True
    yield from waiting


def _hash(*parts: str) -> str:
    return digest("\0".join(parts).encode(errors="replace")).hex()[:24]


def _both_ends(text: str) -> str:
    """A rule often comes after a long paste."""
    if len(text) <= _MAX_TYPED:
        return text
    return f"{text[: _MAX_TYPED * 2 // 3]}\n{GAP}\n{text[-_MAX_TYPED // 3 :]}"


def _end(text: str) -> str:
    text = " ".join(text[-4 * _MAX_SAID :].split())
    return text if len(text) <= _MAX_SAID else "…" + text[-_MAX_SAID:].split(" ", 1)[-1]

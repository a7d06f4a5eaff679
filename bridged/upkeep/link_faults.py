"""Links and index entries that lead nowhere, and notes that no index lists."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridged.agents.agent import INDEX_FILE
from bridged.index.catalog import Entry
from bridged.markdown.links import Link, spellings
from bridged.upkeep.findings import Fault

_TICKET = re.compile(r"[A-Z][A-Z0-9]+-\d+|\d+")  # in brackets, it names an issue or a footnote, and no note
_SUB_INDEX = 5  # links
_OFTEN = 3  # notes that name one missing note
_MAX_SUGGESTED = 500  # missing names for which a likely note is looked for

Dead = list[tuple[Entry, Link]]


@dataclass(frozen=True)
class Reading:
    """What one note's file shows. It holds for as long as the index has the same entry for the note."""

    note: Entry
    names: Sequence[str]  # by which a link may lead to it
    faults: Sequence[Fault] = ()
    links: Sequence[Link] = ()
    index_text: str = ""


def link_faults(readings: Sequence[Reading]) -> Iterator[Fault]:
    named: defaultdict[str | None, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for reading in readings:
        for spelling in reading.names:
            named[reading.note.home][spelling].add(reading.note.path or "")
    leads_to: dict[str, set[str]] = {}
    missing: defaultdict[tuple[str | None, str], Dead] = defaultdict(list)
    for reading in readings:
        note = reading.note
        leads_to[path := note.path or ""] = set()
        for link in reading.links:
            if link.is_path:
                target = os.path.normpath(os.path.join(os.path.dirname(path), os.path.expanduser(link.target)))
                # A note may well link to a file of its repository, which we can't see from here.
                beside = note.is_index or "/" not in link.target.removeprefix("./")
                targets = {target} if os.path.exists(target) or not beside else set()
            else:
                targets = set().union(*(named[note.home].get(each, ()) for each in spellings(link.target)))
            leads_to[path] |= targets
            if not targets and (link.is_path or not _TICKET.fullmatch(link.target)):
                is_far = link.is_path and "/" in link.target.removeprefix("./")
                missing[note.home, link.target if is_far else [link.target, *spellings(link.target)][-1]].append(
                    (note, link)
                )
    for number, ((home, name), dead) in enumerate(missing.items()):
        yield from _dead(name, dead, _likely(name, named[home]) if number < _MAX_SUGGESTED else "")
    yield from _unlisted(readings, leads_to)


def _likely(name: str, named: Mapping[str, set[str]]) -> str:
    """The one note whose name is the missing one, or that with a word or two added or dropped."""
    words, found = set(name.split("-")), set[str]()
    for spelling, paths in named.items():
        its = set(spelling.split("-"))
        if spelling == name or ((words <= its or its <= words) and len(words ^ its) <= 2 <= len(words & its) - 1):
            found |= paths
    return os.path.basename(found.pop()) if len(found) == 1 else ""


def _dead(name: str, dead: Dead, likely: str) -> Iterator[Fault]:
    """All that name one missing note are one cause, and so are all the missing notes of one index."""
    index = next((note for note, _ in dead if note.is_index), None)
    naming = {note.id for note, _ in dead}
    for note, link in sorted(dead, key=lambda pair: not pair[0].is_index):
        shown = link.target if link.is_path else f"[[{link.target}]]"
        what = f"there is no {shown}" + f" (perhaps {likely})" * bool(likely)
        fault = Fault.at("dead_entry" if index else "dead_link", note, link.line, what)
        if index:
            listed = next(its.target for each, its in dead if each is index)
            yield fault.of(index.id, state=name, together="these listed files are missing", name=listed)
        elif likely or len(naming) >= _OFTEN:
            yield fault.of(note.home, name, state="", together=f"{what}, which these link to")
        elif link.is_path:
            yield fault.of(note.id, state=name, together="these linked files are missing", name=shown)
        else:  # a [[name]] may stand for a note that is yet to be written
            yield fault.of(note.home, state=name, together="there are no such notes", name=shown).minor()


def _unlisted(readings: Sequence[Reading], leads_to: Mapping[str, set[str]]) -> Iterator[Fault]:
    notes, index_texts = [each.note for each in readings], {each.note.path: each.index_text for each in readings}
    indexes = {os.path.dirname(note.path or ""): note.path or "" for note in notes if note.is_index}
    listed = set[str]().union(*(leads_to[index] for index in indexes.values()))
    listed |= set[str]().union(*(leads_to[path] for path in listed if len(leads_to.get(path, ())) >= _SUB_INDEX))
    for note in sorted(notes, key=lambda note: -note.modified):
        if note.is_index or note.path in listed:
            continue
        path = Path(note.path or "")
        if index := next((indexes[folder] for folder in map(str, path.parents) if folder in indexes), None):
            name = re.escape(path.name)
            if not re.search(rf"{name}(?<![\w-]{name})", index_texts.get(index, "")):  # an entry need not be a link
                yield Fault.at("unlisted", note, 1, f"not in {INDEX_FILE}").of(index)
        elif note.source == "claude-code":
            fault = Fault.at("unlisted", note, 1, f"its folder has no {INDEX_FILE}")
            yield fault.of(note.home, state="", together=f"its folder has no {INDEX_FILE} to list")

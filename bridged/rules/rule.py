"""A rule is a memory with cues. This says whose it is, whether it still holds, and how it reads on one line."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from bridged.host.charsets import decode
from bridged.host.paths import head_of
from bridged.host.repositories import checkout_of
from bridged.index.catalog import Entry, newest_first
from bridged.index.document import Content, digest
from bridged.index.snapshot import Snapshot
from bridged.projects.callers import Caller
from bridged.rules.operations import Origin
from bridged.search.view import View
from bridged.text.excerpts import clipped

STANDING_TYPES = ("feedback", "user")  # of the notes that say how to work, with cues or without
_LINE_CHARACTERS = 300
_MAX_FILE_BYTES = 1 << 20


def wording_of(entry: Entry | Content) -> str:
    """It changes with the rule's words and with its cues."""
    return digest(entry.fingerprint + repr(entry.cues.written()).encode()).hex()[:16]


def file_key(path: str) -> str:
    """Stands for a note that has only just been written, and has no id yet."""
    return "f" + digest(os.path.realpath(path)).hex()[:12]


def keys_of(entry: Entry) -> list[str]:
    """What it may be marked as unattended under. A note's file outlasts an edit, and its wording a move or a copy."""
    return [file_key(entry.path), wording_of(entry)] if entry.path else [entry.id]


def origin_of(entry: Entry, view: View) -> Origin:
    if entry.source == "brain":
        return "teammate"
    if entry.path and _came_with_a_repository(entry, entry.path, view.caller):
        return "repository"
    unattended = view.standings.unattended
    return "unattended" if unattended and not unattended.isdisjoint(keys_of(entry)) else "own"


def is_the_users(entry: Entry, view: View) -> bool:
    """Only then is it in a briefing, and does it hold anything: nobody else may shape or stop the user's work."""
    return origin_of(entry, view) == "own" or view.standings.adopted.get(entry.id) == wording_of(entry)


def _came_with_a_repository(entry: Entry, written: str, caller: Caller) -> bool:
    projects, path = caller.projects, Path(os.path.realpath(written))
    if any(root.confined and Path(written).is_relative_to(root.path) for root in projects.roots()):
        return True
    checkouts = {caller.root, caller.cwd and checkout_of(caller.cwd), *projects.paths().get(entry.home or "", ())}
    own_folder = Path(os.path.realpath(projects.claude))  # a project that holds it is the user's home
    return any(path.is_relative_to(top) and not own_folder.is_relative_to(top) for top in filter(None, checkouts))


def top_of(caller: Caller) -> str | None:
    """The checkout that it works in, which may be a worktree."""
    return (caller.cwd and checkout_of(caller.cwd)) or caller.root


def source_of(entry: Entry, caller: Caller) -> str | None:
    """The file that it restates a sentence of."""
    name, top = "".join(entry.cues.written_in[:1]).replace("\0", ""), top_of(caller)
    return os.path.normpath(os.path.join(top, os.path.expanduser(name))) if top and name else None


def has_lapsed(entry: Entry, caller: Caller) -> bool:
    path = entry.cues.wording and source_of(entry, caller)
    return bool(path) and bare(" ".join(entry.cues.wording)) not in bare_text_of(path or "")


def bare(text: str) -> str:
    """Its words alone, so that rewrapping a file or changing its emphasis changes nothing."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def text_of(path: str) -> str:
    return decode(head_of(path, _MAX_FILE_BYTES))


def bare_text_of(path: str) -> str:
    """The hook asks at every moment, for every rule that restates a file."""
    try:
        return _bare_text(path, (found := os.stat(path)).st_ctime_ns, found.st_size)
    except OSError:
        return ""


@lru_cache(maxsize=32)
def _bare_text(path: str, *_stamp: int) -> str:
    return bare(text_of(path))


def line_of(snapshot: Snapshot, entry: Entry) -> str:
    """A pattern's text. Of a note, its description, and its first paragraph if that says more."""
    paragraphs = (
        each for each in snapshot.body(entry)[:4000].split("\n\n") if each.strip() and each.lstrip()[0] != "#"
    )
    first = next(paragraphs, "") if entry.path else " ".join(paragraphs)
    about = "" if bare(entry.description) in bare(first) else entry.description.rstrip(".") + "."
    said = " ".join(f"{about} {first * (bare(first) not in bare(about))}".split()) or entry.title
    return clipped(("This did not work: " if entry.type == "warning" else "") + said, _LINE_CHARACTERS)


def by_evidence(entries: Sequence[Entry], view: View) -> list[Entry]:
    """Those come first that the user has asked for most often; then the newest."""
    late = view.standings.usage.totals(entry.id for entry in entries)
    return sorted(entries, key=lambda entry: (-evidence_for(entry, view, late[entry.id]["late"]), newest_first(entry)))


def evidence_for(entry: Entry, view: View, repeated: int) -> int:
    tally = view.standings.tally(entry.id)
    return len(entry.evidence) + repeated + tally.validations + tally.helpful - tally.unhelpful

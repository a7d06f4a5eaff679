"""Which memories a user may mean by a path, a name or the start of an id."""

import os
import re
from collections.abc import Callable, Iterator

from bridged.index.catalog import Catalog, Entry, newest_first
from bridged.markdown.links import spellings
from bridged.projects.callers import Caller
from bridged.projects.names import absolute
from bridged.text.excerpts import clipped
from bridged.text.quotes import one_line
from bridged.text.words import normalised
from bridged.wire.errors import NotFound

CONVERSATION_ID = re.compile(r"(c[0-9a-f]{12})(?:-(\d{1,10}))?|[0-9a-f]{8}-[0-9a-f-]{27}")
_START_OF_ID = re.compile(r"[a-z][0-9a-f]{3,}")
_LINE = re.compile(r"(?<=\.md):\d+$", re.I)  # as search and audit print a path
_LISTED = 10


class Inexact(NotFound):
    """The name fits some memory, but not surely enough. The message names the candidates."""


def meant(catalog: Catalog, name: str, caller: Caller) -> tuple[list[Entry], bool]:
    """The memories that fit the name best, and whether it is their path, or their name in the caller's project."""
    if not name or "\0" in name:
        return [], False
    name = _LINE.sub("", name)
    visible = catalog.entries(catalog.alive)
    if found := _at_path(visible, name, caller):
        own = [entry for entry in found if entry.home == caller.project]
        return own or found, True
    own = [entry for entry in visible if entry.home == (caller.project or "") and entry.source != "brain"]
    for entries in (own, visible):
        for fits, is_exact in _ways(name):
            if found := list(filter(fits, entries)):
                live = [entry for entry in found if entry.state == "live"]
                return sorted(live or found, key=newest_first), is_exact and entries is own
    return [], False


def described(entry: Entry) -> str:
    return one_line(f"{entry.id} ({entry.shown_path or clipped(entry.title, 80)})")


def listed(entries: list[Entry]) -> str:
    more = f"\n  and {len(entries) - _LISTED:,} more" if entries[_LISTED:] else ""
    return "".join(f"\n  {described(entry)}" for entry in entries[:_LISTED]) + more


def _at_path(entries: list[Entry], name: str, caller: Caller) -> list[Entry]:
    if not name.lower().endswith(".md") and "/" not in name:
        return []
    path = absolute(name, caller.cwd)
    notes = [entry for entry in entries if entry.path and entry.source != "brain"]
    # `absolute` settles ".." by the spelling, which is wrong after a symlink.
    real = os.path.realpath(os.path.join(caller.cwd or "/", os.path.expanduser(name)))
    if found := [entry for entry in notes if path in (entry.path, entry.shown_path)]:
        return found
    if not os.path.isfile(real):
        return []
    namesakes = [entry for entry in notes if os.path.basename(entry.path or "") == os.path.basename(real)]
    for candidates in (namesakes, notes):
        if found := [entry for entry in candidates if os.path.realpath(entry.path or "") == real]:
            return found
    return []


def _folded(text: str) -> str:
    return normalised("NFC", text).casefold()


def _ways(name: str) -> Iterator[tuple[Callable[[Entry], bool], bool]]:
    """The tests to try, the strictest first, each with whether it is exact."""
    wanted = _folded(name)
    endings = (f"/{wanted}", f"/{wanted}.md")
    yield lambda entry: _folded(entry.title) == wanted or _folded(f"/{entry.path or ''}").endswith(endings), True
    if "/" not in name and (spelled := spellings(wanted)[:1]):
        word = max(spelled[0].split("-"), key=len)  # far cheaper to look for than a spelling is to make

        def is_spelled_so(entry: Entry) -> bool:
            names = map(_folded, (entry.title, os.path.basename(entry.path or "")))
            return any(word in each and spelled[0] in spellings(each) for each in names)

        yield is_spelled_so, False
    if _START_OF_ID.fullmatch(wanted):
        yield lambda entry: entry.id.startswith(wanted), False

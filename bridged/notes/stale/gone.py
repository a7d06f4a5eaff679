"""Which of the paths in a note its repository has lost. When in doubt, none."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from bridged.markdown.mentions import is_often_cited
from bridged.notes.stale.named_paths import Named, is_anothers, is_said_to_be_gone, named_paths
from bridged.notes.stale.trunk import Trunk

_ABSOLUTE = ("/", "~/")
_MAX_GONE = 50  # in one note
_IN_A_WORKTREE = re.compile(r"\A(?:\.[\w-]+/worktrees|\.worktrees)/[^/]+/")
_UPWARDS = re.compile(r"\A(?:\.\./)+")
_PRODUCT = re.compile(r"[A-Z][a-z0-9]+\.js|(?:node|next|nuxt|vue|react|three|d3|express|chart)\.js")


@dataclass(frozen=True)
class Gone:
    path: str  # from the top of the repository; a folder's ends with a slash
    line: int  # where the note first names it
    moved_to: str | None = None


@dataclass(frozen=True)
class Note:
    path: str
    text: str
    modified: float


def gone_from(trunk: Trunk, tops: Sequence[str], note: Note) -> list[Gone]:
    """`tops` are the folders in which the repository is checked out. What lies in them is for the caller to look at."""
    named = named_paths(note.text)
    places: dict[str, list[Named]] = {}
    for written, where in named.items():
        if not (path := _lost(trunk, tops, note, written)):
            continue
        is_whole = written.rstrip("/").endswith(path.rstrip("/"))
        if is_whole or not any(is_anothers(note.text, each) for each in where):
            places.setdefault(path, []).extend(where)
    unsaid = [path for path, where in places.items() if not any(is_said_to_be_gone(note.text, each) for each in where)]
    ignored = trunk.ignored(unsaid := unsaid[:_MAX_GONE])  # once committed by mistake, and still made by a build
    found = []
    for path in unsaid:
        if path in ignored or trunk.is_back_on_a_branch(path):
            continue
        moved_to = trunk.destination(path)
        if not (moved_to and _names(named, moved_to, path)):
            found.append(Gone(path, note.text.count("\n", 0, places[path][0].start) + 1, moved_to))
    return found


def _names(named: dict[str, list[Named]], new: str, old: str) -> bool:
    """A note that gives the new path too knows of the move."""
    tails = (f"/{written.strip('/')}" for written in named)
    return any(f"/{new.rstrip('/')}".endswith(tail) and not f"/{old.rstrip('/')}".endswith(tail) for tail in tails)


def _lost(trunk: Trunk, tops: Sequence[str], note: Note, written: str) -> str | None:
    if not (path := _from_a_folder(tops, written)).strip("."):
        return None
    is_bare = "/" not in written
    if not (meant := trunk.deleted.ending_in(path)) or (is_bare and (is_often_cited(path) or _PRODUCT.fullmatch(path))):
        return None
    exact = [each for each in meant if each.rstrip("/") == path]
    if written.startswith(_ABSOLUTE):
        meant = exact
    elif os.path.lexists(os.path.join(os.path.dirname(note.path), written)):  # a link to another note
        return None
    elif trunk.present.ending_in(path):
        # It may be meant from a subfolder, unless it was right from the top when the note was written.
        meant = [each for each in exact if "/" in path and note.modified < trunk.deletions[each].time]
    elif exact or ("/" not in path and not is_bare):  # "build/" could be anyone's
        meant = exact
    meant = [each for each in meant if not (is_bare and each.endswith("/"))]
    if not meant or any(map(trunk.has, meant)):
        return None
    # One file that was moved about has had several paths. Several files with one name are a convention.
    last = max(meant, key=lambda each: trunk.deletions[each].time)
    return last if len({trunk.deletions[each] for each in meant}) == len(meant) else None


def _from_a_folder(tops: Sequence[str], written: str) -> str:
    """Of the repository. Empty for a path outside it."""
    if not written.startswith(_ABSOLUTE):
        return _IN_A_WORKTREE.sub("", _UPWARDS.sub("", posixpath.normpath(written)))
    path = os.path.normpath(os.path.expanduser(written))
    inside = [path.removeprefix(f"{top}/") for top in tops if path.startswith(f"{top}/")]
    return _IN_A_WORKTREE.sub("", min(inside, key=len, default=""))

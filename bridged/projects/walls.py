"""The folders under [groups], and which group a path is in.

A folder means what its writer plainly meant: with wildcards, in another letter case if it does not exist as written,
and with the projects that are linked into it.
"""

import contextlib
import fnmatch
import glob
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bridged.agents.claude_code.slugs import slug_of
from bridged.host.repositories import folded, real_path

_LINK_DEPTH = 3  # how far below a group's folder a link to a project is looked for
_MAX_ENTRIES = 2000  # looked at for that, in each


@dataclass(frozen=True, order=True)
class Wall:
    folder: str
    group: str
    written: str
    exists: bool

    def is_at(self, path: str) -> bool:
        if path == self.folder:
            return True
        if not self.exists:
            return fnmatch.fnmatchcase(folded(path), folded(self.folder))
        with contextlib.suppress(OSError):  # a disk that ignores case
            return folded(path) == folded(self.folder) and os.path.samefile(path, self.folder)
        return False

    def may_hold(self, slug: str) -> bool:
        """For a project whose path is not known yet."""
        start = self._slug
        return f"{slug}-".startswith(start) or (not self.exists and f"{slug}-".lower().startswith(start.lower()))

    @cached_property
    def _slug(self) -> str:
        return f"{slug_of(self.folder)[:200]}-"  # a long slug ends in a hash


class Walls:
    """As the disk was when this was made."""

    def __init__(self, groups: Mapping[str, Sequence[str]]) -> None:
        self.missing: list[Wall] = []
        named, linked = set(), set()
        for group, written in ((group, written) for group, folders in groups.items() for written in folders):
            folder = without_final_wildcards(os.path.normpath(os.path.expanduser(written.strip())))
            found = existing_folders(folder)
            if found != [folder]:
                named.add(wall := Wall(folder.rstrip("/"), group, written, exists=False))
                self.missing += [] if found else [wall]
            named |= {
                Wall(path.rstrip("/"), group, written, True) for each in found for path in (each, real_path(each))
            }
            linked |= {Wall(target, group, written, True) for each in found for target in _linked_into(each)}
        self._walls: list[Wall] = []
        self._by_folder: dict[str, list[Wall]] = {}  # folded; "*" for those that don't exist as written
        for wall in sorted(named, key=_deepest_first):
            self._add(wall)
        # A link takes no project out of a group that names it.
        for wall in [wall for wall in sorted(linked, key=_deepest_first) if not self.group_at(wall.folder)]:
            self._add(wall)

    @property
    def folders(self) -> list[tuple[str, str]]:
        """Each with its group."""
        return sorted((wall.folder, wall.group) for wall in self._walls)

    def _add(self, wall: Wall) -> None:
        self._walls.append(wall)
        self._by_folder.setdefault(folded(wall.folder) if wall.exists else "*", []).append(wall)

    def _around(self, path: str) -> Iterator[Wall]:
        """The innermost first."""
        parts = path.split("/")
        for depth in range(len(parts), 0, -1):
            top = "/".join(parts[:depth])
            loose = (wall for wall in self._by_folder.get("*", ()) if wall.folder.count("/") == depth - 1)
            yield from (wall for wall in (*self._by_folder.get(folded(top), ()), *loose) if wall.is_at(top))

    def __bool__(self) -> bool:
        return bool(self._walls)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Walls) and self._walls == other._walls

    def group_at(self, path: str) -> str | None:
        return next((wall.group for wall in self._around(path)), None)

    def group_of_slug(self, slug: str) -> str | None:
        return next((wall.group for wall in self._walls if wall.may_hold(slug)), None)

    def group_abroad(self, path: str) -> str | None:
        """For a path on another machine, where `~` stood for another folder."""
        home = os.path.expanduser("~")
        if path.startswith(f"{home}/"):
            return None
        parts = path.split("/")
        here = (os.path.join(home, *parts[start:]) for start in range(2, len(parts)))
        walls = (wall for each in here for wall in self._around(each))
        return next((wall.group for wall in walls if wall.written.startswith("~") and wall.folder != home), None)


def _deepest_first(wall: Wall) -> tuple[int, bool, Wall]:
    return -wall.folder.count("/"), not wall.exists, wall


def without_final_wildcards(folder: str) -> str:
    while os.path.basename(folder) in ("*", "**"):
        folder = os.path.dirname(folder)
    return folder


def existing_folders(folder: str) -> list[str]:
    """Those that it may mean."""
    if os.path.isdir(folder):
        return [folder]
    parent, name = os.path.split(folder)
    if parent == folder or not parent:
        return []
    entries = (
        entry
        for each in existing_folders(parent)
        for entry in sorted(glob.glob(f"{glob.escape(each)}/*", include_hidden=True))
    )
    called = (entry for entry in entries if fnmatch.fnmatchcase(folded(os.path.basename(entry)), folded(name)))
    return list(filter(os.path.isdir, called))


def _linked_into(folder: str) -> Iterator[str]:
    """Repositories are not entered: whoever wrote one chose where its links lead."""
    real = real_path(folder)
    for link in itertools.islice(_entries(folder, _LINK_DEPTH), _MAX_ENTRIES):
        target = real_path(link.path) if link.is_symlink() else ""
        if target and os.path.commonpath([real or "/", target]) not in (real, target):
            yield target


def _entries(folder: str, depth: int) -> Iterator[os.DirEntry[str]]:
    level = [folder]
    for _ in range(depth):
        entries: list[os.DirEntry[str]] = []
        for each in level:
            with contextlib.suppress(OSError):
                if not os.path.lexists(os.path.join(each, ".git")):
                    with os.scandir(each) as listing:
                        entries += (found := [entry for entry in listing if entry.name[0] != "." and entry.is_dir()])
                    yield from found
        level = [entry.path for entry in entries if not entry.is_symlink() and entry.name != "node_modules"]

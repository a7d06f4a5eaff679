"""What the user has left out, by a setting or an import. In doubt a glob matches: in any case, and through links."""

import fnmatch
import os
import re
from collections.abc import Callable, Container, Iterable
from typing import Literal, NamedTuple

from bridged.agents.agent import MEMORY_FOLDER, Root
from bridged.host.repositories import folded, real_path
from bridged.projects.callers import Caller
from bridged.projects.labels import folders_named
from bridged.projects.registry import Projects
from bridged.store.memory_db import MemoryDb

Reach = Literal["project", "group", "all"]


class Exclusions:
    """A glob matches a whole path or any trailing part of one, such as `drafts/*` or `*.private.md`."""

    def __init__(self, globs: Iterable[str]) -> None:
        self.used: set[str] = set()
        self._patterns = {written: _pattern(written) for written in globs}

    def match(self, path: str) -> bool:
        caseless = folded(path) if self._patterns else ""
        matching = [written for written, pattern in self._patterns.items() if pattern.match(caseless)]
        self.used.update(matching)
        return bool(matching)

    def cover(self, path: str, root: str) -> bool:
        """Whether they match it, where it leads, or a folder on the way there from the one that holds the root."""
        if not self._patterns:
            return False
        top = os.path.dirname(root) if os.path.basename(root) == MEMORY_FOLDER else root
        path = re.sub("^/+", "/", path)  # the way up from `//host`, as in a URL, would never get past `//`
        for each in {path, real_path(path) or path}:
            above = min(os.path.commonpath([each, os.path.dirname(top)]), os.path.dirname(top), key=len)
            while len(each) > len(above):
                if self.match(each):
                    return True
                each = os.path.dirname(each)
        return False

    def cover_all_in(self, folder: str, root: str) -> bool:
        """Asks about a name that no glob would single out."""
        return self.cover(os.path.join(folder, "\1"), root)

    def cover_project(self, slug: str, projects: Projects) -> bool:
        """By its folder. Of one that has gone unseen there is only the slug to go by."""
        if not self._patterns:
            return False
        if paths := projects.paths().get(slug) or folders_named(slug):
            return any(self.cover_all_in(path, projects.folder_of(slug)) for path in paths)
        starts = {each: re.sub(r"[^a-zA-Z0-9*]", "-", os.path.expanduser(each).rstrip("/")) for each in self._patterns}
        matching = [
            each for each, start in starts.items() if start[:1] == "-" and fnmatch.fnmatch(f"{slug}-", f"{start}-*")
        ]
        self.used.update(matching)
        return bool(matching)


def _pattern(written: str) -> re.Pattern[str]:
    glob = os.path.expanduser(written.strip()).removeprefix("./").removeprefix("**/").rstrip("/")
    # A name may hold brackets, and `a/**/b` also means `a/b`.
    readings = {glob, glob.replace("[", "[[]"), glob.replace("/**/", "/")}
    forms = ("{}", "{}/*", "*/{}") if glob.startswith("/") else ("{}", "*/{}")
    return re.compile("|".join(fnmatch.translate(folded(form.format(each))) for each in readings for form in forms))


class Rule(NamedTuple):
    glob: str
    reach: Reach
    name: str  # of the project or group; empty for all projects, and for those in no group


class ImportExclusions:
    def __init__(self, memory: MemoryDb, projects: Projects, groups: Callable[[], Container[str]]) -> None:
        self._memory = memory
        self._projects = projects
        self._groups = groups
        self.reload()

    def reload(self) -> None:
        with self._memory.lock:
            self.rules = [Rule(*row) for row in self._memory.read("SELECT * FROM exclusions")]

    def change(self, added: Iterable[Rule], lifted: Iterable[Rule]) -> None:
        with self._memory.writing() as sql:
            sql.executemany("DELETE FROM exclusions WHERE glob = ? AND reach = ? AND name = ?", lifted)
            sql.executemany("INSERT OR IGNORE INTO exclusions VALUES (?, ?, ?)", added)
        self.reload()

    def globs_for(self, root: Root) -> list[str]:
        return [rule.glob for rule in self.rules if self._covers(self.as_now(rule), root)]

    def seen_by(self, caller: Caller) -> list[Rule]:
        def is_seen(rule: Rule) -> bool:
            if rule.reach == "project":
                return caller.sees(rule.name)
            return rule.reach == "all" or caller.is_among(frozenset([rule.name or None]))

        return [rule for rule in self.rules if is_seen(self.as_now(rule))]

    def as_now(self, rule: Rule) -> Rule:
        """A project may have been linked since. If a group has been renamed or dissolved, its notes may be anywhere."""
        if rule.reach == "project":
            return rule._replace(name=self._projects.current_name(rule.name))
        if rule.reach == "group" and rule.name and rule.name not in self._groups():
            return Rule(rule.glob, "all", "")
        return rule

    def _covers(self, rule: Rule, root: Root) -> bool:
        if rule.reach == "group":
            return (rule.name or None) in (self._projects.groups_of(root.home) or ())
        return rule.reach == "all" or rule.name == root.project

"""The user's projects: where each one is, which folders are its own, and which group it is in."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Mapping, Sequence

from bridged.sources.claude_settings import MEMORY_DIRECTORY, memory_directory, project_settings
from bridged.sources.roots import Known, Root, read_settings
from bridged.sources.slugs import checkout_of, remote_of, slug_of
from bridged.store.memory_db import MemoryDb
from bridged.store.project_records import Folder, ProjectRecords

_AGENT_FOLDERS = (".claude/agent-memory", ".claude/agent-memory-local")


def _named_memory(launched_in: str) -> tuple[str | None, str | None]:
    """The project's settings file that decides where memory goes, if one does, and the folder that it names."""
    for file in project_settings(launched_in):
        if isinstance((settings := read_settings(file)).get(MEMORY_DIRECTORY), str):
            return file, memory_directory(settings)
    return None, None


class Projects:
    def __init__(self, claude: str, memory: MemoryDb) -> None:
        self.claude = claude
        self.records = ProjectRecords(memory)
        self.user_memory: str | None = None  # the user's own autoMemoryDirectory, which every project writes to
        self.generation = 0  # rises whenever a project may have changed group
        self._lock = threading.Lock()
        self._walls: list[tuple[str, str]] = []  # each group's folders, the deepest first
        self._groups: dict[str | None, frozenset[str | None] | None] = {}

    def reload(self) -> None:
        self.records.reload()
        self._regroup()

    def _regroup(self) -> None:
        self._groups = {}
        self.generation += 1

    def known(self) -> Known:
        self.user_memory = memory_directory(read_settings(os.path.join(self.claude, "settings.json")))
        roots = [
            Root(folder.path, folder.name, "auto-memory", self.current_name(folder.project), folder.role == "agents")
            for folder in self.records.folders.values()
        ]
        return Known(roots, self.records.links)

    def paths(self) -> Mapping[str, Mapping[str, str | None]]:
        return self.records.places

    def current_name(self, slug: str) -> str:
        return self.records.links.get(slug, slug)

    def loaded_index(self, slug: str, launched_in: str) -> str:
        """The MEMORY.md whose head Claude Code loads by itself in a session that was started there."""
        file, named = _named_memory(launched_in)
        folder = named if file else self.user_memory
        return os.path.join(folder or os.path.join(self.claude, "projects", slug, "memory"), "MEMORY.md")

    # Groups

    @property
    def walled(self) -> bool:
        return bool(self._walls)

    def set_groups(self, groups: Mapping[str, Sequence[str]]) -> None:
        walls = {
            (spelling(os.path.expanduser(folder)), name)
            for name, folders in groups.items()
            for folder in folders
            for spelling in (os.path.normpath, os.path.realpath)
        }
        self._walls = sorted(walls, key=lambda wall: (-len(wall[0]), wall))
        self._regroup()

    def group_at(self, path: str) -> str | None:
        return next((name for folder, name in self._walls if f"{path}/".startswith(f"{folder.rstrip('/')}/")), None)

    def groups_of(self, home: str | None) -> frozenset[str | None] | None:
        """The groups that may see what has this home: a project's slug, or a folder. None means all of them."""
        cache = self._groups
        if home not in cache:
            cache[home] = self._find_groups(home)
        return cache[home]

    def _find_groups(self, home: str | None) -> frozenset[str | None] | None:
        if home is None or home.startswith("/"):
            group = home and self.group_at(os.path.realpath(home))
            return frozenset([group]) if group else None
        if paths := self.records.places.get(home):  # several paths can share a slug, and then they share its notes
            return frozenset(map(self.group_at, paths))
        # Until its path is known, a slug that starts like a group's is taken to be in it. A long slug ends in a hash.
        walls = ((slug_of(folder)[:200], name) for folder, name in self._walls)
        return frozenset([next((name for slug, name in walls if f"{home}-".startswith(f"{slug}-")), None)])

    # Learning

    def notice(self, slug: str, root: str) -> None:
        """Any request from a project that Claude Code knows teaches us its path."""
        if root not in self.records.places.get(slug, ()) and os.path.isdir(os.path.join(self.claude, "projects", slug)):
            self.learn(slug, root)

    def learn(self, slug: str, root: str) -> None:
        remote = remote_of(root)
        with self._lock, contextlib.suppress(sqlite3.Error, UnicodeError):  # on a full disk, we learn it another time
            if self.records.places.get(slug, {}).get(root, "") != remote:
                self.records.put_place(slug, root, remote)
                self._regroup()

    def register(self, slug: str, root: str, launched_in: str) -> bool:
        """Takes in the folders that a session started here would write memory to. True if any is new."""
        self.learn(slug, root)
        launched_in = os.path.realpath(launched_in)
        checkout = checkout_of(launched_in) or launched_in
        with self._lock, contextlib.suppress(sqlite3.Error, UnicodeError):
            before = self.records.folders
            for place in dict.fromkeys((os.path.relpath(launched_in, checkout), ".")):
                for name in _AGENT_FOLDERS:
                    self._register_agents(slug, root, checkout, os.path.normpath(os.path.join(place, name)))
            self._register_memory(slug, root, checkout, launched_in)
            return self.records.folders != before
        return False

    def _register_memory(self, slug: str, root: str, checkout: str, launched_in: str) -> None:
        """A sub-folder with settings of its own has a folder of its own, beside the one of the top."""
        file, named = _named_memory(launched_in)
        place = "." if file == project_settings(root)[0] else os.path.relpath(launched_in, checkout)
        name = os.path.normpath(f"{slug}/{place}/memory")
        if named and named != self.user_memory:
            self._put(Folder(name, slug, named, "memory"))
        elif name in self.records.folders and checkout == root:  # a worktree may be on a branch without the setting
            self.records.drop_folder(name)

    def _register_agents(self, slug: str, root: str, checkout: str, relative: str) -> None:
        """Every worktree has a copy of this folder. One is taken: the main checkout's, if it has one."""
        name = f"{slug}/{relative}"
        main, here = os.path.join(root, relative), os.path.join(checkout, relative)
        if os.path.realpath(main) == os.path.realpath(os.path.join(self.claude, "agent-memory")):
            return  # a session in the home folder
        registered = self.records.folders.get(name)
        choices = (main, registered.path if registered else main, here)
        self._put(Folder(name, slug, next(filter(os.path.isdir, choices), main), "agents"))

    def _put(self, folder: Folder) -> None:
        if self.records.folders.get(folder.name) != folder:
            self.records.put_folder(folder)

"""The user's projects: where each one is, which folders are its own, and which group it is in."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Callable, Mapping, Sequence

from bridged.health import Groups
from bridged.sources.claude_settings import MEMORY_DIRECTORY, memory_directory, project_settings
from bridged.sources.roots import Known, Root, read_settings, real_path
from bridged.sources.slugs import checkout_of, remote_of
from bridged.sources.walls import Walls
from bridged.store.memory_db import MemoryDb
from bridged.store.project_records import Folder, ProjectRecords
from bridged.text.document import Place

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
        self.walls = Walls({})
        self.strays: dict[str, str] = {}  # folders in a group whose project is outside it, with that project's root
        self.on_stray: Callable[[], None] = lambda: None
        self._wall_folders: Mapping[str, Sequence[str]] = {}
        self._groups: dict[Place, Groups] = {}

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
        return bool(self.walls)

    def set_groups(self, groups: Mapping[str, Sequence[str]]) -> None:
        with self._lock:
            self._wall_folders, self.walls, self.strays = groups, Walls(groups), {}
            self._regroup()

    def look_at_walls(self) -> None:
        """Folders and links come and go under the same settings."""
        with self._lock:
            walls, self.walls = self.walls, Walls(self._wall_folders)
            if walls != self.walls or any(
                self._find_groups(at) != groups for at, groups in self._groups.copy().items()
            ):
                self._regroup()

    def group_at(self, path: str) -> str | None:
        return self.walls.group_at(real_path(path) or path) or self.walls.group_at(path) if self.walls else None

    def groups_of(self, home: str | None, root: str = "", folder: str = "") -> Groups:
        """The groups that may see what has this place."""
        cache, place = self._groups, Place(home, root, folder)
        if place not in cache:
            cache[place] = self._find_groups(place)
        return cache[place]

    def is_abroad(self, slug: str) -> bool:
        """Known only from a restore, or from before a move."""
        paths = self.records.places.get(slug, ())
        if slug in self.records.walls:
            return not any(map(self.group_at, paths))
        return bool(paths) and not any(map(os.path.isdir, paths))

    def _find_groups(self, place: Place) -> Groups:
        home = place.home
        if place.folder and (group := self.group_at(place.folder)) and group != self.group_at(place.root):
            return frozenset([group])
        if home is None or home.startswith("/"):
            return frozenset([group]) if home and (group := self.group_at(home)) else None
        # Several paths can share a slug, and then they share its notes.
        paths = self.records.places.get(home, ())
        groups = frozenset(map(self.group_at, paths) if paths else [self.walls.group_of_slug(home)])
        if groups == {None} and self.walls and self.is_abroad(home):
            return frozenset(
                map(self.walls.group_abroad, paths) if home not in self.records.walls else [self.records.walls[home]]
            )
        return groups

    # Learning

    def notice(self, slug: str, root: str, cwd: str) -> None:
        """Any request from a project that Claude Code knows teaches us its path."""
        if self.walls and (group := self.walls.group_at(cwd) or self.group_at(cwd)) and group != self.group_at(root):
            self.look_at_walls()
            if group != self.group_at(root) and cwd not in self.strays:
                self.strays = self.strays | {cwd: root}
                self.on_stray()
        is_news = root not in self.records.places.get(slug, ()) or slug in self.records.walls
        if is_news and (slug in self.records.walls or os.path.isdir(os.path.join(self.claude, "projects", slug))):
            self.learn(slug, root)

    def learn(self, slug: str, root: str) -> None:
        remote = remote_of(root)
        if root not in self.records.places.get(slug, ()) and not self.group_at(root):
            self.look_at_walls()
        with self._lock, contextlib.suppress(sqlite3.Error, UnicodeError):  # on a full disk, we learn it another time
            if self.records.places.get(slug, {}).get(root, "") != remote or slug in self.records.walls:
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

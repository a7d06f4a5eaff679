"""The user's projects: where each one is, which folders are its own, and which group it is in."""

import contextlib
import os
import sqlite3
import threading
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from bridged.agents.agent import Agent, Claim, Root
from bridged.agents.claude_code.slugs import memory_folder, slug_at, slug_of
from bridged.host.health import Groups
from bridged.host.repositories import real_path, remote_of, root_of
from bridged.index.document import Place
from bridged.projects.records import Folder, ProjectRecords
from bridged.projects.walls import Walls
from bridged.projects.workplaces import Workplaces, is_within
from bridged.store.memory_db import MemoryDb


class Projects:
    def __init__(
        self, claude: str, memory: MemoryDb, on_stray: Callable[[], None], on_learned: Callable[[], None]
    ) -> None:
        self.claude = claude
        self.records = ProjectRecords(memory)
        self.workplaces = Workplaces(memory, self.records)
        self.has_exclusions = False
        self.common_folders: list[str] = []  # those that every project writes to
        self.generation = 0  # rises whenever a project may have changed group
        self._lock = threading.Lock()
        self.walls = Walls({})
        self.strays: dict[str, str] = {}  # folders in a group whose project is outside it, with that project's root
        self.launch_folders: set[str] = set()  # those whose memory folders have been registered in this run
        self._on_stray, self._on_learned = on_stray, on_learned
        self._wall_folders: Mapping[str, Sequence[str]] = {}
        self._groups: dict[Place, Groups] = {}
        self._contested = cache(self.contested)

    def reload(self) -> None:
        self.records.reload()
        self.workplaces.reload()
        self._regroup()

    def _regroup(self) -> None:
        self._groups = {}
        self._contested = cache(self.contested)
        self.generation += 1

    def roots(self) -> list[Root]:
        """The folders that sessions and `link` have brought in."""
        return [
            Root(folder.path, folder.name, "auto-memory", self.current_name(folder.project), folder.role == "agents")
            for folder in self.records.folders.values()
        ]

    def paths(self) -> Mapping[str, Mapping[str, str | None]]:
        return self.records.places

    def current_name(self, slug: str) -> str:
        return self.records.links.get(slug, slug)

    def slug_at(self, path: str) -> str:
        return slug_at(path, self.claude)

    slug_of = staticmethod(slug_of)

    def is_named_after(self, slug: str, root: str) -> bool:
        return slug == slug_of(root)

    def folder_of(self, slug: str) -> str:
        """Where its notes are, unless its settings say otherwise."""
        return memory_folder(self.claude, slug)

    # Groups

    @property
    def walled(self) -> bool:
        return bool(self.walls)

    def set_groups(self, groups: Mapping[str, Sequence[str]], *, has_exclusions: bool = False) -> None:
        with self._lock:
            self.has_exclusions = has_exclusions
            self._wall_folders, self.walls, self.strays = groups, Walls(groups), {}
            self._regroup()

    def look_at_walls(self, slugs: Iterable[str] = ()) -> None:
        """Folders and links come and go under the same settings, so each project's group is also written down."""
        with self._lock, contextlib.suppress(sqlite3.Error, UnicodeError):
            walls, self.walls = self.walls, Walls(self._wall_folders)
            if walls != self.walls or any(self._find_groups(at) != was for at, was in self._groups.copy().items()):
                self._regroup()
            self._keep_memberships({*slugs, *self.records.places, *self.records.memberships})

    def _keep_memberships(self, slugs: Iterable[str]) -> None:
        now = {slug: self.group_of(slug) for slug in slugs}
        if changed := {slug: group for slug, group in now.items() if group != self.records.memberships.get(slug)}:
            self.records.put_memberships(changed)

    def group_of(self, home: str | None, root: str = "", folder: str = "", is_conversation: bool = False) -> str | None:
        return min(filter(None, self.groups_of(home, root, folder, is_conversation) or ()), default=None)

    def name_for(self, root: str) -> str:
        """Its slug, unless that is taken by a project in another group: `a/b` and `a-b` have the same one."""
        slug, places = slug_of(root), self.records.places
        if not self.walls or root in (taken := places.get(slug, {root: None})):
            return slug
        if (other := f"{slug}-{zlib.crc32(os.fsencode(root)):08x}") in places:
            return other
        if all(self.group_at(path) == self.group_at(root) or not os.path.isdir(path) for path in taken):
            return slug
        self.learn(other, root)
        self._on_stray()
        return other

    def contested(self) -> dict[str, set[str]]:
        """The slugs whose one folder of notes is written to from several groups, with the paths that do."""
        paths = defaultdict(set)
        for name, places in self.records.places.items():
            for path in places:
                paths[slug if name.startswith(slug := slug_of(path)) else name].add(path)
        return {slug: each for slug, each in paths.items() if len(each) > 1 and len(set(map(self.group_at, each))) > 1}

    def group_at(self, path: str) -> str | None:
        return self.walls.group_at(real_path(path) or path) or self.walls.group_at(path) if self.walls else None

    def groups_of(self, home: str | None, root: str = "", folder: str = "", is_conversation: bool = False) -> Groups:
        """The groups that may see what has this place."""
        cache, place = self._groups, Place(home, root, folder, is_conversation)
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
        if place.is_conversation:
            return self._groups_of_conversation(place)
        if place.folder and (group := self.group_at(place.folder)) and group != self.group_at(place.root):
            return frozenset([group])
        if home is None or home.startswith("/"):
            return frozenset([group]) if home and (group := self.group_at(home)) else None
        # Several paths can share a slug, and then they share its notes.
        paths = self.records.places.get(home, ())
        groups = frozenset(map(self.group_at, paths) if paths else [self.walls.group_of_slug(home)])
        if groups == {None} and self.walls:
            was = self.records.memberships.get(home)
            is_away = bool(paths) and not any(map(os.path.isdir, paths))
            if was in self._wall_folders and (is_away or any(wall.group == was for wall in self.walls.missing)):
                return frozenset([was])
            if self.is_abroad(home):
                walls = self.records.walls
                return frozenset([walls[home]] if home in walls else map(self.walls.group_abroad, paths))
        # One that is written to from several groups is no longer for the projects in none.
        return groups - {None} if self.walls and home in self._contested() else groups

    def _groups_of_conversation(self, place: Place) -> Groups:
        """No group at all sees one that can't be placed, or the turns that one group's spent in another's folder."""
        home, root, folder, _ = place
        own, there = (self.group_at(path) if path else None for path in (root, folder))
        if own and there and own != there and not is_within(folder, root):
            return frozenset()
        if own or there:
            return frozenset([there or own])
        was_linked = slug_of(root or folder) in self.records.links
        if was_linked or (root in self.records.places.get(home or "", ()) and not os.path.isdir(root)):
            return self.groups_of(home)
        return frozenset([None] if root or not (self.walls or self.has_exclusions) else [])

    # Learning

    def notice(self, slug: str, root: str, cwd: str) -> None:
        """Any request from a project that Claude Code knows teaches us its path."""
        if self.walls and (group := self.walls.group_at(cwd) or self.group_at(cwd)) and group != self.group_at(root):
            self.look_at_walls()
            if group != self.group_at(root) and cwd not in self.strays:
                self.strays = self.strays | {cwd: root}
                self._on_stray()
        is_news = root not in self.records.places.get(slug, ()) or slug in self.records.walls
        if is_news and (slug in self.records.walls or os.path.isdir(os.path.dirname(self.folder_of(slug)))):
            self.learn(slug, root)

    def learn(self, slug: str, root: str) -> None:
        remote = remote_of(root, self.records.places.get(slug, {}).get(root))
        if root not in self.records.places.get(slug, ()) and not self.group_at(root):
            self.look_at_walls()
        with self._lock, contextlib.suppress(sqlite3.Error, UnicodeError):  # on a full disk, we learn it another time
            if self.records.places.get(slug, {}).get(root, "") != remote or slug in self.records.walls:
                self.records.put_place(slug, root, remote)
                self._regroup()
                self._keep_memberships([slug])
                self._on_learned()

    def adopt(self, claim: Claim) -> None:
        """A worktree that has been removed no longer says whose it was, so then the earlier answer stands."""
        earlier = self.records.folders.get(claim.path)
        if earlier and not os.path.isdir(claim.launched_in):
            return
        slug = self.name_for(root := root_of(claim.launched_in))
        if (folder := Folder(claim.path, slug, claim.path, "memory")) != earlier:
            self.learn(slug, root)
            with self._lock, contextlib.suppress(sqlite3.Error, UnicodeError):
                self.records.put_folder(folder)

    def register(self, agent: Agent, slug: str, root: str, launched_in: str) -> bool:
        """Takes in the folders that a session started here would write memory to. True if any is new."""
        self.learn(slug, root)
        with self._lock, contextlib.suppress(sqlite3.Error, UnicodeError):
            before = self.records.folders
            known = {name: folder.path for name, folder in before.items()}
            for name, found in agent.session_folders(slug, launched_in, known).items():
                if (folder := found and Folder(name, slug, *found)) != before.get(name):
                    self.records.put_folder(folder) if folder else self.records.drop_folder(name)
            return self.records.folders != before
        return False

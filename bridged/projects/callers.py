"""Who is asking, and what they may see.

`Caller.sees` is the one test for groups, and a `Window` applies it to all that is read of a collection. It guards
against accidents, not against the user's own processes, which can claim any `cwd`.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bridged.agents.claude_code.slugs import chosen_slug
from bridged.host.health import Groups
from bridged.host.repositories import root_of
from bridged.index.collection import Collection
from bridged.index.snapshot import Snapshot
from bridged.projects.registry import Projects
from bridged.wire.errors import BadRequest
from bridged.wire.records import Context


@dataclass(frozen=True)
class Caller:
    projects: Projects
    root: str | None = None
    project: str | None = None
    group: str | None = None  # None for the projects that are in no group, which see each other
    all_groups: bool = False
    cwd: str | None = None
    readers: tuple[str, ...] = ()  # the agents whose models will read the answer
    is_headless: bool = False

    def is_among(self, groups: Groups) -> bool:
        return self.all_groups or groups is None or self.group in groups

    def sees(self, home: str | None, root: str = "", folder: str = "", is_conversation: bool = False) -> bool:
        """Takes a project, or all of a memory's place."""
        groups = self.projects.groups_of(home, root, folder, is_conversation)
        is_own = home == self.project and (root == self.root or not is_conversation)
        return self.is_among(groups) or (is_own and groups == self.projects.groups_of(home))

    @property
    def sees_all(self) -> bool:
        return self.all_groups or not (self.projects.walled or self.projects.has_exclusions)


@dataclass(frozen=True)
class Window:
    """A collection as one caller may see it."""

    _collection: Collection
    caller: Caller

    @contextmanager
    def read(self) -> Iterator[Snapshot]:
        caller = self.caller
        with self._collection.read() as snapshot:
            catalog = snapshot.catalog
            strangers = [agent for agent in catalog.agents.counts if agent and set(caller.readers) - {agent}]
            hidden = [] if caller.sees_all else [place for place in catalog.places.counts if not caller.sees(*place)]
            if hidden or strangers:
                yield snapshot.limited(catalog.alive & ~catalog.places.among(hidden) & ~catalog.agents.among(strangers))
            else:
                yield snapshot

    def for_caller(self, caller: Caller) -> "Window":
        return Window(self._collection, caller)

    def compare_latest(self) -> None:
        self._collection.compare_latest()


def caller_of(context: Context, projects: Projects) -> Caller:
    caller = caller_at(context.cwd, projects, all_groups=context.all_groups)
    # A session's commands inherit its project's name wherever they run, and must not carry it through a wall.
    name = chosen_slug(context.project_name)
    if name and (name not in projects.paths() or caller.group in (projects.groups_of(name) or ())):
        caller = caller_at(context.cwd, projects, all_groups=context.all_groups, slug=name)
    return replace(caller, readers=context.readers, is_headless=context.headless)


def caller_at(cwd: str | None, projects: Projects, *, all_groups: bool = False, slug: str | None = None) -> Caller:
    if not cwd:
        return Caller(projects, all_groups=all_groups)
    if not os.path.isabs(cwd) or "\0" in cwd:
        raise BadRequest("cwd must be an absolute path")
    root = root_of(cwd)
    slug = slug or projects.name_for(root)
    projects.notice(slug, root, cwd)
    return Caller(projects, root, projects.current_name(slug), projects.group_at(root), all_groups, cwd)

"""Who is asking, and what they may see.

`Caller.sees` is the one test for groups. It guards against accidents, not against the user's own processes, which can
claim any `cwd`.
"""

import os
from dataclasses import dataclass, replace

from bridged.agents.claude_code.slugs import chosen_slug
from bridged.embedding.arrays import Mask
from bridged.host.health import Groups
from bridged.host.repositories import root_of
from bridged.index.catalog import Catalog
from bridged.index.snapshot import Snapshot
from bridged.projects.registry import Projects
from bridged.wire.errors import BadRequest
from bridged.wire.records import Args


@dataclass(frozen=True)
class Caller:
    projects: Projects
    root: str | None = None
    project: str | None = None
    group: str | None = None  # None for the projects that are in no group, which see each other
    all_groups: bool = False
    cwd: str | None = None
    readers: tuple[str, ...] = ()  # the agents whose models will read the answer
    notes_folder: str = ""  # that its session uses, if that is not its project's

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

    def visible(self, catalog: Catalog) -> Mask:
        if self.sees_all:
            return catalog.alive
        return catalog.places.among(place for place in catalog.places.counts if self.sees(*place))

    def passages(self, snapshot: Snapshot) -> tuple[int, int]:
        """How many of those that it sees are embedded, and how many are not."""
        if self.sees_all:
            return snapshot.embedded, snapshot.unembedded
        held = snapshot.has_vectors(snapshot.catalog.texts_of(self.visible(snapshot.catalog)))
        return int(held.sum()), int((~held).sum())


def caller_of(args: Args, projects: Projects) -> Caller:
    caller = caller_at(args.cwd, projects, all_groups=args.all_groups)
    # A session's commands inherit its project's name wherever they run, and must not carry it through a wall.
    name = chosen_slug(args.project_name)
    if name and (name not in projects.paths() or caller.group in (projects.groups_of(name) or ())):
        caller = caller_at(args.cwd, projects, all_groups=args.all_groups, slug=name)
    return replace(caller, readers=args.readers)


def caller_at(cwd: str | None, projects: Projects, *, all_groups: bool = False, slug: str | None = None) -> Caller:
    if not cwd:
        return Caller(projects, all_groups=all_groups)
    if not os.path.isabs(cwd) or "\0" in cwd:
        raise BadRequest("cwd must be an absolute path")
    root = root_of(cwd)
    slug = slug or projects.name_for(root)
    projects.notice(slug, root, cwd)
    return Caller(projects, root, projects.current_name(slug), projects.group_at(root), all_groups, cwd)

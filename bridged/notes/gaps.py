"""Tells status where the settings and the disk disagree: what can't be read, and what walls or excludes nothing."""

import os
import threading
from collections.abc import Callable, Sequence, Set
from glob import iglob

from bridged.agents.agent import Root
from bridged.host.config import Config
from bridged.host.health import Groups, Health
from bridged.notes.roots import place_of
from bridged.projects.registry import Projects
from bridged.projects.walls import existing_folders, without_final_wildcards
from bridged.projects.workplaces import is_within
from bridged.secrets.filenames import printable


def report_gaps(
    health: Health, projects: Projects, config: Config, roots: Sequence[Root], unreadable: dict[str, str]
) -> None:
    for folder in map(os.path.expanduser, config.sources.folders):
        if not os.path.lexists(folder):
            unreadable[folder] = "it is named in config.toml and does not exist"
    health.report_cases(
        "folders",
        "Notes are missing from search because these can't be read in full",
        {f"{printable(folder)} ({why})": _groups_at(projects, roots, folder) for folder, why in unreadable.items()},
        "Mend them or their permissions, or leave them out under [sources] in config.toml",
    )
    # Nobody is in a mistyped group, so whoever was meant to be must hear of it.
    slugs = {*projects.paths(), *(root.project for root in roots if root.project)}
    health.report_cases(
        "groups",
        "These folders under [groups] do not exist, so they may wall nothing off",
        {
            f"{wall.written} (group {wall.group})": frozenset(
                [wall.group] + [None] * (not any(map(wall.may_hold, slugs)))
            )
            for wall in projects.walls.missing
        },
        "Correct them in config.toml, or take them out",
    )
    folders = [
        (os.path.normpath(os.path.expanduser(each)), name) for name, its in config.groups.items() for each in its
    ]
    unclear: dict[str, Groups] = {
        f"{name} has no folder": frozenset([name, None]) for name, its in config.groups.items() if not its
    }
    for folder, name in folders:
        if len(names := sorted({other for its, other in folders if its == folder})) > 1 and name == names[0]:
            unclear[f"{folder} is in {' and in '.join(names)}"] = frozenset([*names, None])
    health.report_cases("unclear groups", "Some of [groups] makes no sense", unclear, "Correct it in config.toml")
    health.report_cases(
        "shared folder",
        "Claude Code gives one memory folder to projects in different groups, so no wall can part their notes",
        {
            " and ".join(map(printable, sorted(paths))): frozenset(map(projects.group_at, paths))
            for paths in projects.contested().values()
        },
        "Rename one of them, so that their paths differ in an ASCII letter or digit",
    )
    health.report_cases(
        "strays",
        "These are in a group's folder, but belong to a project outside it, which that group does not wall off",
        {
            f"{printable(folder)} (of {printable(root)})": frozenset(
                [projects.group_at(folder), projects.group_at(root)]
            )
            for folder, root in projects.strays.items()
        },
        "Add that project's folder to the group in config.toml",
    )


def _groups_at(projects: Projects, roots: Sequence[Root], path: str) -> Groups:
    holding = (root for root in roots if is_within(path, root.path))
    root = max(holding, key=lambda root: len(root.path), default=None)
    return projects.groups_of(*place_of(root, path)) if root else projects.groups_of(path)


class GlobReport:
    """Tells status which globs leave out nothing, or a folder that has gone. Two threads each know a part of that."""

    def __init__(self, health: Health, projects: Projects, config: Callable[[], Config]) -> None:
        self._health = health
        self._projects = projects
        self._config = config
        self._lock = threading.Lock()
        self._notes: tuple[Sequence[Root], Set[str]] | None = None
        self._conversations: Set[str] = set()

    def of_notes(self, roots: Sequence[Root], used: Set[str]) -> None:
        """`used` are the globs that have matched something."""
        with self._lock:
            self._notes = roots, used
            self._report()

    def of_conversations(self, used: Set[str]) -> None:
        with self._lock:
            self._conversations = set(used)
            self._report()

    def _report(self) -> None:
        if not self._notes:
            return
        roots, used = self._notes
        idle: dict[str, Groups] = {}
        gone: dict[str, Groups] = {}
        for glob in self._config().sources.exclude:
            path = os.path.normpath(os.path.expanduser(glob))
            groups = _groups_at(self._projects, roots, path) if os.path.isabs(path) else None
            if os.path.isabs(path) and existing_folders(without_final_wildcards(path)):
                continue
            if glob not in used and glob not in self._conversations:
                idle[glob] = groups
            elif os.path.isabs(path) and not (is_within(path, self._projects.claude) or any(iglob(path))):
                gone[glob] = groups
        self._health.report_cases(
            "exclude",
            "These globs under [sources] exclude match no note and no conversation",
            idle,
            "If one should, correct it: a glob matches a project's folder, or a note's path, such as `*.private.md`",
            degrades=False,
        )
        self._health.report_cases(
            "excluded folder",
            "These folders under [sources] exclude are gone",
            gone,
            "If one was moved, add its new path, and keep the old one for the conversations that were held there",
            degrades=False,
        )

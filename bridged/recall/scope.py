"""Which memories a request may see, and which of those it is about.

`Caller.visible` is the one filter for groups. Everything that ranks, lists or reads memories starts from it. It guards
against accidents, not against the user's own processes, which can claim any `cwd`.
"""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bridged.errors import BadRequest
from bridged.health import Groups
from bridged.operations import Args, Filters
from bridged.sources.projects import Projects
from bridged.sources.slugs import checkout_of, chosen_slug, root_of, slug_of
from bridged.store.catalog import Catalog, Mask

GLOBAL = "global"  # given as a project, it means the memories of none
_AGO = re.compile(r"(\d{1,5}) ?(h|hours?|d|days?|w|weeks?)(?: ago)?")
_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}
_SOURCE_OF_NAMESPACE = {"claude-memories": "claude-code", "auto-memory": "auto-memory"}


@dataclass(frozen=True)
class Caller:
    projects: Projects
    root: str | None = None
    project: str | None = None
    group: str | None = None  # None for the projects that are in no group, which see each other
    all_groups: bool = False

    def is_among(self, groups: Groups) -> bool:
        return self.all_groups or groups is None or self.group in groups

    def sees(self, home: str | None, root: str = "", folder: str = "") -> bool:
        """Takes a project, or all of a memory's place."""
        groups = self.projects.groups_of(home, root, folder)
        return self.is_among(groups) or (home == self.project and groups == self.projects.groups_of(home))

    def visible(self, catalog: Catalog) -> Mask:
        if self.all_groups or not self.projects.walled:
            return catalog.alive
        return catalog.places.among(place for place in catalog.places.counts if self.sees(*place))

    def projects_in(self, catalog: Catalog) -> list[str]:
        return [home for home in list(catalog.homes.counts) if home and home[0] != "/" and self.sees(home)]


def caller_of(args: Args, projects: Projects) -> Caller:
    caller = caller_at(args.cwd, projects, all_groups=args.all_groups)
    # A session's commands inherit its project's name wherever they run, and must not carry it through a wall.
    name = chosen_slug(args.project_name)
    if name and (name not in projects.paths() or caller.group in (projects.groups_of(name) or ())):
        return caller_at(args.cwd, projects, all_groups=args.all_groups, slug=name)
    return caller


def caller_at(cwd: str | None, projects: Projects, *, all_groups: bool = False, slug: str | None = None) -> Caller:
    if not cwd:
        return Caller(projects, all_groups=all_groups)
    if not os.path.isabs(cwd) or "\0" in cwd:
        raise BadRequest("cwd must be an absolute path")
    root = root_of(cwd)
    slug = slug or slug_of(root)
    projects.notice(slug, root, cwd)
    return Caller(projects, root, projects.current_name(slug), projects.group_at(root), all_groups)


@dataclass(frozen=True)
class Scope:
    """Resolved without the index's lock, since that takes the file system; applied under it."""

    caller: Caller
    project: str | None = None
    kind: str | None = None
    source: str | None = None
    since: float | None = None
    namespaces: Sequence[str] | None = None
    archived: bool = False

    def mask(self, catalog: Catalog) -> Mask:
        mask = self.caller.visible(catalog) & catalog.states.among(
            ["lesson", "archived"] if self.archived else ["live"]
        )
        if self.project == GLOBAL:
            mask &= catalog.projects.among([None])
        elif self.project:  # a memory that is labelled with another name still belongs to the project that stored it
            mask &= catalog.projects.among([self.project]) | catalog.homes.among([self.project])
        for labels, label in ((catalog.kinds, self.kind), (catalog.sources, self.source)):
            if label is not None:
                mask = mask & labels.among([label])
        if self.namespaces:
            notes = catalog.sources.among(_SOURCE_OF_NAMESPACE.get(name, "") for name in self.namespaces)
            if "claude-memories" in self.namespaces:
                notes |= catalog.sources.among(["brain"]) & catalog.kinds.among(["note"])
            mask = mask & (notes | catalog.kinds.among(name.removesuffix("s") for name in self.namespaces))
        return mask if self.since is None else mask & (catalog.modified >= self.since)


def scope_of(filters: Filters, projects: Projects, catalog: Catalog) -> Scope:
    caller = caller_of(filters, projects)
    return Scope(
        caller=caller,
        project=project_named(filters.project, filters.cwd, caller, catalog) if filters.project else None,
        kind=filters.kind,
        source=filters.source,
        since=_parse_since(filters.since) if filters.since else None,
        namespaces=filters.namespaces,
        archived=getattr(filters, "archived", False),
    )


def is_path(name: str) -> bool:
    return "/" in name or name in (".", "..", "~")


def absolute(name: str, cwd: str | None) -> str:
    if "\0" in name:
        raise BadRequest("a path can't hold a NUL character")
    return os.path.normpath(os.path.join(cwd or "/", os.path.expanduser(name)))


def slug_for_path(path: str, claude: str) -> str:
    """Of a working directory, or of a folder under `projects/`."""
    inside = os.path.relpath(path, os.path.join(claude, "projects")).split("/")[0]
    return inside if inside not in (".", "..") else slug_of(root_of(path))


def projects_called(name: str, caller: Caller, catalog: Catalog) -> list[str]:
    """Those that a slug, or a bare name such as `shop`, may mean."""
    known = {*caller.projects_in(catalog), *filter(caller.sees, caller.projects.paths())}
    if name in known:
        return [name]
    paths = caller.projects.paths()
    return sorted(
        slug
        for slug in known
        if (
            any(os.path.basename(path).lower() == name.lower() for path in paths[slug])
            if slug in paths
            else slug.lower().endswith("-" + slug_of(name).lower())
        )
    )


def project_named(name: str, cwd: str | None, caller: Caller, catalog: Catalog) -> str:
    if is_path(name):
        slug = slug_for_path(absolute(name, cwd), caller.projects.claude)
        is_own = caller.root and slug == slug_of(caller.root)  # which may go by a chosen name
        return caller.project if is_own and caller.project else caller.projects.current_name(slug)
    if name.lower() == GLOBAL:
        return GLOBAL
    candidates = projects_called(name, caller, catalog)
    if len(candidates) > 1:
        raise BadRequest(f"several projects are called {name!r}; give a path, or one of: {', '.join(candidates[:8])}")
    return caller.projects.current_name(candidates[0] if candidates else name)


def exact_project(name: str, cwd: str | None, caller: Caller, catalog: Catalog) -> str:
    """For what destroys or sends: a name that only resembles a project's, or a path inside one, is refused."""
    projects = caller.projects
    loose = project_named(name, cwd, caller, catalog) if is_path(name) else None
    if loose is None:
        held = catalog.projects.among([name]) & caller.visible(catalog)
        is_known = name == GLOBAL or held.any() or name in projects.paths() or name in projects.records.links
        folders = (slug for slug, paths in projects.paths().items() if name in map(os.path.basename, paths))
        exact = {projects.current_name(slug) for slug in (*filter(caller.sees, folders), *[name] * bool(is_known))}
        if len(exact) == 1:
            return exact.pop()
        if not (alike := exact or {*projects_called(name, caller, catalog), *[GLOBAL] * (name.lower() == GLOBAL)}):
            return name
        raise BadRequest(
            f"{name!r} is not one project's exact name; give a path, or one of: {', '.join(sorted(alike))}"
        )
    path = os.path.realpath(absolute(name, cwd))
    paths = projects.paths()
    if own := [slug for slug in paths if path in paths[slug]]:
        return projects.current_name(slug_of(path) if slug_of(path) in own else own[0])
    if name == "." or os.path.dirname(path.removesuffix("/memory")) == os.path.realpath(f"{projects.claude}/projects"):
        return loose
    if slug_of(path) not in paths and slug_of(path) in catalog.homes.counts:
        return projects.current_name(slug_of(path))
    if checkout_of(path) in (path, None) and (slug_of(path) not in paths or os.path.isdir(path)):
        return loose
    raise BadRequest(f"{path} is not the top folder of a project; if you mean {loose}, give that name")


def _parse_since(text: str) -> float:
    text = text.strip()
    if ago := _AGO.fullmatch(text.lower()):
        return time.time() - int(ago[1]) * _SECONDS[ago[2][0]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise BadRequest(
            f"since must be a date such as 2026-03-31, or an age such as 12h, 7d or 2w, not {text!r}"
        ) from None

"""Which project a user means by a path, a slug or a name."""

import os
from dataclasses import dataclass

from bridged.agents.claude_code.slugs import slug_of
from bridged.host.repositories import checkout_of, root_of
from bridged.projects.callers import Caller, Window
from bridged.wire.errors import BadRequest

GLOBAL = "global"  # given as a project, it means the memories of none


def is_path(name: str) -> bool:
    return "/" in name or name in (".", "..", "~")


def absolute(name: str, cwd: str | None) -> str:
    if "\0" in name:
        raise BadRequest("a path can't hold a NUL character")
    return os.path.normpath(os.path.join(cwd or "/", os.path.expanduser(name)))


def no_such_project(name: str) -> str:
    return f"no project is called {name[:200]!r}; give its folder, or a name that `bridgectl projects` lists"


def as_notices(message: str | None) -> list[str]:
    return [f"{message[0].upper()}{message[1:]}."] if message else []


@dataclass(frozen=True)
class ProjectNames:
    collection: Window
    conversations: Window | None = None

    @property
    def caller(self) -> Caller:
        return self.collection.caller

    def with_memories(self) -> dict[str, int]:
        """The projects that the caller sees, and how many memories each has."""
        with self.collection.read() as snapshot:
            homes, counts = snapshot.catalog.homes.counts, snapshot.catalog.projects.counts
            return {home: counts[home] for home in homes if home and home[0] != "/" and self.caller.sees(home)}

    def called(self, name: str) -> list[str]:
        """Those that a slug, or a bare name such as `shop`, may mean. One that has only conversations comes last."""
        return self._called(name) or (ProjectNames(self.conversations).called(name) if self.conversations else [])

    def _called(self, name: str) -> list[str]:
        paths = self.caller.projects.paths()
        if name in (known := {*self.with_memories(), *filter(self.caller.sees, paths)}):
            return [name]
        return sorted(
            slug
            for slug in known
            if (
                any(os.path.basename(path).lower() == name.lower() for path in paths[slug])
                if slug in paths
                else slug.lower().endswith("-" + slug_of(name).lower())
            )
        )

    def loose(self, name: str) -> str:
        """For reading."""
        caller, projects = self.caller, self.caller.projects
        if is_path(name):
            slug = projects.slug_at(absolute(name, caller.cwd))
            is_own = caller.root and slug == slug_of(caller.root)  # which may go by a chosen name
            return caller.project if is_own and caller.project else projects.current_name(slug)
        if name.lower() == GLOBAL:
            return GLOBAL
        if len(called := sorted({*map(projects.current_name, self.called(name))})) > 1:
            raise BadRequest(f"several projects are called {name!r}; give a path, or one of: {', '.join(called[:8])}")
        return called[0] if called else projects.current_name(name)

    def root_of(self, name: str) -> str | None:
        """The one folder that is meant, if the name says."""
        caller, slug = self.caller, self.loose(name)
        if is_path(name) and caller.projects.is_named_after(slug, root := root_of(absolute(name, caller.cwd))):
            return root
        return next((path for path in caller.projects.paths().get(slug, ()) if os.path.basename(path) == name), None)

    def unknown(self, name: str | None) -> str | None:
        """What to say if it means no project, so that an empty answer is not taken for a clean one."""
        if not name or (slug := self.loose(name)) in (GLOBAL, self.caller.project) or self.called(slug):
            return None
        if self._is_label(slug) or (is_path(name) and os.path.isdir(absolute(name, self.caller.cwd))):
            return None
        return no_such_project(name)

    def notices(self, name: str | None) -> list[str]:
        return as_notices(self.unknown(name))

    def exact(self, name: str) -> str:
        """For what destroys or sends: a name that only resembles a project's, or a path inside one, is refused."""
        return self._exact_path(name) if is_path(name) else self._exact_name(name)

    def _is_label(self, slug: str) -> bool:
        with self.collection.read() as snapshot:
            return bool(snapshot.catalog.projects.among([slug]).any())

    def _exact_name(self, name: str) -> str:
        caller, projects = self.caller, self.caller.projects
        is_known = name == GLOBAL or self._is_label(name) or name in projects.paths() or name in projects.records.links
        folders = (slug for slug, paths in projects.paths().items() if name in map(os.path.basename, paths))
        exact = {projects.current_name(slug) for slug in (*filter(caller.sees, folders), *[name] * bool(is_known))}
        if len(exact) == 1:
            return exact.pop()
        if not (alike := sorted(exact or {*self.called(name), *[GLOBAL] * (name.lower() == GLOBAL)})):
            return name
        raise BadRequest(f"{name!r} is not one project's exact name; give a path, or one of: {', '.join(alike)}")

    def _exact_path(self, name: str) -> str:
        projects, loose = self.caller.projects, self.loose(name)
        path, paths = os.path.realpath(absolute(name, self.caller.cwd)), projects.paths()
        slug, folder = slug_of(path), os.path.realpath(projects.folder_of(projects.slug_at(path)))
        if own := [each for each in paths if path in paths[each] or (name == "." and each == loose)]:
            if (
                len(others := [each for each in paths[own[0]] if os.path.isdir(each)]) > 1
                and slug_of(others[0]) == own[0]
            ):
                raise BadRequest(f"{' and '.join(others)} share their memories; to mean them all, give {own[0]}")
            return loose if loose in own else projects.current_name(slug if slug in own else own[0])
        if name == "." or path in (folder, os.path.dirname(folder)):
            return loose
        if slug not in paths and slug in self.with_memories():
            return projects.current_name(slug)
        if checkout_of(path) in (path, None) and (slug not in paths or os.path.isdir(path)):
            return loose
        raise BadRequest(f"{path} is not the top folder of a project; `bridgectl projects` lists those")

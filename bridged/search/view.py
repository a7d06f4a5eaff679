"""Memory as one caller may see it. A handler reads through nothing else, so a wall is not something to remember."""

import os
from dataclasses import dataclass, replace
from typing import Any

from bridged.embedding.loader import ModelLoader
from bridged.feedback.mutes import Muted, Mutes
from bridged.feedback.standings import Standings
from bridged.host.foreground import Foreground
from bridged.index.catalog import Entry, newest_first
from bridged.index.collection import Collection
from bridged.index.snapshot import Snapshot
from bridged.notes.stale.staleness import Staleness
from bridged.projects.callers import Caller, Window, caller_at
from bridged.projects.labels import folders_named
from bridged.projects.names import ProjectNames, absolute, is_path, no_such_project
from bridged.projects.registry import Projects
from bridged.search import naming
from bridged.search.query import Query, read_query
from bridged.wire.errors import NotFound
from bridged.wire.records import Mode, timestamp

_MAX_CONFLICTS = 5


@dataclass(frozen=True)
class View:
    index: Window
    standings: Standings
    _mutes: Mutes
    model: ModelLoader
    foreground: Foreground
    staleness: Staleness
    _conversations: Collection | None  # for the names of their projects

    @property
    def caller(self) -> Caller:
        return self.index.caller

    @property
    def projects(self) -> Projects:
        return self.caller.projects

    @property
    def names(self) -> ProjectNames:
        return ProjectNames(self.index, Window(self._conversations, self.caller) if self._conversations else None)

    def for_caller(self, caller: Caller) -> "View":
        """For a hook's event and for a trial, which say themselves whose they are."""
        return replace(self, index=self.index.for_caller(caller))

    def inside(self, name: str | None) -> "View":
        """As a conversation in that project would have it, but for the same readers."""
        return self.for_caller(replace(_inside(name, self.names), all_groups=False, readers=self.caller.readers))

    def query(self, text: str, mode: Mode = "hybrid") -> Query:
        return read_query(text, self.model.embedder, self.index, mode, crowded=self.foreground.is_crowded)

    def entry(self, name: str, *, may_guess: bool = True) -> Entry:
        """By its id, path or name. The start of an id, a loose spelling and another project's name are guesses."""
        if entry := self.current(name := name.strip()):
            return entry
        with self.index.read() as snapshot:
            found, is_exact = naming.meant(snapshot.catalog, name, self.caller)
        shown = repr(name[:200])
        if len(found) > 1:
            raise naming.Inexact(f"{shown} fits {len(found):,} memories; give one's id or path:{naming.listed(found)}")
        if found and not (is_exact or may_guess):
            raise naming.Inexact(
                f"this can't be undone, so give the whole id: {shown} may be {naming.described(found[0])}"
            )
        if found:
            return found[0]
        if naming.CONVERSATION_ID.fullmatch(name):
            raise naming.Inexact(
                f"{name} has the form of a conversation's id, and this takes only memories; "
                f"`bridgectl show {name}` reads a conversation"
            )
        raise NotFound(f"no memory has the id, name or path {shown}; `bridgectl search` and `bridgectl list` show them")

    def current(self, id: str) -> Entry | None:
        """The memory that has or had this id. One behind a wall is answered for like one that does not exist."""
        with self.index.read() as snapshot:
            by_id = snapshot.catalog.by_id
            return by_id.get(id) or by_id.get(self.standings.aliases.get(id, ""))

    def is_muted(self, id: str) -> bool:
        with self.index.read() as snapshot:
            entry = snapshot.catalog.by_id.get(id)
            return entry.slot in self.mutes() if entry else id in self.standings.muted

    def mutes(self) -> Muted:
        return self._mutes.now()


def relations(snapshot: Snapshot, entry: Entry) -> dict[str, Any]:
    copies, rivals = snapshot.copies_of(entry), snapshot.conflicts_of(entry)
    rivals.sort(key=lambda other: (other.home != entry.home, newest_first(other)))
    return {
        "also_in": list(dict.fromkeys(each.shown_path for each in copies if each.path and each.path != entry.path)),
        "duplicates": [other.id for other in copies],
        "conflicts_with": [other.id for other in rivals[:_MAX_CONFLICTS]],
    }


def summary_fields(entry: Entry, *, muted: bool = False) -> dict[str, Any]:
    return {
        "id": entry.id,
        "kind": entry.kind,
        "source": entry.source,
        "project": entry.project,
        "path": entry.shown_path,
        "title": entry.title,
        "description": entry.description,
        "type": entry.type,
        "modified": timestamp(entry.modified),
        "author": entry.author or None,
        "machine": entry.machine or None,
        "muted": muted,
    }


def _inside(name: str | None, names: ProjectNames) -> Caller:
    caller, projects = names.caller, names.caller.projects
    # Two folders can have one slug, so a path is always looked at.
    if not name or ((slug := names.loose(name)) == caller.project and not is_path(name)):
        return caller
    folders = [absolute(name, caller.cwd)] if is_path(name) else sorted(projects.paths().get(slug, ()))
    if not folders and len(guessed := folders_named(slug)) == 1:  # no session has told us yet
        folders = guessed
    if caller.sees(slug) and (folder := next(filter(os.path.isdir, folders), None)):
        inside = caller_at(folder, projects, slug=slug)
        if caller.is_among(frozenset([inside.group])):
            return inside
    if not names.called(slug):
        raise NotFound(no_such_project(name))
    group = min(projects.groups_of(slug) or [None], key=str) if caller.all_groups else caller.group
    return Caller(projects, project=slug, group=group)

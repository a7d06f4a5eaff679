"""All that recall reads: the memories, what has been said of them, and the model."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bridged.embedding.loader import ModelLoader
from bridged.feedback.standings import Standings
from bridged.host.foreground import Foreground
from bridged.index.catalog import Entry, newest_first
from bridged.index.collection import Collection
from bridged.index.snapshot import Snapshot
from bridged.notes.stale.staleness import Staleness
from bridged.projects.callers import Caller
from bridged.projects.registry import Projects
from bridged.search import naming
from bridged.search.query import Query, read_query
from bridged.wire.errors import NotFound
from bridged.wire.records import Mode, timestamp

_MAX_CONFLICTS = 5
Mutes = Mapping[int, set[str]]


@dataclass(frozen=True)
class Library:
    index: Collection
    standings: Standings
    projects: Projects
    model: ModelLoader
    foreground: Foreground
    staleness: Staleness
    _last_mutes: list[tuple[object, Mutes]] = field(default_factory=list, init=False, compare=False)

    def query(self, text: str, mode: Mode = "hybrid") -> Query:
        return read_query(text, self.model.embedder, self.index, mode, crowded=self.foreground.is_crowded)

    def with_id(self, id: str, caller: Caller) -> Entry | None:
        """A memory behind a group's wall is answered for like one that does not exist."""
        entry = self.current(id.strip())
        return entry if entry and caller.sees(*entry.place) else None

    def entry(self, name: str, caller: Caller, *, may_guess: bool = True) -> Entry:
        """By its id, path or name. The start of an id, a loose spelling and another project's name are guesses."""
        if entry := self.with_id(name := name.strip(), caller):
            return entry
        with self.index.read() as snapshot:
            found, is_exact = naming.meant(snapshot.catalog, name, caller)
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
        """The memory that had this id, whoever may see it."""
        with self.index.read() as snapshot:
            by_id = snapshot.catalog.by_id
            return by_id.get(id) or by_id.get(self.standings.aliases.get(id, ""))

    def is_muted(self, id: str) -> bool:
        with self.index.read() as snapshot:
            entry = snapshot.catalog.by_id.get(id)
            return entry.slot in self.mutes(snapshot) if entry else id in self.standings.muted

    def mutes(self, snapshot: Snapshot) -> Mutes:
        """By slot, the ids whose mute holds a memory: its own, a copy's, or that of the pattern behind a skill."""
        if not (ids := self.standings.muted):
            return {}
        catalog = snapshot.catalog
        basis = ids, self.standings.traces, catalog, catalog.generation, snapshot.folds, self.projects.generation
        for was, mutes in self._last_mutes[:]:  # every search and prompt asks
            if was == basis:
                return mutes
        mutes = self._find_mutes(snapshot, ids)
        self._last_mutes[:] = [(basis, mutes)]
        return mutes

    def _find_mutes(self, snapshot: Snapshot, ids: frozenset[str]) -> Mutes:
        catalog, projects = snapshot.catalog, self.projects
        mutes: defaultdict[int, set[str]] = defaultdict(set)
        made_from: defaultdict[str, list[Entry]] = defaultdict(list)
        for skill in catalog.entries(catalog.kinds.among(["skill"])):
            for id in skill.evidence:
                made_from[id].append(skill)
        for id in ids:
            held = made_from[id]
            if id in catalog.by_id:
                held.append(catalog.by_id[id])
            elif trace := self.standings.traces.get(id):
                groups = projects.groups_of(trace.home and projects.current_name(trace.home))
                alike = catalog.saying(bytes.fromhex(trace.fingerprint))
                held += [entry for entry in alike if projects.groups_of(*entry.place) == groups]
            for each in (each for entry in held for each in (entry, *snapshot.folds.others(entry))):
                mutes[each.slot].add(id)
        return dict(mutes)


def relations(snapshot: Snapshot, entry: Entry, caller: Caller) -> dict[str, Any]:
    """A memory's duplicates and conflicts, as far as the caller may see them."""
    copies = [other for other in snapshot.folds.others(entry) if caller.sees(*other.place)]
    rivals = [other for other in snapshot.conflicts_of(entry) if caller.sees(*other.place)]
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

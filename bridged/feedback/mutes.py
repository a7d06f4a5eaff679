"""Which memories a mute holds: the one that it was given for, its copies, and the skill that was made from it."""

from collections import defaultdict
from collections.abc import Mapping

from bridged.feedback.standings import Standings
from bridged.index.catalog import Entry
from bridged.index.collection import Collection
from bridged.index.snapshot import Snapshot
from bridged.projects.registry import Projects

Muted = Mapping[int, set[str]]  # by slot, the ids whose mute holds it


class Mutes:
    def __init__(self, index: Collection, standings: Standings, projects: Projects) -> None:
        self._index, self._standings, self._projects = index, standings, projects
        self._last: tuple[object, Muted] = None, {}

    def now(self) -> Muted:
        """Inside a read, it is of that same moment."""
        if not (ids := self._standings.muted):
            return {}
        with self._index.read() as snapshot:
            basis = ids, self._standings.traces, snapshot.moment, snapshot.folds, self._projects.generation
            if (last := self._last)[0] != basis:  # every search and prompt asks
                last = self._last = basis, self._find(snapshot, ids)
        return last[1]

    def _find(self, snapshot: Snapshot, ids: frozenset[str]) -> Muted:
        catalog, projects = snapshot.catalog, self._projects
        mutes: defaultdict[int, set[str]] = defaultdict(set)
        made_from: defaultdict[str, list[Entry]] = defaultdict(list)
        for skill in catalog.entries(catalog.kinds.among(["skill"])):
            for id in skill.evidence:
                made_from[id].append(skill)
        for id in ids:
            held = made_from[id]
            if id in catalog.by_id:
                held.append(catalog.by_id[id])
            elif trace := self._standings.traces.get(id):
                groups = projects.groups_of(trace.home and projects.current_name(trace.home))
                alike = catalog.saying(bytes.fromhex(trace.fingerprint))
                held += [entry for entry in alike if projects.groups_of(*entry.place) == groups]
            for each in (each for entry in held for each in (entry, *snapshot.copies_of(entry))):
                mutes[each.slot].add(id)
        return dict(mutes)

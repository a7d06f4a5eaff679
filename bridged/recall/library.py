"""All that recall reads."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from bridged.indexing.folds import Folds, newest_first
from bridged.recall.scope import Caller
from bridged.sources.projects import Projects
from bridged.store.catalog import Entry
from bridged.store.index import Index
from bridged.store.standings import Standings
from bridged.text.filenames import printable

_MAX_CONFLICTS = 5


@dataclass(frozen=True)
class Library:
    index: Index
    standings: Standings
    folds: Folds

    def mutes(self, projects: Projects) -> dict[int, set[str]]:
        """By slot, the ids whose mute holds a memory: its own, a copy's, or that of the pattern behind a skill."""
        catalog, ids = self.index.catalog, self.standings.muted
        mutes: defaultdict[int, set[str]] = defaultdict(set)
        skills = [catalog.by_slot[slot] for slot in catalog.kinds.among(["skill"]).nonzero()[0].tolist() if ids]
        for id in ids:
            held = [skill for skill in skills if id in skill.evidence]
            if id in catalog.by_id:
                held.append(catalog.by_id[id])
            elif trace := self.standings.traces.get(id):
                groups = projects.groups_of(trace.home and projects.current_name(trace.home))
                alike = map(
                    catalog.by_slot.__getitem__, catalog.by_fingerprint.get(bytes.fromhex(trace.fingerprint), ())
                )
                held += [entry for entry in alike if projects.groups_of(*entry.place) == groups]
            for each in (each for entry in held for each in (entry, *self.folds.others(entry))):
                mutes[each.slot].add(id)
        return mutes

    def relations(self, entry: Entry, caller: Caller) -> dict[str, Any]:
        """A memory's duplicates and conflicts, as far as the caller may see them. The index's lock is held."""
        copies = [other for other in self.folds.others(entry) if caller.sees(*other.place)]
        rivals = [other for other in self.index.conflicts_of(entry) if caller.sees(*other.place)]
        rivals.sort(key=lambda other: (other.home != entry.home, newest_first(other)))
        return {
            "also_in": list(
                dict.fromkeys(printable(other.path) for other in copies if other.path and other.path != entry.path)
            ),
            "duplicates": [other.id for other in copies],
            "conflicts_with": [other.id for other in rivals[:_MAX_CONFLICTS]],
        }

"""All that recall reads."""

from dataclasses import dataclass
from typing import Any

from bridged.indexing.folds import Folds, newest_first
from bridged.recall.scope import Caller
from bridged.store.catalog import Entry
from bridged.store.index import Index
from bridged.store.standings import Standings

_MAX_CONFLICTS = 5


@dataclass(frozen=True)
class Library:
    index: Index
    standings: Standings
    folds: Folds

    def relations(self, entry: Entry, caller: Caller) -> dict[str, Any]:
        """A memory's duplicates and conflicts, as far as the caller may see them. The index's lock is held."""
        copies = [other for other in self.folds.others(entry) if caller.sees(other.home)]
        rivals = [other for other in self.index.conflicts_of(entry) if caller.sees(other.home)]
        rivals.sort(key=lambda other: (other.home != entry.home, newest_first(other)))
        return {
            "also_in": list(dict.fromkeys(other.path for other in copies if other.path and other.path != entry.path)),
            "duplicates": [other.id for other in copies],
            "conflicts_with": [other.id for other in rivals[:_MAX_CONFLICTS]],
        }

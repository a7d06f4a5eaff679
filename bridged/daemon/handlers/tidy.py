"""tidy and settle."""

from msgspec.structs import replace

from bridged import operations as ops
from bridged.daemon.readiness import Readiness
from bridged.errors import NotFound
from bridged.foreground import Foreground
from bridged.index.catalog import Entry
from bridged.index.collection import Collection
from bridged.projects.callers import Caller
from bridged.projects.names import ProjectNames
from bridged.recall.library import Library
from bridged.recall.scope import Scope
from bridged.recall.staleness import Staleness
from bridged.store.memory_db import MemoryDb
from bridged.store.standings import Standings
from bridged.store.usage import Usage
from bridged.upkeep import chores
from bridged.upkeep.tidy import Survey


def _memories(index: Collection, caller: Caller, project: str | None) -> list[Entry]:
    """The user's own. MEMORY.md is close to all of them, and the agent has it already."""
    with index.read() as snapshot:
        catalog = snapshot.catalog
        found = catalog.entries(Scope(caller, project).mask(catalog) & ~catalog.sources.among(["brain"]))
    return sorted((note for note in found if not note.is_index), key=lambda note: note.path or "")


def tidy(
    args: ops.Survey,
    names: ProjectNames,
    index: Collection,
    memory: MemoryDb,
    standings: Standings,
    staleness: Staleness,
    usage: Usage,
    library: Library,
    readiness: Readiness,
    foreground: Foreground,
) -> ops.Chores:
    readiness.catch_up()
    caller = names.caller
    named = args.project
    memories = _memories(index, caller, names.loose(named) if named else caller.project)
    if not named and not any(each.kind == "note" for each in memories):
        memories = _memories(index, caller, None)
    if not memories and (unknown := names.unknown(named)):
        raise NotFound(unknown)
    survey = Survey(index, staleness, standings, usage, foreground.give_way)
    found = survey.of(memories, chores.settlements_of(memory, memories))
    return replace(found, muted=[each.id for each in memories if library.is_muted(each.id)])


def settle(
    args: ops.Settle, caller: Caller, index: Collection, memory: MemoryDb, standings: Standings, readiness: Readiness
) -> ops.Settled:
    readiness.catch_up()  # the agent has only just edited them
    keys = dict.fromkeys(key.strip() for key in args.keys)
    return ops.Settled(len(keys), len(chores.settle(memory, keys, _memories(index, caller, None), standings.aliases)))

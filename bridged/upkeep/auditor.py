"""Gathers the faults that an audit reports, from all the parts of the daemon that know of some."""

from dataclasses import dataclass

from bridged.agents.known import Agents
from bridged.feedback.standings import Standings
from bridged.host.foreground import Foreground
from bridged.index.catalog import Entry
from bridged.memories.table import Memories
from bridged.notes.notes import Notes
from bridged.notes.readiness import Readiness
from bridged.notes.stale.staleness import Gone, Staleness
from bridged.projects.names import ProjectNames
from bridged.projects.registry import Projects
from bridged.search.scope import scope_of, stored_in
from bridged.store.memory_db import MemoryDb
from bridged.upkeep import operations as ops
from bridged.upkeep.audit import cued_in, faults_in, gather, skipped, stale_fault, stale_faults
from bridged.upkeep.findings import Fault, Former, dismissed_marks, former_names
from bridged.wire.records import Filters


@dataclass(frozen=True)
class Examined:
    files: int
    faults: list[Fault]
    cued: list[ops.Cued]


@dataclass(frozen=True)
class Auditor:
    _agents: Agents
    _projects: Projects
    _notes: Notes
    _memory: MemoryDb
    _memories: Memories
    _standings: Standings
    _readiness: Readiness
    _foreground: Foreground
    _staleness: Staleness

    @property
    def former(self) -> Former:
        return former_names(self._standings.aliases, self._projects.records.links)

    def examine(self, project: str | None, names: ProjectNames) -> Examined:
        self._readiness.catch_up()
        scope = scope_of(Filters(project=project, kind="note"), names)
        unread = [
            skipped(note.path, note.root.project, why)
            for note, why in self._notes.skipped.copy().items()
            if scope.caller.sees(*note.place) and scope.project in (None, note.root.project)
        ]
        stored = stored_in(self._memories, scope.project, scope.caller)
        facts = gather(names.collection, scope.mask, stored)
        faults = faults_in(self._agents, facts, stored, self._foreground.give_way)
        faults += stale_faults(facts.notes, self._staleness)
        return Examined(len(facts.notes) + len(unread), unread + faults, cued_in(facts, stored))


def is_dismissed(memory: MemoryDb, standings: Standings, projects: Projects, note: Entry, gone: Gone) -> bool:
    former = former_names(standings.aliases, projects.records.links)
    return not dismissed_marks(memory).isdisjoint(stale_fault(note, gone).marks(former))

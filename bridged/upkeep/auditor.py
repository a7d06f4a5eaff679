"""Gathers the faults that an audit reports, from all the parts of the daemon that know of some."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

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
from bridged.upkeep.audit import cued_in, faults_in, gather, read, skipped, stale_fault, stale_faults
from bridged.upkeep.dismissals import Dismissals
from bridged.upkeep.findings import Fault, former_names
from bridged.upkeep.link_faults import Reading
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
    _readings: dict[str, Reading] = field(default_factory=dict)  # by id

    def dismissals(self) -> Dismissals:
        return _dismissals(self._memory, self._standings, self._projects)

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
        faults = faults_in(facts, self._read(facts.notes), stored, self._foreground.give_way)
        faults += stale_faults(facts.notes, self._staleness)
        return Examined(len(facts.notes) + len(unread), unread + faults, cued_in(facts, stored))

    def _read(self, notes: Sequence[Entry]) -> list[Reading]:
        readings = {}
        for note in notes:
            if not (reading := self._readings.get(note.id)) or reading.note != note:
                self._foreground.give_way()
                reading = read(self._agents, note)
            readings[note.id] = reading
        for id, other in self._readings.copy().items():
            if id not in readings and not os.path.exists(other.note.path or ""):
                self._readings.pop(id, None)
        self._readings.update(readings)
        return list(readings.values())


def _dismissals(memory: MemoryDb, standings: Standings, projects: Projects) -> Dismissals:
    return Dismissals(memory, former_names(standings.aliases, projects.records.links))


def is_dismissed(memory: MemoryDb, standings: Standings, projects: Projects, note: Entry, gone: Gone) -> bool:
    return _dismissals(memory, standings, projects).has(stale_fault(note, gone))

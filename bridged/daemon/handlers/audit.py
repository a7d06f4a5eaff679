"""audit, and dismissing its findings."""

from dataclasses import dataclass

from bridged import operations as ops
from bridged.agents.known import DEFAULT_AGENT, Agents
from bridged.daemon.handlers.memories import stored_in
from bridged.daemon.readiness import Readiness
from bridged.errors import BadRequest, NotFound
from bridged.foreground import Foreground
from bridged.projects.names import ProjectNames
from bridged.recall.scope import scope_of
from bridged.recall.staleness import Staleness
from bridged.sources.notes import Notes
from bridged.store.dismissals import dismissed_marks, set_dismissed
from bridged.store.memories import Memories
from bridged.store.memory_db import MemoryDb
from bridged.store.standings import Standings
from bridged.upkeep.audit import cued_in, faults_in, gather, skipped, stale_faults
from bridged.upkeep.findings import Fault, Former, by_key, checked_kind, finding_of, former_names, sifted, summary_of


@dataclass(frozen=True)
class _Examined:
    files: int
    faults: list[Fault]
    cued: list[ops.Cued]


def _examine(
    project: str | None,
    agents: Agents,
    names: ProjectNames,
    notes: Notes,
    memories: Memories,
    readiness: Readiness,
    foreground: Foreground,
    staleness: Staleness,
) -> _Examined:
    readiness.catch_up()
    scope = scope_of(ops.Filters(project=project, kind="note"), names)
    unread = [
        skipped(note.path, note.root.project, why)
        for note, why in notes.skipped.copy().items()
        if scope.caller.sees(*note.place) and scope.project in (None, note.root.project)
    ]
    stored = stored_in(memories, scope.project, scope.caller)
    facts = gather(names.collection, scope.mask, stored, scope.caller)
    faults = faults_in(agents[DEFAULT_AGENT], facts, stored, foreground.give_way)
    faults += stale_faults(facts.notes, staleness)
    return _Examined(len(facts.notes) + len(unread), unread + faults, cued_in(facts, stored))


def _former(standings: Standings, names: ProjectNames) -> Former:
    return former_names(standings.aliases, names.caller.projects.records.links)


def audit(
    args: ops.Audit,
    agents: Agents,
    names: ProjectNames,
    notes: Notes,
    memories: Memories,
    memory: MemoryDb,
    readiness: Readiness,
    foreground: Foreground,
    staleness: Staleness,
    standings: Standings,
) -> ops.Audited:
    kind = checked_kind(args.kind)
    examined = _examine(args.project, agents, names, notes, memories, readiness, foreground, staleness)
    standing, dismissed = sifted(
        (each for each in examined.faults if kind in (None, each.kind)),
        dismissed_marks(memory),
        _former(standings, names),
    )
    findings = dismissed if args.dismissed else standing
    summary = summary_of(findings, agents[DEFAULT_AGENT].index_limit)
    cued = examined.cued if kind in (None, "cue") else []
    return ops.Audited(examined.files, summary, findings, cued, len(dismissed), names.notices(args.project))


def dismiss(
    args: ops.Dismiss,
    agents: Agents,
    names: ProjectNames,
    notes: Notes,
    memories: Memories,
    memory: MemoryDb,
    readiness: Readiness,
    foreground: Foreground,
    staleness: Staleness,
    standings: Standings,
) -> ops.Dismissed:
    """A finding behind a wall is answered for like one that does not exist."""
    if not (keys := list(dict.fromkeys(key.strip().lower() for key in args.keys))):
        raise BadRequest("give the key of at least one finding; `bridgectl audit` shows them")
    found = by_key(_examine(args.project, agents, names, notes, memories, readiness, foreground, staleness).faults)
    if unknown := [key for key in keys if key not in found]:
        listing = "bridgectl audit" + " --dismissed" * (not args.dismissed)
        raise NotFound(
            f"no finding has the key {unknown[0][:80]!r}, so nothing was changed; `{listing}` shows the keys"
        )
    former = {} if args.dismissed else _former(standings, names)
    homes = {mark: fault.home or "" for key in keys for fault in found[key] for mark in fault.marks(former)}
    set_dismissed(memory, homes, args.dismissed)
    with names.collection.read() as snapshot:
        stale = [found[key][0].ids[0] for key in keys if found[key][0].kind == "stale"]
        entries = snapshot.catalog.entries(snapshot.catalog.mask_of(stale))
    staleness.refresh(entries)
    return ops.Dismissed([finding_of(found[key]) for key in keys], args.dismissed)

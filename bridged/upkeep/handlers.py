"""Upkeep on request, its journal, audit and tidy."""

from collections import Counter

from msgspec.structs import replace

from bridged.agents.known import DEFAULT_AGENT, Agents
from bridged.feedback.standings import Standings
from bridged.feedback.usage import Usage
from bridged.host.foreground import Foreground
from bridged.index.catalog import Entry
from bridged.index.collection import Collection
from bridged.memories.intake import masked_fields
from bridged.memories.table import FORGOTTEN, Memories
from bridged.memories.texts import title_of
from bridged.notes.readiness import Readiness
from bridged.notes.stale.staleness import Staleness
from bridged.projects.callers import Caller
from bridged.projects.names import ProjectNames
from bridged.recall.operations import Recent
from bridged.search.library import Library
from bridged.search.scope import Scope
from bridged.store.memory_db import MemoryDb
from bridged.upkeep import chores
from bridged.upkeep import operations as ops
from bridged.upkeep.auditor import Auditor
from bridged.upkeep.findings import by_key, checked_kind, dismissed_marks, finding_of, set_dismissed, sifted, summary_of
from bridged.upkeep.jobs import Outcome, Upkeep
from bridged.upkeep.tidy import Survey
from bridged.wire.errors import BadRequest, NotFound
from bridged.wire.records import timestamp


def _described(index: Collection, memories: Memories, outcome: Outcome, *, dry_run: bool = False) -> ops.Run:
    with index.read() as snapshot:
        by_id, run = {change.id: snapshot.catalog.by_id.get(change.id) for change in outcome.changes}, outcome.run
    changes = []
    for change in outcome.changes:
        entry, project, fix = by_id.get(change.id), None, None
        title, path = (entry.title, entry.shown_path) if entry else ("(since removed)", None)
        if change.action == "learn" and (episode := memories.get(change.id)):
            fields = masked_fields(episode.fields)
            title, project, fix = title_of(episode.kind, fields), episode.project, fields.get("output")
        id = "" if change.reason == FORGOTTEN else change.id
        changes.append(ops.Change(change.action, id, title, path, change.other or None, change.reason, project, fix))
    counts = Counter(change.action for change in changes)
    return ops.Run(
        run=run.run,
        job=run.job,
        time=timestamp(run.time),
        dry_run=dry_run,
        undone=run.undone is not None,
        folded=counts["fold"],
        archived=counts["archive"],
        promoted=counts["promote"],
        changes=changes,
        learned=counts["learn"],
        already_undone=outcome.was_undone,
    )


def dedupe(
    args: ops.Tidy, caller: Caller, upkeep: Upkeep, index: Collection, memories: Memories, readiness: Readiness
) -> ops.Run:
    readiness.catch_up()
    return _described(index, memories, upkeep.dedupe(caller, dry_run=args.dry_run), dry_run=args.dry_run)


def consolidate(args: ops.Tidy, caller: Caller, upkeep: Upkeep, index: Collection, memories: Memories) -> ops.Run:
    return _described(index, memories, upkeep.consolidate(caller, dry_run=args.dry_run), dry_run=args.dry_run)


def undo(args: ops.Undo, caller: Caller, upkeep: Upkeep, index: Collection, memories: Memories) -> ops.Run:
    return _described(index, memories, upkeep.undo(args.run.strip(), caller))


def history(args: Recent, caller: Caller, upkeep: Upkeep, index: Collection, memories: Memories) -> ops.History:
    return ops.History([_described(index, memories, run) for run in upkeep.history(caller, args.limit)])


def audit(args: ops.Audit, agents: Agents, names: ProjectNames, memory: MemoryDb, auditor: Auditor) -> ops.Audited:
    kind = checked_kind(args.kind)
    examined = auditor.examine(args.project, names)
    standing, dismissed = sifted(
        (each for each in examined.faults if kind in (None, each.kind)),
        dismissed_marks(memory),
        auditor.former,
    )
    findings = dismissed if args.dismissed else standing
    summary = summary_of(findings, agents[DEFAULT_AGENT].index_limit)
    cued = examined.cued if kind in (None, "cue") else []
    return ops.Audited(examined.files, summary, findings, cued, len(dismissed), names.notices(args.project))


def dismiss(
    args: ops.Dismiss, names: ProjectNames, memory: MemoryDb, auditor: Auditor, staleness: Staleness
) -> ops.Dismissed:
    """A finding behind a wall is answered for like one that does not exist."""
    if not (keys := list(dict.fromkeys(key.strip().lower() for key in args.keys))):
        raise BadRequest("give the key of at least one finding; `bridgectl audit` shows them")
    found = by_key(auditor.examine(args.project, names).faults)
    if unknown := [key for key in keys if key not in found]:
        listing = "bridgectl audit" + " --dismissed" * (not args.dismissed)
        raise NotFound(
            f"no finding has the key {unknown[0][:80]!r}, so nothing was changed; `{listing}` shows the keys"
        )
    former = {} if args.dismissed else auditor.former
    homes = {mark: fault.home or "" for key in keys for fault in found[key] for mark in fault.marks(former)}
    set_dismissed(memory, homes, args.dismissed)
    with names.collection.read() as snapshot:
        stale = [found[key][0].ids[0] for key in keys if found[key][0].kind == "stale"]
        entries = snapshot.catalog.entries(snapshot.catalog.mask_of(stale))
    staleness.refresh(entries)
    return ops.Dismissed([finding_of(found[key]) for key in keys], args.dismissed)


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

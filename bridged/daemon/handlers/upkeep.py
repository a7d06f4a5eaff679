"""Upkeep on request, its journal, and the audit."""

import contextlib
from collections import Counter

from bridged import operations as ops
from bridged.agents.known import DEFAULT_AGENT, Agents
from bridged.daemon.handlers.memories import stored_in
from bridged.daemon.readiness import Readiness
from bridged.errors import BridgedError
from bridged.foreground import Foreground
from bridged.index.collection import Collection
from bridged.projects.callers import Caller
from bridged.projects.names import ProjectNames
from bridged.recall.scope import scope_of
from bridged.sources.conversations import Conversations
from bridged.sources.notes import Notes
from bridged.store.memories import Memories
from bridged.text.filenames import printable
from bridged.upkeep.audit import audit as run_audit
from bridged.upkeep.audit import gather
from bridged.upkeep.jobs import Outcome, Upkeep


def _described(index: Collection, outcome: Outcome, *, dry_run: bool = False) -> ops.Run:
    with index.read() as snapshot:
        by_id, run = {change.id: snapshot.catalog.by_id.get(change.id) for change in outcome.changes}, outcome.run
    changes = []
    for change in outcome.changes:
        entry = by_id.get(change.id)
        unindexed = outcome.titles.get(change.id, "(since removed)")
        title, path = (entry.title, entry.shown_path) if entry else (unindexed, None)
        changes.append(ops.Change(change.action, change.id, title, path, change.other or None, change.reason))
    counts = Counter(change.action for change in changes)
    return ops.Run(
        run=run.run,
        job=run.job,
        time=ops.timestamp(run.time),
        dry_run=dry_run,
        undone=run.undone is not None,
        folded=counts["fold"],
        archived=counts["archive"],
        promoted=counts["promote"],
        changes=changes,
        learned=counts["learn"],
    )


def dedupe(args: ops.Tidy, caller: Caller, upkeep: Upkeep, index: Collection, readiness: Readiness) -> ops.Run:
    readiness.catch_up()
    return _described(index, upkeep.dedupe(caller, dry_run=args.dry_run), dry_run=args.dry_run)


def consolidate(
    args: ops.Tidy,
    caller: Caller,
    upkeep: Upkeep,
    index: Collection,
    readiness: Readiness,
    conversations: Conversations,
) -> ops.Run:
    readiness.catch_up()  # a note that was just saved may forbid a fix
    with contextlib.suppress(BridgedError):  # status says what is wrong with them
        conversations.catch_up().result()
    return _described(index, upkeep.consolidate(caller, dry_run=args.dry_run), dry_run=args.dry_run)


def undo(args: ops.Undo, caller: Caller, upkeep: Upkeep, index: Collection) -> ops.Run:
    return _described(index, upkeep.undo(args.run.strip(), caller))


def history(args: ops.Recent, caller: Caller, upkeep: Upkeep, index: Collection) -> ops.History:
    return ops.History([_described(index, run) for run in upkeep.history(caller, args.limit)])


def audit(
    args: ops.Audit,
    agents: Agents,
    names: ProjectNames,
    notes: Notes,
    memories: Memories,
    readiness: Readiness,
    foreground: Foreground,
) -> ops.Audited:
    readiness.catch_up()
    scope = scope_of(ops.Filters(project=args.project, kind="note"), names)
    skipped = [
        (printable(note.path), why)
        for note, why in notes.skipped.copy().items()
        if scope.caller.sees(*note.place) and scope.project in (None, note.root.project)
    ]
    stored = stored_in(memories, scope.project, scope.caller)
    return run_audit(agents[DEFAULT_AGENT], gather(names.collection, scope.mask, skipped), stored, foreground.give_way)

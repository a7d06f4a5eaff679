"""Upkeep on request, and its journal."""

from collections import Counter

from bridged import operations as ops
from bridged.daemon.readiness import Readiness
from bridged.index.collection import Collection
from bridged.projects.callers import Caller
from bridged.store.fields import masked_fields
from bridged.store.memories import FORGOTTEN, Memories
from bridged.text.stored import title_of
from bridged.upkeep.jobs import Outcome, Upkeep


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
        time=ops.timestamp(run.time),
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


def history(args: ops.Recent, caller: Caller, upkeep: Upkeep, index: Collection, memories: Memories) -> ops.History:
    return ops.History([_described(index, memories, run) for run in upkeep.history(caller, args.limit)])

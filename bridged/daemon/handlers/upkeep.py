"""Upkeep on request, and its journal."""

import contextlib
from collections import Counter

from bridged import operations as ops
from bridged.daemon.readiness import Readiness
from bridged.errors import BridgedError
from bridged.index.collection import Collection
from bridged.projects.callers import Caller
from bridged.sources.conversations import Conversations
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

"""Upkeep on request, its journal, and the audit."""

from collections import Counter

from bridged import operations as ops
from bridged.daemon.core import Core
from bridged.daemon.handlers.storing import stored_in
from bridged.recall.scope import caller_of, scope_of
from bridged.text.filenames import printable
from bridged.upkeep import audit as auditing
from bridged.upkeep.audit_facts import gather
from bridged.upkeep.jobs import Outcome


def _described(core: Core, outcome: Outcome, *, dry_run: bool = False) -> ops.Run:
    by_id, run = core.index.catalog.by_id, outcome.run
    changes = []
    for change in outcome.changes:
        entry = by_id.get(change.id)
        title, path = (entry.title, entry.path and printable(entry.path)) if entry else ("(since removed)", None)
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
    )


def dedupe(core: Core, args: ops.Tidy) -> ops.Run:
    core.catch_up()
    return sweep(core, args, dry_run=args.dry_run)


def sweep(core: Core, args: ops.Args, *, dry_run: bool = False) -> ops.Run:
    return _described(core, core.upkeep.dedupe(caller_of(args, core.projects), dry_run=dry_run), dry_run=dry_run)


def consolidate(core: Core, args: ops.Tidy) -> ops.Run:
    core.indexer.first_pass.wait()
    return _described(
        core, core.upkeep.consolidate(caller_of(args, core.projects), dry_run=args.dry_run), dry_run=args.dry_run
    )


def undo(core: Core, args: ops.Undo) -> ops.Run:
    return _described(core, core.upkeep.undo(args.run.strip(), caller_of(args, core.projects)))


def history(core: Core, args: ops.Recent) -> ops.History:
    return ops.History(
        [_described(core, run) for run in core.upkeep.history(caller_of(args, core.projects), args.limit)]
    )


def audit(core: Core, args: ops.Audit) -> ops.Audited:
    core.catch_up()
    filters = ops.Filters(cwd=args.cwd, all_groups=args.all_groups, project=args.project, kind="note")
    scope = scope_of(filters, core.projects, core.index.catalog)
    skipped = [
        (printable(note.path), why)
        for note, why in core.reconciler.skipped.copy().items()
        if scope.caller.sees(*note.place) and scope.project in (None, note.root.project)
    ]
    stored = stored_in(core, scope.project, scope.caller)
    return auditing.audit(gather(core.index, core.folds, scope.mask, skipped), stored, core.foreground.give_way)

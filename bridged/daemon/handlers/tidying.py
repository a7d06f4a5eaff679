"""Upkeep on request, its journal, and the audit."""

from collections import Counter

import numpy as np

from bridged import operations as ops
from bridged.daemon.core import Core
from bridged.indexing.folds import newest_first
from bridged.recall.scope import Scope, caller_of, scope_of
from bridged.sources.notes import printable
from bridged.store.catalog import Entry, Mask
from bridged.upkeep import audit as auditing
from bridged.upkeep.jobs import Outcome

_SAME_LESSON = 0.8  # the cosine of two rules' bodies; lower, and the corpus's pairs are merely on one subject


def _described(core: Core, args: ops.Args, outcome: Outcome, *, dry_run: bool = False) -> ops.Run:
    """Upkeep covers every group. Its report names only what the caller may see."""
    caller, by_id, run = caller_of(args, core.projects), core.index.catalog.by_id, outcome.run
    changes = []
    for change in outcome.changes:
        entry = by_id.get(change.id)
        if entry is None or caller.sees(entry.home):
            title, path = (entry.title, entry.path) if entry else ("(since removed)", None)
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
    return _described(core, args, core.upkeep.dedupe(dry_run=dry_run), dry_run=dry_run)


def consolidate(core: Core, args: ops.Tidy) -> ops.Run:
    core.indexer.first_pass.wait()
    return _described(core, args, core.upkeep.consolidate(dry_run=args.dry_run), dry_run=args.dry_run)


def undo(core: Core, args: ops.Undo) -> ops.Run:
    return _described(core, args, core.upkeep.undo(args.run.strip()))


def history(core: Core, args: ops.Recent) -> ops.History:
    journal = core.upkeep.journal
    return ops.History(
        [_described(core, args, Outcome(run, journal.changes(run.run))) for run in journal.runs(args.limit)]
    )


def audit(core: Core, args: ops.Audit) -> ops.Audited:
    core.catch_up()
    index = core.index
    filters = ops.Filters(cwd=args.cwd, all_groups=args.all_groups, project=args.project, kind="note")
    scope = scope_of(filters, core.projects, index.catalog)
    with index.lock:
        catalog = index.catalog
        mask = scope.mask(catalog) & ~catalog.sources.among(["brain"])
        notes = sorted(
            (catalog.by_slot[slot] for slot in np.flatnonzero(mask).tolist()), key=lambda note: note.path or ""
        )
        folds = [kept for fold in core.folds.all() if len(kept := [note for note in fold if mask[note.slot]]) > 1]
        conflicts = [
            (note, other)
            for note in notes
            for other in index.conflicts_of(note)
            if other.home == note.home and newest_first(other) < newest_first(note)
        ]
        rules = _rules(core, mask)
    skipped = [
        (printable(note.path), why)
        for note, why in core.reconciler.skipped.copy().items()
        if _covers(scope, note.root.project)
    ]
    return auditing.audit(
        auditing.Facts(notes, skipped, folds, conflicts, _repeats(core, rules)), core.foreground.give_way
    )


def _covers(scope: Scope, project: str | None) -> bool:
    return scope.caller.sees(project) and scope.project in (None, project)


def _rules(core: Core, mask: Mask) -> list[Entry]:
    catalog = core.index.catalog
    return [catalog.by_slot[slot] for slot in np.flatnonzero(mask & catalog.types.among(["feedback", "user"])).tolist()]


def _repeats(core: Core, rules: list[Entry]) -> list[list[Entry]]:
    """Each rule, with those in other projects that say the same in their own words."""
    vectors = {}
    for rule in rules:
        with core.index.lock:
            if (
                core.index.catalog.by_slot.get(rule.slot) is rule
                and (found := core.index.body_vectors(np.array([rule.slot]))) is not None
            ):
                vectors[rule.id] = found[0]
    rules = [rule for rule in rules if rule.id in vectors]
    matrix = np.array(list(vectors.values()))
    repeats = []
    for rule in rules:
        close = (rules[at] for at in np.flatnonzero(matrix @ vectors[rule.id] >= _SAME_LESSON).tolist())
        disputed = {other.id for other in core.index.conflicts_of(rule)}
        if others := [other for other in close if other.home != rule.home and other.id not in disputed]:
            repeats.append([rule, *others])
    return repeats

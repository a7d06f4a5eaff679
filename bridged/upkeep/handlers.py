"""Upkeep on request, its journal, audit and tidy."""

from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from bridged.agents.known import DEFAULT_AGENT, Agents
from bridged.index.catalog import Entry
from bridged.memories.intake import masked_fields
from bridged.memories.table import FORGOTTEN, Memories
from bridged.memories.texts import title_of
from bridged.notes.readiness import Readiness
from bridged.projects.callers import Caller, Window
from bridged.search.scope import Scope
from bridged.search.view import View
from bridged.store.memory_db import MemoryDb
from bridged.upkeep import chores
from bridged.upkeep import operations as ops
from bridged.upkeep.auditor import Auditor
from bridged.upkeep.findings import by_key, checked_kind, dismissed_marks, finding_of, set_dismissed, sifted, summary_of
from bridged.upkeep.jobs import Outcome, Upkeep
from bridged.upkeep.tidy import Tidier
from bridged.wire.errors import BadRequest, NotFound
from bridged.wire.records import timestamp


@dataclass(frozen=True)
class UpkeepHandlers:
    upkeep: Upkeep
    memories: Memories
    readiness: Readiness
    agents: Agents
    memory: MemoryDb
    auditor: Auditor

    @ops.DEDUPE.handler
    def dedupe(self, args: ops.Sweep, view: View) -> ops.Run:
        self.readiness.catch_up()
        return _described(
            view.index, self.memories, self.upkeep.dedupe(view.caller, dry_run=args.dry_run), dry_run=args.dry_run
        )

    @ops.CONSOLIDATE.handler
    def consolidate(self, args: ops.Sweep, view: View) -> ops.Run:
        return _described(
            view.index, self.memories, self.upkeep.consolidate(view.caller, dry_run=args.dry_run), dry_run=args.dry_run
        )

    @ops.UNDO.handler
    def undo(self, args: ops.Undo, view: View) -> ops.Run:
        return _described(view.index, self.memories, self.upkeep.undo(args.run.strip(), view.caller))

    @ops.HISTORY.handler
    def history(self, args: ops.Latest, view: View) -> ops.History:
        return ops.History(
            [_described(view.index, self.memories, run) for run in self.upkeep.history(view.caller, args.limit)]
        )

    @ops.AUDIT.handler
    def audit(self, args: ops.Audit, view: View) -> ops.Audited:
        kind = checked_kind(args.kind)
        examined = self.auditor.examine(args.project, view.names)
        standing, dismissed = sifted(
            (each for each in examined.faults if kind in (None, each.kind)),
            dismissed_marks(self.memory),
            self.auditor.former,
        )
        findings = dismissed if args.dismissed else standing
        summary = summary_of(findings, self.agents[DEFAULT_AGENT].index_limit)
        cued = examined.cued if kind in (None, "cue") else []
        return ops.Audited(examined.files, summary, findings, cued, len(dismissed), view.names.notices(args.project))

    @ops.DISMISS.handler
    def dismiss(self, args: ops.Dismiss, view: View) -> ops.Dismissed:
        """A finding behind a wall is answered for like one that does not exist."""
        if not (keys := list(dict.fromkeys(key.strip().lower() for key in args.keys))):
            raise BadRequest("give the key of at least one finding; `bridgectl audit` shows them")
        found = by_key(self.auditor.examine(args.project, view.names).faults)
        if unknown := [key for key in keys if key not in found]:
            listing = "bridgectl audit" + " --dismissed" * (not args.dismissed)
            raise NotFound(
                f"no finding has the key {unknown[0][:80]!r}, so nothing was changed; `{listing}` shows the keys"
            )
        former = {} if args.dismissed else self.auditor.former
        homes = {mark: fault.home or "" for key in keys for fault in found[key] for mark in fault.marks(former)}
        set_dismissed(self.memory, homes, args.dismissed)
        with view.index.read() as snapshot:
            stale = [found[key][0].ids[0] for key in keys if found[key][0].kind == "stale"]
            entries = snapshot.catalog.entries(snapshot.catalog.mask_of(stale))
        view.staleness.refresh(entries)
        return ops.Dismissed([finding_of(found[key]) for key in keys], args.dismissed)

    @ops.TIDY.handler
    def tidy(self, args: ops.Tidy, view: View) -> ops.Chores:
        self.readiness.catch_up()
        caller = view.caller
        named = args.project
        memories = _memories(view.index, caller, view.names.loose(named) if named else caller.project)
        if not named and not any(each.kind == "note" for each in memories):
            memories = _memories(view.index, caller, None)
        if not memories and (unknown := view.names.unknown(named)):
            raise NotFound(unknown)
        survey = Tidier(view.index, view.staleness, view.standings, view.standings.usage, view.foreground.give_way)
        found = survey.of(memories, chores.settlements_of(self.memory, memories))
        return replace(found, muted=[each.id for each in memories if view.is_muted(each.id)])

    @ops.SETTLE.handler
    def settle(self, args: ops.Settle, view: View) -> ops.Settled:
        self.readiness.catch_up()  # the agent has only just edited them
        keys = dict.fromkeys(key.strip() for key in args.keys)
        return ops.Settled(
            len(keys),
            len(chores.settle(self.memory, keys, _memories(view.index, view.caller, None), view.standings.aliases)),
        )


def _described(index: Window, memories: Memories, outcome: Outcome, *, dry_run: bool = False) -> ops.Run:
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


def _memories(index: Window, caller: Caller, project: str | None) -> list[Entry]:
    """The user's own. MEMORY.md is close to all of them, and the agent has it already."""
    with index.read() as snapshot:
        catalog = snapshot.catalog
        found = catalog.entries(Scope(caller, project).mask(catalog) & ~catalog.sources.among(["brain"]))
    return sorted((note for note in found if not note.is_index), key=lambda note: note.path or "")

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
from bridged.upkeep import operations as ops
from bridged.upkeep import tidy
from bridged.upkeep.auditor import Auditor
from bridged.upkeep.findings import (
    GROUP,
    Fault,
    checked_kind,
    finding_of,
    most_useful_first,
    parts_of,
    sifted,
    summary_of,
)
from bridged.upkeep.jobs import Outcome, Upkeep
from bridged.wire.errors import BadRequest, NotFound
from bridged.wire.records import timestamp


@dataclass(frozen=True)
class UpkeepHandlers:
    upkeep: Upkeep
    memories: Memories
    readiness: Readiness
    agents: Agents
    auditor: Auditor

    @ops.DEDUPE.handler
    def dedupe(self, args: ops.Sweep, view: View) -> ops.Run:
        self.readiness.catch_up()
        return _described(view, self.memories, self.upkeep.dedupe(view.caller, dry_run=args.dry_run))

    @ops.CONSOLIDATE.handler
    def consolidate(self, args: ops.Sweep, view: View) -> ops.Run:
        return _described(view, self.memories, self.upkeep.consolidate(view.caller, dry_run=args.dry_run))

    @ops.UNDO.handler
    def undo(self, args: ops.Undo, view: View) -> ops.Run:
        return _described(view, self.memories, self.upkeep.undo(args.run.strip(), view.caller))

    @ops.HISTORY.handler
    def history(self, args: ops.Latest, view: View) -> ops.History:
        runs = self.upkeep.history(view.caller, args.limit)
        return ops.History([_described(view, self.memories, run) for run in runs])

    @ops.AUDIT.handler
    def audit(self, args: ops.Audit, view: View) -> ops.Audited:
        kind = checked_kind(args.kind)
        examined = self.auditor.examine(args.project, view.names)
        faults = (each for each in examined.faults if kind in (None, each.kind))
        standing, dismissed = sifted(faults, self.auditor.dismissals().has)
        findings = most_useful_first(dismissed if args.dismissed else standing)
        summary = summary_of(findings, self.agents[DEFAULT_AGENT].index_limit)
        cued = examined.cued if kind in (None, "cue") else []
        return ops.Audited(examined.files, summary, findings, cued, len(dismissed), view.names.notices(args.project))

    @ops.DISMISS.handler
    def dismiss(self, args: ops.Dismiss, view: View) -> ops.Dismissed:
        """A finding behind a wall is answered for like one that does not exist."""
        if not args.keys:
            raise BadRequest("give the key of at least one finding; `bridgectl audit` shows them")
        found = self._found(args.keys, args.project, view)
        if unknown := [key for key, faults in found.items() if not faults]:
            listing = "bridgectl audit" + " --dismissed" * (not args.dismissed)
            raise NotFound(
                f"no finding has the key {unknown[0][:80]!r}, so nothing was changed; `{listing}` shows the keys"
            )
        self._move(found, view, away=args.dismissed)
        return ops.Dismissed([replace(finding_of(found[key]), key=key) for key in found], args.dismissed)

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
        return tidy.chores_in(view, memories, self.auditor.dismissals(), are_settled=args.settled)

    @ops.SETTLE.handler
    def settle(self, args: ops.Settle, view: View) -> ops.Settled:
        """It follows the edits, so a key that leads to nothing any more is no mistake."""
        found = self._found(args.keys, None, view)
        if slips := [key for key in found if not parts_of(key)]:
            raise BadRequest(
                f"{slips[0][:80]!r} is not a key, so nothing was settled; copy it whole from `bridgectl tidy`"
            )
        self._move({key: faults for key, faults in found.items() if faults}, view, away=True)
        return ops.Settled(len(found), len({id for faults in found.values() for each in faults for id in each.ids}))

    def _found(self, keys: list[str], project: str | None, view: View) -> dict[str, list[Fault]]:
        """The faults that each key stands for now, whichever command showed it."""
        self.readiness.catch_up()  # the agent has only just edited them
        dismissals, memories = self.auditor.dismissals(), _memories(view.index, view.caller, None)
        found: dict[str, list[Fault]] = {key.strip().lower(): [] for key in keys}
        groups = {key: tidy.group_named(key, memories, dismissals) for key in found if key.startswith(GROUP)}
        if len(groups) < len(found):
            for fault in (*self.auditor.examine(project, view.names).faults, *tidy.past_their_use(view, memories)):
                for key in found.keys() & {each.key for each in fault.versions(dismissals.former)}:
                    found[key].append(fault)
        return found | groups

    def _move(self, found: dict[str, list[Fault]], view: View, *, away: bool) -> None:
        if away:
            self.auditor.dismissals().put_away(found, _memories(view.index, view.caller, None))
        else:
            self.auditor.dismissals().bring_back(found)
        view.staleness.refresh([faults[0].notes[0] for faults in found.values() if faults[0].kind == "stale"])


def _described(view: View, memories: Memories, outcome: Outcome) -> ops.Run:
    with view.index.read() as snapshot:
        by_id = {id: snapshot.catalog.by_id.get(id) for change in outcome.changes for id in (change.id, change.other)}
    run, changes = outcome.run, []
    for change in outcome.changes:
        entry, other = by_id[change.id], by_id[change.other]
        project, fix = entry.project if entry else None, None
        title, path = (entry.title, entry.shown_path) if entry else ("(since removed)", None)
        if change.action == "learn" and (episode := memories.get(change.id)):
            fields = masked_fields(episode.fields)
            title, project, fix = title_of(episode.kind, fields), episode.project, fields.get("output")
        reason = change.reason
        if entry and change.action == "store" and (fields := dict(memories.versions(entry.id)).get(change.version, {})):
            was = title_of(entry.kind, masked_fields(fields))
            reason = f"it said: {was}" if run.job == "reword" and was != title else reason
        id = "" if change.reason == FORGOTTEN else change.id
        changes.append(
            ops.Change(
                change.action,
                id,
                title,
                path,
                change.other if change.other and change.action != "store" else None,
                reason,
                project,
                fix,
                other.title if other else None,
                other.project if other else None,
            )
        )
    counts = Counter(change.action for change in changes)
    return ops.Run(
        run=run.run,
        job=run.job,
        time=timestamp(run.time),
        dry_run=not run.run,
        undone=run.undone is not None,
        folded=counts["fold"],
        archived=counts["archive"],
        promoted=counts["promote"],
        changes=changes,
        learned=counts["learn"],
        stored=counts["store"],
        already_undone=outcome.was_undone,
    )


def _memories(index: Window, caller: Caller, project: str | None) -> list[Entry]:
    """The user's own. MEMORY.md is close to all of them, and the agent has it already."""
    with index.read() as snapshot:
        catalog = snapshot.catalog
        found = catalog.entries(Scope(caller, project).mask(catalog) & ~catalog.sources.among(["brain"]))
    return sorted((note for note in found if not note.is_index), key=lambda note: note.path or "")

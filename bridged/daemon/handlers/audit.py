"""audit, and dismissing its findings."""

from bridged import operations as ops
from bridged.agents.known import DEFAULT_AGENT, Agents
from bridged.daemon.auditor import Auditor
from bridged.errors import BadRequest, NotFound
from bridged.projects.names import ProjectNames
from bridged.recall.staleness import Staleness
from bridged.store.dismissals import dismissed_marks, set_dismissed
from bridged.store.memory_db import MemoryDb
from bridged.upkeep.findings import by_key, checked_kind, finding_of, sifted, summary_of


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

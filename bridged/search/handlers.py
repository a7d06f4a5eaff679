"""search, show, related, list and recap."""

import re
import threading
from functools import partial

import msgspec
import numpy as np

from bridged.brain import shelves as brain_search
from bridged.brain.link import Brain
from bridged.conversations.archive import Archive, is_asked_for
from bridged.conversations.operations import Recap, Recapped
from bridged.embedding.queue import cores
from bridged.feedback.weights import usage_of
from bridged.memories.intake import masked_fields
from bridged.memories.table import Memories
from bridged.notes.readiness import Readiness
from bridged.projects.callers import Caller
from bridged.projects.names import ProjectNames
from bridged.search import graph
from bridged.search import operations as ops
from bridged.search.hits import search as find_hits
from bridged.search.library import Library, relations, summary_fields
from bridged.search.scope import Scope, scope_of
from bridged.wire.errors import BridgedError, NotFound
from bridged.wire.records import Summary, timestamp

_NO_MEMORY = "No memory belongs to the project"
_BRAIN_ID = re.compile(r"b[0-9a-f]{16}")
_TURNS = threading.Semaphore(max(cores(), 2))  # more searches than cores would only fight for the GIL


def search(
    args: ops.Search, names: ProjectNames, library: Library, readiness: Readiness, brain: Brain, archive: Archive
) -> ops.Hits:
    if is_asked_for(args):
        return archive.search(args, names.caller)
    scope, found = scope_of(args, names), None
    here = partial(_search_here, args, scope, names, library, readiness, archive)
    if not args.brain or args.muted or (args.brain == "if_connected" and not brain.connected):
        return here()
    try:
        merge = brain_search.begin(brain, args, scope)
        found = here()
        marked = (
            msgspec.structs.replace(hit, muted=True) if library.is_muted(hit.id) else hit for hit in merge(found.hits)
        )
        hits = [hit for hit in marked if args.muted in (None, hit.muted)]
    except BridgedError as error:
        found = found or here()
        return msgspec.structs.replace(found, notices=[*found.notices, f"These are local hits only: {error.message}."])
    notices = [each for each in found.notices if not (hits and each.startswith(_NO_MEMORY))]
    return msgspec.structs.replace(found, hits=hits, notices=notices)


def _search_here(
    args: ops.Search, scope: Scope, names: ProjectNames, library: Library, ready: Readiness, archive: Archive
) -> ops.Hits:
    model, notices = library.model, []
    if model.embedder is None and args.mode != "keyword":
        state = "not available (see `bridgectl status`)" if model.state == "failed" else "not loaded yet"
        args = msgspec.structs.replace(args, mode="keyword")
        notices.append(f"The model is {state}, so this search used keywords alone.")
    with _TURNS:
        hits = find_hits(library, query := library.query(args.query, args.mode), scope, args)
    offered = archive.offered(args, names.caller, query, hits)
    notices += offered.notices
    if not ready.first_pass.is_set():
        notices.append("Files are still being read, so some notes may be missing.")
    elif args.mode != "keyword" and ready.busy:
        with library.index.read() as snapshot:
            if pending := snapshot.unembedded:
                notices.append(
                    f"{pending:,} passages are still being embedded; until then only their keywords find them."
                )
    if scope.project and not (hits or offered.hits) and scope.project not in names.with_memories():
        notices.append(f"{_NO_MEMORY} {scope.project}; `bridgectl projects` lists those that have some.")
    return ops.Hits(hits, args.mode, notices, offered.hits)


def show(
    args: ops.Show, caller: Caller, library: Library, memories: Memories, brain: Brain, archive: Archive
) -> ops.Memory:
    if archive.has_form(args.id):
        return archive.show(args, caller)
    try:
        with library.index.read() as snapshot:
            entry = library.entry(args.id, caller)
            content, related = snapshot.text(entry), relations(snapshot, entry, caller)
            muted = entry.slot in library.mutes(snapshot)
    except NotFound:
        if archive.starts_a_session(args, caller):
            return archive.show(args, caller)
        if _BRAIN_ID.fullmatch(args.id) and brain.connected:
            return brain_search.fetch(brain, args.id, caller)
        raise
    id = entry.id
    tally, stored = library.standings.tally(id), memories.get(id)
    return ops.Memory(
        **summary_fields(entry, muted=muted),
        **related,
        content=content,
        scope=library.standings.scope_of(id),
        vote=library.standings.votes.get(id),
        feedback={"helpful": tally.helpful, "unhelpful": tally.unhelpful, "validations": tally.validations},
        usage=usage_of(entry, library.standings),
        fields=masked_fields(stored.fields) if stored else None,
        versions=[{"modified": timestamp(at), "fields": masked_fields(old)} for at, old in memories.versions(id)],
        archived=stored.archived if stored else None,
        cues=entry.cues.written(),
        cue_faults=entry.cues.faults(),
        stale=[ops.StalePath(gone.path, gone.line, gone.moved_to) for gone in library.staleness.of(entry)],
    )


def related(args: ops.Related, caller: Caller, library: Library) -> ops.Neighbours:
    with library.index.read() as snapshot:
        entry, scope = library.entry(args.id, caller), Scope(caller).mask(snapshot.catalog)
        why = {other.slot: "differs from it" for other in snapshot.conflicts_of(entry) if scope[other.slot]}
        why |= {other.slot: "says the same" for other in snapshot.folds.others(entry) if scope[other.slot]}
        for edge in sorted(graph.neighbours(snapshot, entry, scope), key=lambda edge: edge.entry.is_index):
            why.setdefault(edge.entry.slot, edge.why)
        by_slot, mutes = snapshot.catalog.by_slot, library.mutes(snapshot)
        found = [
            ops.Neighbour(**summary_fields(by_slot[slot], muted=slot in mutes), why=why[slot])
            for slot in list(why)[: args.limit]
        ]
    return ops.Neighbours(entry.id, entry.title, found, entry.slot in mutes)


def list_(args: ops.List, names: ProjectNames, library: Library, archive: Archive) -> ops.Listing:
    if is_asked_for(args):
        return archive.listing(args, names.caller)
    scope = scope_of(args, names)
    with library.index.read() as snapshot:
        catalog, mutes = snapshot.catalog, library.mutes(snapshot)
        mask = scope.mask(catalog, mutes)
        if args.uncued:
            mask = mask & ~(catalog.is_cued | catalog.is_index | catalog.sources.among(["brain"]))
        slots = np.flatnonzero(mask)
        newest = slots[np.argsort(-catalog.modified[slots], kind="stable")][args.offset : args.offset + args.limit]
        entries = [catalog.by_slot[slot] for slot in newest.tolist()]
    listed = [Summary(**summary_fields(entry, muted=entry.slot in mutes)) for entry in entries]
    return ops.Listing(listed, len(slots), [] if len(slots) else names.notices(args.project))


def recap(args: Recap, caller: Caller, archive: Archive) -> Recapped:
    return archive.recap(args, caller)

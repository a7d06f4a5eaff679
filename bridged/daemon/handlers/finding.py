"""Operations that read memories."""

import re
import time

import msgspec
import numpy as np

from bridged import operations as ops
from bridged.brain import searching as brain_search
from bridged.daemon.core import Core
from bridged.errors import BridgedError, NotFound
from bridged.recall import graph
from bridged.recall import search as searching
from bridged.recall.query import read_query
from bridged.recall.scope import Scope, caller_of, scope_of
from bridged.recall.search import summary_fields
from bridged.sources.stored import masked_fields
from bridged.store.catalog import Entry

_NO_MEMORY = "No memory belongs to the project"
_BRAIN_ID = re.compile(r"b[0-9a-f]{16}")
_WARM_UP_SECONDS = 1.5  # a daemon that has just started answers better for this short a wait


def wait_for_warm_up(core: Core, *, model: bool) -> None:
    deadline = core.started_monotonic + _WARM_UP_SECONDS
    if time.monotonic() < deadline:
        core.indexer.first_pass.wait(deadline - time.monotonic())
        if model:
            core.model.wait_while_loading(deadline - time.monotonic())


def search(core: Core, args: ops.Search) -> ops.Hits:
    if not args.brain or (args.brain == "if_connected" and not core.brain.connected):
        return _search_here(core, args)
    wait_for_warm_up(core, model=args.mode != "keyword")
    scope, found = scope_of(args, core.projects, core.index.catalog), None
    try:
        merge = brain_search.begin(core.brain, args, scope)
        found = _search_here(core, args)
        hits = merge(found.hits)
    except BridgedError as error:
        found = found or _search_here(core, args)
        return ops.Hits(found.hits, found.mode, [*found.notices, f"These are local hits only: {error.message}."])
    return ops.Hits(hits, found.mode, [each for each in found.notices if not (hits and each.startswith(_NO_MEMORY))])


def _search_here(core: Core, args: ops.Search) -> ops.Hits:
    wait_for_warm_up(core, model=args.mode != "keyword")
    with core.foreground:
        scope = scope_of(args, core.projects, core.index.catalog)
        embedder, mode, notices = core.model.embedder, args.mode, []
        if embedder is None and mode != "keyword":
            state = "not available (see `bridgectl status`)" if core.model.state == "failed" else "not loaded yet"
            mode = "keyword"
            notices.append(f"The model is {state}, so this search used keywords alone.")
        core.finish_comparing()
        query = read_query(args.query, embedder, core.index, mode)
        hits = searching.search(core.library, query, scope, msgspec.structs.replace(args, mode=mode))
    if not core.indexer.first_pass.is_set():
        notices.append("Files are still being read, so some notes may be missing.")
    elif mode != "keyword" and (pending := len(core.queue)) and core.index.lacks_vectors:
        notices.append(f"{pending:,} passages are still being embedded; until then only their keywords find them.")
    if scope.project and not hits and scope.project not in scope.caller.projects_in(core.index.catalog):
        notices.append(f"{_NO_MEMORY} {scope.project}; `bridgectl projects` lists those that have some.")
    return ops.Hits(hits, mode, notices)


def entry_for(core: Core, args: ops.ById) -> Entry:
    """A memory behind a group's wall is answered for like one that does not exist."""
    wait_for_warm_up(core, model=False)
    by_id, id = core.index.catalog.by_id, args.id.strip()
    entry = by_id.get(id) or by_id.get(core.standings.renamed_to(id) or "")
    if entry and caller_of(args, core.projects).sees(*entry.place):
        return entry
    raise NotFound(f"no memory has the id {id[:80]!r}; `bridgectl search` and `bridgectl list` show ids")


def _still_there(core: Core, id: str) -> Entry:
    if not (entry := core.index.catalog.by_id.get(id)):
        raise NotFound(f"{id} has just been removed")
    return entry


def _show_from_brain(core: Core, args: ops.ById) -> ops.Memory:
    if not (found := brain_search.fetch(core.brain, args.id, caller_of(args, core.projects))):
        raise NotFound(f"the brain has no memory with the id {args.id}; `bridgectl search --brain` shows ids")
    memory, shelf = found[0].memory, found[1]
    return ops.Memory(
        id=args.id,
        kind=memory.kind,
        source="brain",
        project=shelf.project,
        path=None,
        title=memory.title,
        description=memory.description,
        type=memory.type,
        modified=ops.timestamp(memory.modified),
        author=shelf.author,
        machine=shelf.machine_name,
        content=memory.text,
        muted=False,
        scope="project",
        feedback={"helpful": 0, "unhelpful": 0, "validations": 0},
        fields=None,
        versions=[],
        archived=None,
        also_in=[],
        duplicates=[],
        conflicts_with=[],
    )


def show(core: Core, args: ops.ById) -> ops.Memory:
    if _BRAIN_ID.fullmatch(args.id) and args.id not in core.index.catalog.by_id and core.brain.connected:
        return _show_from_brain(core, args)
    id, caller = entry_for(core, args).id, caller_of(args, core.projects)
    core.finish_comparing()
    with core.foreground, core.index.lock:
        entry = _still_there(core, id)
        content = core.index.reader.contents([entry.slot])[entry.slot]
        relations = core.library.relations(entry, caller)
        muted = entry.slot in core.library.mutes(core.projects)
    standing, tally, stored = core.standings, core.standings.tally(id), core.memories.get(id)
    return ops.Memory(
        **summary_fields(entry),
        **relations,
        content=content,
        muted=muted,
        scope=standing.scope_of(id),
        feedback={"helpful": tally.helpful, "unhelpful": tally.unhelpful, "validations": tally.validations},
        fields=masked_fields(stored.fields) if stored else None,
        versions=[
            {"modified": ops.timestamp(when), "fields": masked_fields(fields)}
            for when, fields in core.memories.versions(id)
        ],
        archived=stored.archived if stored else None,
    )


def related(core: Core, args: ops.Related) -> ops.Neighbours:
    id, caller = entry_for(core, args).id, caller_of(args, core.projects)
    with core.foreground, core.index.lock:
        entry, scope = _still_there(core, id), Scope(caller).mask(core.index.catalog)
        why = {other.id: "differs from it" for other in core.index.conflicts_of(entry) if scope[other.slot]}
        why |= {other.id: "says the same" for other in core.folds.others(entry) if scope[other.slot]}
        for edge in sorted(graph.neighbours(core.index, entry, scope), key=lambda edge: edge.entry.is_index):
            why.setdefault(edge.entry.id, edge.why)
        by_id = core.index.catalog.by_id
        found = [ops.Neighbour(**summary_fields(by_id[other]), why=why[other]) for other in list(why)[: args.limit]]
    return ops.Neighbours(entry.id, entry.title, found)


def list_(core: Core, args: ops.List) -> ops.Listing:
    wait_for_warm_up(core, model=False)
    scope = scope_of(args, core.projects, core.index.catalog)
    with core.index.lock:
        catalog = core.index.catalog
        slots = np.flatnonzero(scope.mask(catalog))
        newest = slots[np.argsort(-catalog.modified[slots], kind="stable")][args.offset : args.offset + args.limit]
        entries = [catalog.by_slot[slot] for slot in newest.tolist()]
    return ops.Listing([ops.Summary(**summary_fields(entry)) for entry in entries], len(slots))

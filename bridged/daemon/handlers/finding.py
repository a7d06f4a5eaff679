"""Operations that read memories."""

import time

import numpy as np

from bridged import operations as ops
from bridged.daemon.core import Core
from bridged.errors import NotFound
from bridged.recall import search as searching
from bridged.recall.scope import scope_of
from bridged.recall.search import summary_fields
from bridged.store.catalog import Entry

_WARM_UP_SECONDS = 1.5  # a daemon that has just started answers better for this short a wait


def _wait_for_warm_up(core: Core, *, model: bool) -> None:
    deadline = core.started + _WARM_UP_SECONDS
    if time.time() < deadline:
        core.indexer.first_pass.wait(deadline - time.time())
        if model:
            core.model.wait_while_loading(deadline - time.time())


def search(core: Core, args: ops.Search) -> ops.Hits:
    _wait_for_warm_up(core, model=args.mode != "keyword")
    with core.foreground:
        scope = scope_of(args, core.paths.claude, core.index.catalog)
        embedder, mode, notices = core.model.embedder, args.mode, []
        if embedder is None and mode != "keyword":
            state = "not available (see `bridgectl status`)" if core.model.state == "failed" else "not loaded yet"
            mode = "keyword"
            notices.append(f"The model is {state}, so this search used keywords alone.")
        hits = searching.search(core.index, embedder, args.query, scope, mode, args.limit, explain=args.explain)
    if not core.indexer.first_pass.is_set():
        notices.append("Files are still being read, so some notes may be missing.")
    elif mode != "keyword" and (pending := len(core.queue)):
        notices.append(f"{pending:,} passages are still being embedded; until then only their keywords find them.")
    if scope.project and scope.project not in core.index.catalog.projects.counts:
        notices.append(f"No memory belongs to the project {scope.project}; `bridgectl list` shows which do.")
    return ops.Hits(hits, mode, notices)


def entry_for(core: Core, id: str) -> Entry:
    by_id = core.index.catalog.by_id
    id = id.strip()
    if entry := by_id.get(id) or by_id.get(core.memory.renamed_to(id) or ""):
        return entry
    raise NotFound(f"no memory has the id {id[:80]!r}; `bridgectl search` and `bridgectl list` show ids")


def show(core: Core, args: ops.ById) -> ops.Memory:
    _wait_for_warm_up(core, model=False)
    with core.foreground, core.index.lock:
        entry = entry_for(core, args.id)
        return ops.Memory(**summary_fields(entry), content=core.index.reader.contents([entry.slot])[entry.slot])


def list_(core: Core, args: ops.List) -> ops.Listing:
    _wait_for_warm_up(core, model=False)
    scope = scope_of(args, core.paths.claude, core.index.catalog)
    with core.index.lock:
        catalog = core.index.catalog
        slots = np.flatnonzero(scope.mask(catalog))
        newest = slots[np.argsort(-catalog.modified[slots], kind="stable")][args.offset : args.offset + args.limit]
        entries = [catalog.by_slot[slot] for slot in newest.tolist()]
    return ops.Listing([ops.Summary(**summary_fields(entry)) for entry in entries], len(slots))

"""search, show, related and list."""

import re
import threading
from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np

from bridged.brain import shelves as brain_search
from bridged.brain.link import Brain
from bridged.conversations.archive import Archive, Archives, is_asked_for
from bridged.feedback.weights import usage_of
from bridged.index.embedding_queue import cores
from bridged.memories.intake import masked_fields
from bridged.memories.table import Memories
from bridged.notes.readiness import Readiness
from bridged.rules.traps import trap_called
from bridged.search import graph
from bridged.search import operations as ops
from bridged.search.hits import search as find_hits
from bridged.search.scope import Scope, scope_of
from bridged.search.view import View, relations, summary_fields
from bridged.wire.errors import BridgedError, NotFound
from bridged.wire.records import Summary, timestamp

_BRAIN_ID = re.compile(r"b[0-9a-f]{16}")
_TURNS = threading.Semaphore(max(cores(), 2))  # more searches than cores would only fight for the GIL


@dataclass(frozen=True)
class SearchHandlers:
    readiness: Readiness
    brain: Brain
    archive: Archives
    memories: Memories

    @ops.SEARCH.handler
    def search(self, args: ops.Search, view: View) -> ops.Hits:
        if is_asked_for(args):
            return self.archive(view).search(args)
        scope = scope_of(args, view.names)
        found = self._with_brain(args, scope, view)
        is_empty = not (found.hits or found.conversations)
        if is_empty and scope.project and scope.project not in view.names.with_memories():
            found.notices.append(
                f"No memory belongs to the project {scope.project}; `bridgectl projects` lists those that have some."
            )
        return found

    def _with_brain(self, args: ops.Search, scope: Scope, view: View) -> ops.Hits:
        here, found = partial(_search_here, args, scope, view, self.readiness, self.archive(view)), None
        if not args.brain or args.muted or (args.brain == "if_connected" and not self.brain.connected):
            return here()
        try:
            merge = brain_search.begin(self.brain, args, scope)
            found = here()
            marked = (
                msgspec.structs.replace(hit, muted=True) if view.is_muted(hit.id) else hit for hit in merge(found.hits)
            )
            return msgspec.structs.replace(found, hits=[hit for hit in marked if args.muted in (None, hit.muted)])
        except BridgedError as error:
            found = found or here()
            found.notices.append(f"These are local hits only: {error.message}.")
            return found

    @ops.SHOW.handler
    def show(self, args: ops.Show, view: View) -> ops.Memory:
        caller = view.caller
        if trap := trap_called(args.id.strip(), self.archive(view)):
            latest = self.archive(view).show(msgspec.structs.replace(args, id=trap.turns[0]))
            return msgspec.structs.replace(latest, content=f"A trap: {trap.line}\n\n{latest.content}")
        if self.archive(view).has_form(args.id):
            return self.archive(view).show(args)
        try:
            with view.index.read() as snapshot:
                entry = view.entry(args.id)
                content, related = snapshot.text(entry), relations(snapshot, entry)
                muted = entry.slot in view.mutes()
        except NotFound:
            if self.archive(view).starts_a_session(args):
                return self.archive(view).show(args)
            if _BRAIN_ID.fullmatch(args.id) and self.brain.connected:
                return brain_search.fetch(self.brain, args.id, caller)
            raise
        id = entry.id
        tally, stored = view.standings.tally(id), self.memories.get(id)
        return ops.Memory(
            **summary_fields(entry, muted=muted),
            **related,
            content=content,
            scope=view.standings.scope_of(id),
            vote=view.standings.votes.get(id),
            feedback={"helpful": tally.helpful, "unhelpful": tally.unhelpful, "validations": tally.validations},
            usage=usage_of(entry, view.standings),
            fields=masked_fields(stored.fields) if stored else None,
            versions=[
                {"modified": timestamp(at), "fields": masked_fields(old)} for at, old in self.memories.versions(id)
            ],
            archived=stored.archived if stored else None,
            cues=entry.cues.written(),
            cue_faults=entry.cues.faults(),
            stale=[ops.StalePath(gone.path, gone.line, gone.moved_to) for gone in view.staleness.of(entry)],
        )

    @ops.RELATED.handler
    def related(self, args: ops.Related, view: View) -> ops.Neighbours:
        with view.index.read() as snapshot:
            entry, scope = view.entry(args.id), Scope(view.caller).mask(snapshot.catalog)
            edges = [
                *(graph.Edge(other, "differs from it") for other in snapshot.conflicts_of(entry)),
                *(graph.Edge(other, "says the same") for other in snapshot.copies_of(entry)),
                *sorted(graph.neighbours(snapshot, entry, scope), key=lambda edge: edge.entry.is_index),
            ]
            mutes = view.mutes()
            found = [
                ops.Neighbour(
                    **summary_fields(edge.entry, muted=edge.entry.slot in mutes), relation=edge.relation, why=edge.why
                )
                for edge in graph.each_once(edges, entry, scope)[: args.limit]
            ]
        return ops.Neighbours(entry.id, entry.title, found, entry.slot in mutes)

    @ops.LIST.handler
    def list_(self, args: ops.List, view: View) -> ops.Listing:
        if is_asked_for(args):
            return self.archive(view).listing(args)
        scope = scope_of(args, view.names)
        with view.index.read() as snapshot:
            catalog, mutes = snapshot.catalog, view.mutes()
            mask = scope.mask(catalog, mutes)
            if args.uncued:
                mask = mask & ~(catalog.is_cued | catalog.is_index | catalog.sources.among(["brain"]))
            slots = np.flatnonzero(mask)
            newest = slots[np.argsort(-catalog.modified[slots], kind="stable")][args.offset : args.offset + args.limit]
            entries = [catalog.by_slot[slot] for slot in newest.tolist()]
        listed = [Summary(**summary_fields(entry, muted=entry.slot in mutes)) for entry in entries]
        return ops.Listing(listed, len(slots), [] if len(slots) else view.names.notices(args.project))


def _search_here(args: ops.Search, scope: Scope, view: View, ready: Readiness, archive: Archive) -> ops.Hits:
    model, notices = view.model, []
    if model.embedder is None and args.mode != "keyword":
        state = "not available (see `bridgectl status`)" if model.state == "failed" else "not loaded yet"
        args = msgspec.structs.replace(args, mode="keyword")
        notices.append(f"The model is {state}, so this search used keywords alone.")
    with _TURNS:
        hits = find_hits(view, query := view.query(args.query, args.mode), scope, args)
    offered = archive.offered(args, query, hits)
    notices += offered.notices
    if not ready.first_pass.is_set():
        notices.append("Files are still being read, so some notes may be missing.")
    elif args.mode != "keyword" and ready.busy:
        with view.index.read() as snapshot:
            if pending := snapshot.unembedded:
                notices.append(
                    f"{pending:,} passages are still being embedded; until then only their keywords find them."
                )
    return ops.Hits(hits, args.mode, notices, offered.hits)

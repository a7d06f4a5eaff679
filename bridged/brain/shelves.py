"""A search that takes in the brain: which shelves the caller may see, and one list from the two."""

import os
import typing
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec

from bridged.brain.follower import forgotten
from bridged.brain.link import Brain
from bridged.brain.masked_copy import masked, outgoing
from bridged.brain.policy import Sharing
from bridged.brain.records import MAX_WORD, Copy, Lookup, Passage, Shared, Shelf, is_learned_fix
from bridged.embedding.profile import COSINE_PER_COVERAGE, MIN_MEANING
from bridged.index.catalog import TEXT
from bridged.index.document import facts_in
from bridged.memories.table import Memories
from bridged.projects.callers import Caller
from bridged.projects.names import GLOBAL
from bridged.search import operations as ops
from bridged.search.query import Query, read_query
from bridged.search.scope import Scope
from bridged.text.snippets import facts_snippet, found_in, needles, snippet
from bridged.wire.errors import NotFound
from bridged.wire.records import Kind, Mode, timestamp

if TYPE_CHECKING:
    from bridged.brain.server import Server

# Set by hand, not fitted. The local ranker's other signals need statistics of a collection, which the two don't share.
_COVERAGE_WEIGHT = 0.4
_NOTE_NAMESPACES = ("claude-memories", "auto-memory")


@dataclass(frozen=True)
class _Rated:
    hit: ops.Hit
    sameness: bytes
    fit: float


def visible(shelves: Sequence[Shelf], caller: Caller, policy: Sharing) -> list[Shelf]:
    """A project that is also here is behind its wall here. Any other is in the group that it was shared from."""
    homes = {name: policy.homes_called(name) for name in {shelf.project for shelf in shelves}}

    def sees(shelf: Shelf) -> bool:
        if homes[shelf.project]:
            return any(map(caller.sees, homes[shelf.project]))
        everyones = (shelf.project, shelf.wall) == (GLOBAL, "") and caller.group in policy.open_groups
        return caller.all_groups or everyones or shelf.wall == (caller.group or "")

    return list(filter(sees, shelves))


def fetch(brain: Brain, id: str, caller: Caller) -> ops.Memory:
    def question(server: "Server") -> tuple[Copy, Shelf] | None:
        shelves = {shelf.key: shelf for shelf in visible(server.shelves(), caller, brain.policy())}
        dead = forgotten(brain.parts.memory)
        copies = (copy for copy in server.copies([id]) if copy.shelf in shelves and copy.memory.identity not in dead)
        return next(((copy, shelves[copy.shelf]) for copy in copies), None)

    if not (found := brain.ask(question)()):
        raise NotFound(f"the brain has no memory with the id {id}; `bridgectl search --brain` shows ids")
    memory, shelf = found[0].memory, found[1]
    cues = memory.document().content.cues
    return ops.Memory(**_summary(id, memory, shelf), content=memory.text, cues=cues.written(), cue_faults=cues.faults())


def _summary(id: str, memory: Shared | Passage, shelf: Shelf) -> dict[str, Any]:
    own = {name: getattr(memory, name) for name in ("kind", "title", "description", "type")}
    origin = {"source": "brain", "project": shelf.project, "author": shelf.author, "machine": shelf.machine_name}
    return {"id": id, "path": None, "muted": False, "modified": timestamp(memory.modified), **own, **origin}


def begin(brain: Brain, args: ops.Search, scope: Scope) -> Callable[[list[ops.Hit]], list[ops.Hit]]:
    """Asks the server while the caller searches locally. The function returned merges, or raises why it can't."""
    machine, policy, parts = brain.machine(), brain.policy(), brain.parts
    query = read_query(masked(args.query), parts.model.embedder, parts.index, args.mode)  # a query travels too
    vector = query.embedding.vector if query.embedding and query.embedding.trust else None
    words = [term.key for term in query.terms if " " not in term.key and len(term.key) <= MAX_WORD]
    question = Lookup(
        words * (args.mode != "semantic"),
        vector,
        query.embedding.model if query.embedding else None,
        args.limit,
        _kinds(scope),
        scope.since,
        scope.until,
    )

    def ask(server: "Server") -> tuple[dict[int, Shelf], list[Passage]]:
        shelves = {
            shelf.key: shelf
            for shelf in visible(server.shelves(), scope.caller, policy)
            if shelf.machine != machine.id and _is_about(shelf, args.project, scope, policy)
        }
        return shelves, server.find(question, list(shelves)) if shelves else []

    answer = brain.ask(ask)

    def merge(local: list[ops.Hit]) -> list[ops.Hit]:
        wanted, dead = needles(query.terms), forgotten(parts.memory)
        own = [_rate_local(brain, hit, query, wanted) for hit in local]
        shelves, passages = answer()
        by_memory = defaultdict(list)
        for passage in passages:
            is_live = passage.identity not in dead and not is_learned_fix(passage)
            if is_live and (not scope.type or passage.type.lower() == scope.type):
                by_memory[passage.id].append(passage)
        theirs = (_rate(each, shelves[each[0].shelf], query, wanted, args.mode) for each in by_memory.values())
        return _merged(own, sorted(filter(None, theirs), key=lambda rated: (-rated.fit, rated.hit.id)))[: args.limit]

    return merge


def _is_about(shelf: Shelf, named: str | None, scope: Scope, policy: Sharing) -> bool:
    if not scope.project:
        return True
    called = named in (shelf.project, os.path.basename(shelf.project))
    return (
        called
        or shelf.project == policy.usual_name(scope.project)
        or scope.project in policy.homes_called(shelf.project)
    )


def _kinds(scope: Scope) -> list[str] | None:
    every = set(typing.get_args(Kind))
    kinds = every & {scope.kind} if scope.kind else set(every)
    if scope.namespaces:
        kinds &= {"note" if name in _NOTE_NAMESPACES else name.removesuffix("s") for name in scope.namespaces}
    if scope.source not in (None, "brain"):
        kinds.clear()
    return None if kinds == every else sorted(kinds)


def _coverage(text: str, wanted: Sequence[str]) -> float:
    return len(found_in(text, wanted)) / max(len(wanted), 1)


def _fit(cosine: float | None, coverage: float, query: Query) -> float:
    """One yardstick for local hits and the server's."""
    if cosine is None or not query.embedding:
        return (COSINE_PER_COVERAGE + _COVERAGE_WEIGHT) * coverage
    return query.embedding.profile.relevance(cosine) + _COVERAGE_WEIGHT * coverage


def _rate_local(brain: Brain, hit: ops.Hit, query: Query, wanted: Sequence[str]) -> _Rated:
    index, cosine = brain.parts.index, None
    with index.read() as snapshot:
        if not (entry := snapshot.catalog.by_id.get(hit.id)):
            return _Rated(hit, b"", 0)
        text, spans, texts = snapshot.text(entry), snapshot.spans(entry), snapshot.catalog.chunks_of(entry.slot)[TEXT]
        if (embedding := query.embedding_for(snapshot)) and len(held := texts[snapshot.has_vectors(texts)]):
            cosine = float(snapshot.cosines(embedding.vector, held).max())
    sameness = entry.exact_wording or entry.fingerprint
    if entry.source != "brain" and masked(text) != text:
        memory = outgoing(entry, index, Memories(brain.parts.memory))
        sameness = memory.sameness if memory else sameness
    passages = (text[span.start : span.end] for span in spans)
    coverage = max(_coverage(f"{hit.title} {hit.description} {passage}", wanted) for passage in passages)
    return _Rated(hit, sameness, _fit(cosine, coverage, query))


def _rate(passages: list[Passage], shelf: Shelf, query: Query, wanted: Sequence[str], mode: Mode) -> _Rated | None:
    facts = facts_in(max(each.frontmatter for each in passages))
    said = " ".join(fact.text for fact in facts)

    def covered(passage: Passage) -> float:
        return _coverage(f"{passage.title} {passage.description} {passage.text or said}", wanted)

    cosine = max((each.cosine for each in passages if each.cosine is not None), default=None)
    coverage = max(map(covered, passages))
    if cosine is not None and _fit(cosine, 0, query) < MIN_MEANING and (mode == "semantic" or not coverage):
        return None
    best = max(passages, key=lambda each: (bool(each.text), _fit(each.cosine, covered(each), query)))
    shown = facts_snippet(facts, best.text, best.description, wanted) or snippet(best.text or best.description, wanted)
    fit = _fit(cosine, coverage, query)
    hit = ops.Hit(
        **_summary(best.id, best, shelf),
        line=None,
        snippet=shown.text,
        highlights=shown.highlights,
        score=round(fit, 5),
    )
    return _Rated(hit, best.sameness, fit)


def _merged(own: list[_Rated], theirs: list[_Rated]) -> list[ops.Hit]:
    """Each list keeps its order, local hits keep their scores, and a memory that several hold is shown once."""
    first = {rated.sameness: rated.hit for rated in reversed(own)}
    by_id = {id: rated.hit for rated in own for id in (*rated.hit.duplicates, rated.hit.id)}
    news = []
    for rated in theirs:
        shown = by_id.get(rated.hit.id) or first.setdefault(rated.sameness, rated.hit)
        holder = f"{rated.hit.author}@{rated.hit.machine}"
        if shown is rated.hit:
            news.append(rated)
        elif shown.id != rated.hit.id and holder not in shown.also_held_by:
            shown.also_held_by.append(holder)
    hits: list[ops.Hit] = []
    while own or news:
        if own and (not news or max(rated.fit for rated in own) >= news[0].fit):
            hits.append(own.pop(0).hit)
        else:
            hit = news.pop(0).hit
            score = max(hit.score, own[0].hit.score) if own else hit.score
            hits.append(msgspec.structs.replace(hit, score=min(score, hits[-1].score) if hits else score))
    return hits

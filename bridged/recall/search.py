"""One search, from the query's text to its hits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bridged.operations import Hit, Mode, Signal, timestamp
from bridged.recall import ranking
from bridged.recall.learning import learned
from bridged.recall.scope import Scope
from bridged.recall.signals import Query, gather
from bridged.store.catalog import Entry
from bridged.store.embedder import Embedder
from bridged.store.index import Index
from bridged.store.standings import Standings
from bridged.text.snippets import needles, snippet
from bridged.text.terms import query_terms

MAX_QUERY_CHARACTERS = 16_000  # of a longer one, the start and the end are used
_MAX_QUERY_WINDOWS = 2


def read_query(text: str, embedder: Embedder | None, mode: Mode) -> Query:
    if len(text) > MAX_QUERY_CHARACTERS:
        text = f"{text[: MAX_QUERY_CHARACTERS // 2]} {text[-MAX_QUERY_CHARACTERS // 2 :]}"
    embedding = embedder.embed(text, _MAX_QUERY_WINDOWS) if embedder and mode != "keyword" and text.strip() else None
    return Query(query_terms(text), embedding)


def comparable(query: Query, embedder: Embedder | None, index: Index) -> Query:
    """Without its vector, if the model has changed since it was embedded. The caller holds the index's lock."""
    return query if embedder and embedder.key == index.model else Query(query.terms, None)


def search(
    index: Index,
    embedder: Embedder | None,
    standings: Standings,
    text: str,
    scope: Scope,
    mode: Mode,
    limit: int,
    *,
    explain: bool,
) -> list[Hit]:
    query = read_query(text, embedder, mode)
    wanted = needles(query.terms)
    with index.lock:
        catalog = index.catalog
        query = comparable(Query(() if mode == "semantic" else query.terms, query.embedding), embedder, index)
        found = gather(index, query, scope.mask(catalog), scope.caller.project, limit)
        if not len(found.slots):
            return []
        found.signals["learned"] = learned(catalog, found.slots, standings)
        parts = ranking.contributions(found.signals, mode)
        scores = np.array(list(parts.values()), np.float64).sum(axis=0).round(5)
        order = np.lexsort((-catalog.modified[found.slots], -scores))
        order = order[ranking.is_hit(found.signals)[order]][:limit]
        entries = [catalog.by_slot[slot] for slot in found.slots[order].tolist()]
        contents = index.reader.contents([entry.slot for entry in entries])
        passages = catalog.chunks[:, [found.best_row(at) for at in order.tolist()]].T.tolist()
    return [
        _hit(
            entry,
            contents[entry.slot],
            passage,
            wanted,
            float(scores[at]),
            {
                name: Signal(round(float(found.signals[name][at]), 4), round(float(part[at]), 5))
                for name, part in parts.items()
            }
            if explain
            else None,
        )
        for at, entry, passage in zip(order.tolist(), entries, passages, strict=True)
    ]


def summary_fields(entry: Entry) -> dict[str, Any]:
    return {
        "id": entry.id,
        "kind": entry.kind,
        "source": entry.source,
        "project": entry.project,
        "path": entry.path,
        "title": entry.title,
        "description": entry.description,
        "type": entry.type,
        "modified": timestamp(entry.modified),
    }


def _hit(
    entry: Entry, content: str, chunk: list[int], wanted: Sequence[str], score: float, why: dict[str, Signal] | None
) -> Hit:
    _, _, start, end, line, _ = chunk
    passage = content[start:end]
    if start == 0 and (entry.description or not passage):  # the head, which is not shown as YAML
        line += passage.count("\n", 0, max(passage.find("description"), 0))
        passage = entry.description or content[: 1 << 10]
    shown = snippet(passage, wanted)
    return Hit(
        **summary_fields(entry),
        line=line + shown.lines_down if entry.path else None,
        snippet=shown.text,
        highlights=shown.highlights,
        score=score,
        explain=why,
    )

"""A memory's neighbours: by link, by a skill's evidence, by a rare identifier that both name, and by meaning.

Nothing is built ahead. Links and identifiers are terms in the keyword index, so the graph is as current as it is.
The caller holds the index's lock.
"""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bridged.store.catalog import SLOT, TEXT, Entry, Mask
from bridged.store.index import Index
from bridged.text.links import graph_term, identifiers_in, links_in, spellings

Relation = Literal["links to", "linked from", "made from", "evidence for", "shares", "similar"]

_MAX_LINKS = 200
_MAX_SHARERS = 4  # an identifier that more memories name says little about any two
_SIMILAR_COSINE = 0.7
_MAX_SIMILAR = 3
_STRENGTH = {"shares": 0.6, "similar": 0.5}  # of a link's


@dataclass(frozen=True)
class Edge:
    entry: Entry
    relation: Relation
    detail: str = ""

    @property
    def why(self) -> str:
        return f"{self.relation} {self.detail}".strip()


def named(index: Index, source: Entry, name: str) -> Entry | None:
    """The memory that a link means: within the same project, and in the same folder if there are several."""
    for spelling in spellings(name):
        slots = index.postings.get(graph_term("is", source.home, spelling)).slots.tolist()
        if found := [index.catalog.by_slot[slot] for slot in slots if slot != source.slot]:
            folder = os.path.dirname(os.path.normpath(os.path.join(os.path.dirname(source.path or ""), name)))
            return max(found, key=lambda entry: (os.path.dirname(entry.path or "") == folder, entry.id))
    return None


def neighbours(index: Index, entry: Entry, scope: Mask) -> list[Edge]:
    """Each once, by its strongest relation."""
    edges: dict[int, Edge] = {}
    for edge in _edges(index, entry, scope):
        if scope[edge.entry.slot] and edge.entry.slot != entry.slot:
            edges.setdefault(edge.entry.slot, edge)
    return list(edges.values())


def strength(index: Index, edge: Edge, among: int) -> float:
    """Hubs are damped: a memory that many link to, or that has many neighbours, says less about each."""
    return _STRENGTH.get(edge.relation, 1.0) / (
        1 + 0.1 * math.log(max(among, 1)) + 0.1 * math.log1p(len(_by_name(index, "to", edge.entry)))
    )


def _by_name(index: Index, role: str, entry: Entry) -> set[int]:
    """The memories that link to (`to`) or also answer to (`is`) the loosest spelling of one of its names."""
    names = (entry.path or entry.id, entry.title)
    terms = [graph_term(role, entry.home, spelling) for name in names for spelling in spellings(name)[-1:]]
    return {slot for posting in index.postings.many(terms) for slot in posting.slots.tolist()}


def _linked(index: Index, entry: Entry, text: str) -> Iterator[Entry]:
    targets = list(dict.fromkeys(link.target for link in links_in(text)))[:_MAX_LINKS]
    return filter(None, (named(index, entry, target) for target in targets))


def _backlinks(index: Index, entry: Entry) -> Iterator[Edge]:
    has_namesakes = bool(_by_name(index, "is", entry) - {entry.slot})
    linkers = (index.catalog.by_slot[slot] for slot in _by_name(index, "to", entry))
    for linker in sorted(linkers, key=lambda linker: linker.id)[:_MAX_LINKS]:
        if entry.id in linker.evidence:
            yield Edge(linker, "evidence for")
        elif not has_namesakes or entry in _linked(index, linker, index.reader.contents([linker.slot])[linker.slot]):
            yield Edge(linker, "linked from")


def _edges(index: Index, entry: Entry, scope: Mask) -> Iterator[Edge]:
    catalog = index.catalog
    text = index.reader.contents([entry.slot])[entry.slot]
    for id in entry.evidence:
        if id in catalog.by_id:
            yield Edge(catalog.by_id[id], "made from")
    yield from (Edge(found, "links to") for found in _linked(index, entry, text))
    yield from _backlinks(index, entry)
    identifiers = identifiers_in(text)
    postings = index.postings.many([graph_term("id", entry.home, identifier) for identifier in identifiers])
    for identifier, posting in sorted(zip(identifiers, postings, strict=True), key=lambda pair: pair[1].holders):
        if posting.holders <= _MAX_SHARERS:
            yield from (Edge(catalog.by_slot[slot], "shares", f"`{identifier}`") for slot in posting.slots.tolist())
    yield from _similar(index, entry, scope)


def _similar(index: Index, entry: Entry, scope: Mask) -> Iterator[Edge]:
    catalog = index.catalog
    if (own := index.body_vectors(np.array([entry.slot]))) is None or not own.any():
        return
    texts, _ = index.vectors.nearest(own[0], int(catalog.chunk_count[entry.slot]) + 24, None)
    slots = np.unique(catalog.chunks[SLOT][np.isin(catalog.chunks[TEXT], texts)])
    slots = slots[scope[slots] & (slots != entry.slot) & ~catalog.is_index[slots]]
    if len(slots) and (theirs := index.body_vectors(slots)) is not None:
        cosines = theirs @ own[0]
        for at in np.argsort(-cosines)[:_MAX_SIMILAR]:
            if cosines[at] >= _SIMILAR_COSINE:
                yield Edge(catalog.by_slot[int(slots[at])], "similar", f"({cosines[at]:.2f})")

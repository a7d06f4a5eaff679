"""A memory's neighbours: by link, by a skill's evidence, by a rare identifier that both name, and by meaning.

Nothing is built ahead. Links and identifiers are terms in the keyword index, so the graph is as current as it is.
"""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from bridged.embedding.arrays import Mask
from bridged.embedding.profile import SIMILAR
from bridged.index.catalog import Entry
from bridged.index.snapshot import Snapshot
from bridged.markdown.links import graph_term, identifiers_in, links_in, may_lead, spellings
from bridged.search.operations import Relation

_MAX_LINKS = 200
_MAX_SHARERS = 4  # an identifier that more memories name says little about any two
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


@dataclass(frozen=True)
class Route:
    origin: Entry
    edge: Edge
    strength: float


def named(snapshot: Snapshot, source: Entry, name: str) -> Entry | None:
    """The memory that a link means: within the same project, and in the same folder if there are several."""
    for spelling in spellings(name):
        slots = snapshot.postings([graph_term("is", source.home, spelling)])[0].slots.tolist()
        others = (snapshot.catalog.by_slot[slot] for slot in slots if slot != source.slot)
        if found := [other for other in others if may_lead(name, source.path, other.path)]:
            folder = os.path.dirname(os.path.normpath(os.path.join(os.path.dirname(source.path or ""), name)))
            return max(found, key=lambda entry: (os.path.dirname(entry.path or "") == folder, entry.id))
    return None


def neighbours(snapshot: Snapshot, entry: Entry, scope: Mask) -> list[Edge]:
    return each_once(_edges(snapshot, entry, scope), entry, scope)


def each_once(edges: Iterable[Edge], origin: Entry, scope: Mask) -> list[Edge]:
    """By its first relation, which is the strongest."""
    first: dict[int, Edge] = {}
    for edge in edges:
        if scope[edge.entry.slot] and edge.entry.slot != origin.slot:
            first.setdefault(edge.entry.slot, edge)
    return list(first.values())


def strength(snapshot: Snapshot, edge: Edge, among: int) -> float:
    """Hubs are damped: a memory that many link to, or that has many neighbours, says less about each."""
    return _STRENGTH.get(edge.relation, 1.0) / (
        1 + 0.1 * math.log(max(among, 1)) + 0.1 * math.log1p(len(_by_name(snapshot, "to", edge.entry)))
    )


def _by_name(snapshot: Snapshot, role: str, entry: Entry) -> set[int]:
    """The memories that link to (`to`) or also answer to (`is`) the loosest spelling of one of its names."""
    names = (entry.path or entry.id, entry.title)
    terms = [graph_term(role, entry.home, spelling) for name in names for spelling in spellings(name)[-1:]]
    return {slot for posting in snapshot.postings(terms) for slot in posting.slots.tolist()}


def _linked(snapshot: Snapshot, entry: Entry, text: str) -> Iterator[Entry]:
    targets = list(dict.fromkeys(link.target for link in links_in(text)))[:_MAX_LINKS]
    return filter(None, (named(snapshot, entry, target) for target in targets))


def _backlinks(snapshot: Snapshot, entry: Entry) -> Iterator[Edge]:
    names = {spelling for name in (entry.path or entry.id, entry.title) for spelling in spellings(name)}
    linkers = (snapshot.catalog.by_slot[slot] for slot in _by_name(snapshot, "to", entry))
    for linker in sorted(linkers, key=lambda linker: linker.id)[:_MAX_LINKS]:
        if entry.id in linker.evidence:
            yield Edge(linker, "evidence for")
            continue
        targets = {link.target for link in links_in(snapshot.text(linker))}
        if any(named(snapshot, linker, each) == entry for each in targets if not names.isdisjoint(spellings(each))):
            yield Edge(linker, "linked from")


def _edges(snapshot: Snapshot, entry: Entry, scope: Mask) -> Iterator[Edge]:
    catalog = snapshot.catalog
    text = snapshot.text(entry)
    for id in entry.evidence:
        if id in catalog.by_id:
            yield Edge(catalog.by_id[id], "made from")
    yield from (Edge(found, "links to") for found in _linked(snapshot, entry, text))
    yield from _backlinks(snapshot, entry)
    identifiers = identifiers_in(text)
    postings = snapshot.postings([graph_term("id", entry.home, identifier) for identifier in identifiers])
    for identifier, posting in sorted(zip(identifiers, postings, strict=True), key=lambda pair: pair[1].holders):
        if posting.holders <= _MAX_SHARERS:
            yield from (Edge(catalog.by_slot[slot], "shares", f"`{identifier}`") for slot in posting.slots.tolist())
    yield from _similar(snapshot, entry, scope)


def _similar(snapshot: Snapshot, entry: Entry, scope: Mask) -> Iterator[Edge]:
    catalog = snapshot.catalog
    if (own := snapshot.body_vectors([entry.slot])) is None or not own.any():
        return
    slots, _ = snapshot.nearest(own[0], int(catalog.chunk_count[entry.slot]) + 24)
    others = slots[scope[slots] & (slots != entry.slot) & ~catalog.is_index[slots]].tolist()
    if (cosines := snapshot.likeness(entry.slot, others)) is not None:
        for at in np.argsort(-cosines)[:_MAX_SIMILAR]:
            if cosines[at] >= SIMILAR:
                yield Edge(catalog.by_slot[others[at]], "similar", f"({cosines[at]:.2f})")

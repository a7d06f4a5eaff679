"""A memory's neighbourhood, two hops out, with a place for each memory between -1 and 1."""

import contextlib
import itertools
import math
from collections.abc import Callable, Container

from bridged.wire.errors import NotFound
from bridged.wire.protocol import Message

# As many as can be labelled legibly.
_MAX_NEAR = 8
_MAX_NODES = 17
_MAX_RELATED = 200


def laid_out(ask: Callable[..., Message], id: object) -> Message:
    centre = ask("related", id=id, limit=_MAX_RELATED)
    nodes = {centre["id"]: {"id": centre["id"], "title": centre["title"], "hops": 0, "x": 0.0, "y": 0.0}}
    edges: dict[frozenset[str], Message] = {}
    branches: dict[str, list[str]] = {}  # each memory of the first hop, then those that it brought in

    def join(origin: str, memory: Message) -> None:
        if is_new := (other := memory["id"]) not in nodes:
            nodes[other] = {name: memory[name] for name in ("id", "title", "description")}
            nodes[other]["hops"] = nodes[origin]["hops"] + 1
            branches.setdefault(origin if origin in branches else other, []).append(other)
        edge = {
            "from": origin,
            "to": other,
            "relation": memory["relation"],
            "why": memory["why"],
            "shortcut": not is_new,
        }
        edges.setdefault(frozenset([origin, other]), edge)

    onward: list[list[tuple[str, Message]]] = []
    for memory in centre["related"][:_MAX_NEAR]:
        join(centre["id"], memory)
        with contextlib.suppress(NotFound):  # removed meanwhile
            beyond = ask("related", id=memory["id"], limit=_MAX_RELATED)["related"]
            onward.append([(memory["id"], other) for other in beyond])

    direct = {memory["id"] for memory in centre["related"]}
    known = {centre["id"], *direct}
    # In turns, so that one hub does not fill the map.
    for origin, memory in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*onward))):
        known.add(other := memory["id"])
        if other in nodes or (other not in direct and len(nodes) < _MAX_NODES):
            join(origin, memory)

    _place(nodes, list(branches.values()), edges)
    return {"nodes": list(nodes.values()), "edges": list(edges.values()), "left_out": len(known) - len(nodes)}


def _place(nodes: dict[str, Message], branches: list[list[str]], edges: Container[frozenset[str]]) -> None:
    """Evenly on a ring for each hop, which leaves room for labels. Branches with many ties are neighbours."""
    step = math.tau / max(sum(max(len(branch) - 1, 1) for branch in branches), 1)
    inner = 0.52 if len(nodes) > len(branches) + 1 else 0.8
    angle, last = math.tau / 10, list[str]()
    while branches:
        ties = [sum(frozenset(pair) in edges for pair in itertools.product(last, each)) for each in branches]
        first, *leaves = last = branches.pop(ties.index(max(ties)))
        width = step * max(len(leaves), 1)
        nodes[first] |= {"x": inner * math.cos(angle + width / 2), "y": inner * math.sin(angle + width / 2)}
        for at, leaf in enumerate(leaves):
            nodes[leaf] |= {"x": math.cos(angle + step * (at + 0.5)), "y": math.sin(angle + step * (at + 0.5))}
        angle += width

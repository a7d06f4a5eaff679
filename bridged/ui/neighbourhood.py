"""A memory's neighbourhood, two hops out, with a place for each memory between -1 and 1."""

import contextlib
import itertools
import math
from collections.abc import Callable

import networkx as nx

from bridged.errors import NotFound
from bridged.protocol import Message

# As many as can be labelled legibly.
_MAX_NEAR = 8
_MAX_NODES = 17
_MAX_RELATED = 200
_SEED = 1  # the same memory gets the same map


def laid_out(ask: Callable[..., Message], id: object) -> Message:
    centre = ask("related", id=id, limit=_MAX_RELATED)
    graph: nx.Graph[str] = nx.Graph()
    graph.add_node(centre["id"], title=centre["title"], hops=0)
    near = centre["related"][:_MAX_NEAR]
    onward: list[list[tuple[str, Message]]] = []
    for memory in near:
        graph.add_node(memory["id"], title=memory["title"], description=memory["description"], hops=1)
        graph.add_edge(centre["id"], memory["id"], why=memory["why"], shortcut=False)
        with contextlib.suppress(NotFound):  # removed meanwhile
            beyond = ask("related", id=memory["id"], limit=_MAX_RELATED)["related"]
            onward.append([(memory["id"], other) for other in beyond])

    direct = {memory["id"] for memory in centre["related"]}
    known = {centre["id"], *direct}
    # In turns, so that one hub does not fill the map.
    for origin, memory in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*onward))):
        known.add(other := memory["id"])
        is_new = other not in graph and other not in direct and len(graph) < _MAX_NODES
        if is_new:
            graph.add_node(other, title=memory["title"], description=memory["description"], hops=2)
        if other in graph and not graph.has_edge(origin, other):
            graph.add_edge(origin, other, why=memory["why"], shortcut=not is_new)

    places = _places(graph, centre["id"])
    return {
        "nodes": [{"id": id, **node, "x": places[id][0], "y": places[id][1]} for id, node in graph.nodes(data=True)],
        "edges": [{"from": one, "to": other, **edge} for one, other, edge in graph.edges(data=True)],
        "left_out": len(known) - len(graph),
    }


def _places(graph: "nx.Graph[str]", centre: str) -> dict[str, tuple[float, float]]:
    """Springs settle the order around the centre; even spacing on a ring for each hop leaves room for labels."""
    routes = [(one, other) for one, other, edge in graph.edges(data=True) if not edge["shortcut"]]
    tree = nx.bfs_tree(graph.edge_subgraph(routes) if routes else graph, centre)
    settled = nx.spring_layout(graph, pos={centre: (0.5, 0.5)}, fixed=[centre], seed=_SEED, iterations=100)
    branches = sorted(tree[centre], key=lambda id: math.atan2(settled[id][1] - 0.5, settled[id][0] - 0.5))
    step = math.tau / max(sum(max(len(tree[id]), 1) for id in branches), 1)
    inner = 0.52 if len(graph) > len(branches) + 1 else 0.8
    places, angle = {centre: (0.0, 0.0)}, math.tau / 10
    for branch in branches:
        width = step * max(len(tree[branch]), 1)
        places[branch] = (inner * math.cos(angle + width / 2), inner * math.sin(angle + width / 2))
        for number, leaf in enumerate(tree[branch]):
            places[leaf] = (math.cos(angle + step * (number + 0.5)), math.sin(angle + step * (number + 0.5)))
        angle += width
    return places

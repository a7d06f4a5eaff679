"""Which kind of vector index a collection gets: at start, and as it grows and shrinks."""

from collections.abc import Callable

import numpy as np

from bridged.index.catalog import Catalog
from bridged.index.tables import Reader
from bridged.index.vectors import Exact, Graph, Vectors, checksum

HNSW_FROM = 45_000  # vectors; the exact scan's time grows with them, and the graph's hardly: docs/measurements.md
_HNSW_DOWN_TO = 0.75  # of that, so that a collection near the line does not go back and forth
_MAX_TOMBSTONES = 0.5  # of a graph's live vectors
_MAX_CATCH_UP = 1_000  # vectors added to a graph at start; more than that is built in the background


def kind_for(count: int, preference: str, current: str = "exact") -> str:
    if preference != "auto":
        return preference
    return "hnsw" if count >= HNSW_FROM * (_HNSW_DOWN_TO if current == "hnsw" else 1) else "exact"


def empty(kind: str, dimension: int, expected: int = 0) -> Vectors:
    return Graph(dimension, expected) if kind == "hnsw" else Exact(dimension, expected)


def needs_rebuild(vectors: Vectors, preference: str) -> bool:
    worn = isinstance(vectors, Graph) and vectors.tombstones > _MAX_TOMBSTONES * len(vectors) + _MAX_CATCH_UP
    return worn or kind_for(len(vectors), preference, vectors.name) != vectors.name


def load(reader: Reader, catalog: Catalog, preference: str, path: str, on_damage: Callable[[str], None]) -> Vectors:
    """The graph saved at `path` if it is wanted, sound and nearly current. Otherwise the exact scan serves for now."""
    dimension, used = int(reader.fact("dimension") or 1), catalog.used_texts()
    vectors: Vectors = Exact(dimension, len(used))
    if kind_for(len(used), preference, "hnsw") == "hnsw":
        graph = _saved_graph(path, reader, dimension, len(used), on_damage)
        if reader.count_embedded(used[~graph.holds(used)].tolist()) <= _MAX_CATCH_UP:
            vectors = graph
    vectors.mirror(np.union1d(used, vectors.ids()), catalog, reader)
    return vectors


def _saved_graph(path: str, reader: Reader, dimension: int, expected: int, on_damage: Callable[[str], None]) -> Graph:
    """An empty one, if none was saved or it is damaged."""
    if recorded := reader.fact("graph"):
        try:
            if checksum(path) == recorded:
                return Graph(dimension, expected, path)
            reason = "its checksum is wrong"
        except (OSError, RuntimeError) as error:
            reason = str(error)
        on_damage(f"the HNSW file was damaged: {reason}")
    return Graph(dimension, expected)

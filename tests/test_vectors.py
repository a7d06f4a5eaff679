"""The two vector indexes, on more vectors than it would be quick to embed."""

from unittest import mock

import numpy as np
import pytest

from bridged.paths import Paths
from bridged.store import vector_choice
from bridged.store import vectors as vectors_module
from bridged.store.index import Index
from bridged.store.prepared import prepare
from bridged.text.document import Content, Document

DIMENSION = 16


def unit(rng, count):
    matrix = rng.normal(size=(count, DIMENSION)).astype(np.float32)
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def fill(index, rng, numbers):
    index.apply([prepare(Document(f"n{n}", "note", "claude-code", "p", Content(f"text {n}"), 0)) for n in numbers])
    texts = index.catalog.used_texts()
    texts = texts[~index.vectors.holds(texts)]
    index.put_vectors("model", texts, unit(rng, len(texts)))


def assert_finds_the_true_neighbours(index, rng):
    ids = index.catalog.used_texts()
    assert index.vectors.ids().tolist() == ids.tolist()
    stored = index.reader.vectors(ids.tolist(), DIMENSION)[1]
    assert np.array_equal(index.vectors.get(ids), stored)
    for step in (1, 3, 40):
        for query in unit(rng, 5):
            truth = ids[::step][np.argsort(stored[::step] @ query)[-10:]]
            found, _ = index.vectors.nearest(query, 30, None if step == 1 else ids[::step])
            assert set(truth) <= set(found) <= set(ids[::step])
            assert len(found) == 30  # a filter must not thin out the candidates


@pytest.fixture
def paths(tmp_path):
    with mock.patch.object(vector_choice, "HNSW_FROM", 1500), mock.patch.object(vectors_module, "_EXACT_SCOPE", 100):
        yield Paths(tmp_path)


def test_the_graph_takes_over_at_its_size_and_follows_changes_across_a_crash(paths):
    rng = np.random.default_rng(1)
    index = Index(paths, "auto")
    index.use_model("model", DIMENSION)
    fill(index, rng, range(1400))
    assert not index.needs_rebuild
    assert_finds_the_true_neighbours(index, rng)

    fill(index, rng, range(1400, 1600))
    assert index.needs_rebuild
    index.rebuild_vectors(lambda: True)
    assert index.vectors.name == "hnsw"
    fill(index, rng, range(1600, 4000))  # past the graph's first capacity
    index.apply(remove=[f"n{n}" for n in range(0, 4000, 7)])
    index.save_graph()
    index.apply(remove=[f"n{n}" for n in range(0, 4000, 3)])
    fill(index, rng, [0, 7, 21, *range(4000, 4200)])
    assert_finds_the_true_neighbours(index, rng)

    reopened = Index(paths, "auto")  # the first was never closed, so its saved graph is out of date
    assert reopened.vectors.name == "hnsw"
    assert_finds_the_true_neighbours(reopened, rng)


def test_two_models_vectors_are_never_held_together(paths):
    rng = np.random.default_rng(2)
    index = Index(paths, "auto")
    index.use_model("model", DIMENSION)
    fill(index, rng, range(10))
    index.use_model("another", DIMENSION)
    index.put_vectors("model", np.array([1]), unit(rng, 1))  # a worker that was still using the old one
    index.put_vectors("another", np.array([2]), unit(rng, 1))
    assert index.vectors.ids().tolist() == Index(paths, "auto").vectors.ids().tolist() == [2]

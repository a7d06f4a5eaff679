"""The two vector indexes, on more vectors than it would be quick to embed."""

from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from scratch import wait_until

from bridged.embedding.profile import DEFAULT, Profile
from bridged.host.paths import Paths
from bridged.index import vectors as vectors_module
from bridged.index.collection import Collection
from bridged.index.document import Content, Document
from bridged.index.prepared import prepare

DIMENSION = 16


def unit(rng, count):
    matrix = rng.normal(size=(count, DIMENSION)).astype(np.float32)
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def fill(index, rng, numbers):
    index.apply([prepare(Document(f"n{n}", "note", "claude-code", "p", Content(f"text {n}"), 0)) for n in numbers])
    with index.read() as snapshot:
        texts = snapshot.catalog.used_texts()
        texts = texts[~snapshot.has_vectors(texts)]
    index.put_vectors(snapshot.catalog, "model", texts, unit(rng, len(texts)))


def kind_of(index):
    with index.read() as snapshot:
        return snapshot.vector_index


def assert_finds_the_true_neighbours(index, rng):
    with index.read() as snapshot:
        slots, _, ids = snapshot.catalog.passages_of(snapshot.catalog.alive)
        slots, ids = slots[ids > 0], ids[ids > 0]
        assert (snapshot.embedded, snapshot.has_vectors(ids).all()) == (len(ids), True)
        stored = snapshot.vectors(ids)
        assert np.array_equal(stored[np.argsort(ids)], index._writer.vectors(ids.tolist(), DIMENSION)[1])
        assert np.allclose(snapshot.cosines(stored[0], ids), stored @ stored[0], rtol=0, atol=1e-4)  # as held in memory
        for step in (1, 3, 40):
            for query in unit(rng, 5):
                truth = slots[::step][np.argsort(stored[::step] @ query)[-10:]]
                found, _ = snapshot.nearest(query, 30, None if step == 1 else ids[::step])
                assert set(truth) <= set(found) <= set(slots[::step])
                assert len(found) == 30  # a filter must not thin out the candidates


@pytest.fixture
def paths(tmp_path):
    with mock.patch.object(vectors_module, "HNSW_FROM", 1500), mock.patch.object(vectors_module, "_EXACT_SCOPE", 100):
        yield Paths(tmp_path)


def test_the_graph_takes_over_at_its_size_and_follows_changes_across_a_crash(paths):
    rng = np.random.default_rng(1)
    index = Collection(paths.index, "auto")
    index.use_model("model", DIMENSION, Profile())
    fill(index, rng, range(1400))
    assert not index.needs_rebuild
    assert_finds_the_true_neighbours(index, rng)

    fill(index, rng, range(1400, 1600))
    assert index.needs_rebuild
    index.rebuild_vectors(lambda: True)
    assert kind_of(index) == "hnsw"
    fill(index, rng, range(1600, 4000))  # past the graph's first capacity
    index.apply(remove=[f"n{n}" for n in range(0, 4000, 7)])
    index.save_graph()
    index.apply(remove=[f"n{n}" for n in range(0, 4000, 3)])
    fill(index, rng, [0, 7, 21, *range(4000, 4200)])
    assert_finds_the_true_neighbours(index, rng)

    reopened = Collection(paths.index, "auto")  # the first was never closed, so its saved graph is out of date
    assert kind_of(reopened) == "hnsw"
    assert_finds_the_true_neighbours(reopened, rng)


def test_two_models_vectors_are_never_held_together(paths):
    rng = np.random.default_rng(2)
    index = Collection(paths.index, "auto")
    index.use_model("model", DIMENSION, Profile())
    fill(index, rng, range(10))
    index.use_model("another", DIMENSION, Profile())
    with index.read() as snapshot:
        catalog = snapshot.catalog
    index.put_vectors(catalog, "model", np.array([1]), unit(rng, 1))  # a worker that was still using the old one
    index.put_vectors(catalog, "another", np.array([2]), unit(rng, 1))
    for each in (index, Collection(paths.index, "auto")):
        with each.read() as snapshot:
            assert snapshot.has_vectors(np.arange(1, 11)).nonzero()[0].tolist() == [1]


def test_readers_share_one_whole_moment_while_a_writer_waits_and_another_collection_goes_on(tmp_path):
    one, other = (Collection(str(tmp_path / name), "exact") for name in ("one", "other"))

    def put(index, text):
        index.apply([prepare(Document("n1", "note", "claude-code", "p", Content(text), 0))])

    def seen(index):
        with index.read() as snapshot:
            return snapshot.text(snapshot.catalog.by_id["n1"]), snapshot.postings(["amber"])[0].holders

    put(one, "amber")
    with ThreadPoolExecutor(3) as pool:
        with one.read():
            assert pool.submit(seen, one).result(30) == ("amber", 1)
            writing = pool.submit(put, one, "birch")
            wait_until(lambda: one._access._wanted)
            pool.submit(put, other, "cobalt").result(30)
            assert (seen(one), seen(other), writing.done()) == (("amber", 1), ("cobalt", 0), False)
        writing.result(30)
    assert seen(one) == ("birch", 0)


def test_another_models_cosines_are_put_on_the_default_scale():
    crowded = Profile(unrelated=0.75, related=0.88)  # as E5's are
    assert [crowded.relevance(each) for each in (0.75, 0.88)] == pytest.approx([DEFAULT.unrelated, DEFAULT.related])
    assert [crowded.likeness(each) for each in (0.75, 1.0)] == pytest.approx([DEFAULT.unrelated, 1])

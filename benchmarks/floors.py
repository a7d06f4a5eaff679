"""The times that bridged can't beat, measured in the same run as what is compared with them."""

import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from labelled import half
from rig import Rig, timed

from bridged.daemon import allocator
from bridged.embedding import model_files
from bridged.embedding.model import Embedder
from bridged.host.config import Model
from bridged.store.sqlite import read_only


@cache
def embedder() -> Embedder:
    allocator.configure()  # as in the daemon, or page faults would pad the floor
    return Embedder(Model(), model_files.find(Model()))


def model_call(text: str) -> float:
    model = embedder()
    return timed(lambda: model.embed(text))


def process(command: Sequence[object], stdin: bytes = b"") -> float:
    return timed(lambda: subprocess.run(list(map(str, command)), input=stdin, capture_output=True, check=True))


def against_python(run: Callable[[int], float], count: int) -> str:
    """In turn with `python -c pass`, so that both meet the same machine."""
    pairs = [(run(number), process([sys.executable, "-c", "pass"])) for number in range(count)]
    ours, floor = map(statistics.median, zip(*pairs, strict=True))
    return f"{1000 * ours:.1f} ms, {ours / floor:.2f} x python's {1000 * floor:.1f} ms"


def questions() -> list[str]:
    return [query["query"] for name in ("report", "tune") for query in half(name) if query["relevant"]]


def search_against_model(bench: Rig, queries: Sequence[str]) -> tuple[float, float]:
    """The medians of a search and of a model call on its query, taken in turn."""
    pairs = [(timed(lambda query=query: bench.client.search(query)), model_call(query)) for query in queries]
    search, floor = map(statistics.median, zip(*pairs, strict=True))
    return search, floor


def blends(index_db: str | Path, count: int) -> np.ndarray:
    """Made-up vectors that cluster as real ones do: each is one of the index's, drawn towards another."""
    with read_only(index_db) as sql:
        real = np.array([np.frombuffer(blob, np.float32) for (blob,) in sql.execute("SELECT vector FROM vectors")])
    near, far = np.random.default_rng(0).integers(len(real), size=(2, count))
    made = real[near] + real[far] / 2
    return made / np.linalg.norm(made, axis=1, keepdims=True)

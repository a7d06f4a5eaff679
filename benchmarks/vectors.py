"""A search's vector work by the exact scan and by HNSW, in CPU time, at each of the processor's instruction sets."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import simsimd
from floors import blends, embedder, questions
from rig import report

from bridged.index.tables import Reader, open_writer
from bridged.index.vectors import Exact, Graph, Vectors

SIZES = (25_000, 50_000, 100_000, 200_000, 400_000)
AVX_512 = ("skylake", "ice", "genoa", "sapphire", "turin")  # SimSIMD's names


def milliseconds(index: Vectors, reader: Reader, queries: list[str]) -> float:
    times, rng = [], np.random.default_rng(0)
    for query in queries:
        probe = embedder().embed(query)  # which empties the processor's caches, as it does in a search
        notes = rng.integers(1, len(index) - 9, 50)
        started = time.thread_time()
        index.nearest(probe, 45, None, reader)
        index.cosines(probe, (notes[:, None] + np.arange(9)).ravel(), reader)
        times.append(time.thread_time() - started)
    return 1000 * statistics.median(times)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("cache", type=Path, help="the corpus's cached vectors, from which more are made up")
    options.add_argument("--graph-up-to", type=int, default=50_000, help="vectors; building it is the slow part")
    options.add_argument("--no-avx512", action="store_true", help="for the scan; hnswlib chooses when it is compiled")
    args = options.parse_args()
    for name in AVX_512 if args.no_avx512 else ():
        simsimd.disable_capability(name)
    matrix, queries = blends(args.cache / "index.db", SIZES[-1]), questions()[:60]
    exact, graph = Exact(matrix.shape[1], len(matrix)), Graph(matrix.shape[1])
    with tempfile.TemporaryDirectory() as folder:
        writer, _ = open_writer(f"{folder}/index.db", "")
        for size in SIZES:
            ids = np.arange(len(exact), size)
            for name, index in {"exact": exact, "HNSW": graph}.items():
                if index is exact or size <= args.graph_up_to:
                    for piece in np.array_split(ids, 50):
                        index.add(piece + 1, matrix[piece])
                        if index is graph:
                            writer.put_vectors((piece + 1).tolist(), matrix[piece])
                    report(f"{name}, {size:,} vectors", f"{milliseconds(index, writer, queries):.1f} ms")


if __name__ == "__main__":
    main()

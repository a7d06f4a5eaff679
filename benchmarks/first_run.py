"""A first start on the corpus: how soon it is searchable, a save, a restart, recall and memory."""

import contextlib
import sqlite3
import statistics
import time
from pathlib import Path

from floors import model_call
from rig import Rig, parser, read_queries, report, rig, timed, wait_until


def save_to_searchable(bench: Rig, number: int, mode: str) -> float:
    path = sorted(bench.projects.glob("*/memory"))[number] / f"saved-{mode}.md"
    text = f"The zeppelin{number} of the {mode} fleet leaves mooring {number} at noon."
    draft = path.with_suffix(".md.tmp")
    draft.write_text(text)

    def save_and_find() -> None:
        draft.rename(path)
        wait_until(lambda: str(path) in [hit["path"] for hit in bench.client.search(text, 1, mode=mode)["hits"]])

    seconds = timed(save_and_find)
    path.unlink()
    time.sleep(0.2)
    return seconds


def main() -> None:
    options = parser(__doc__)
    options.add_argument("queries", type=Path)
    args = options.parse_args()
    with rig(args.corpus) as bench:
        before = bench.fingerprint()
        started = time.perf_counter()
        while bench.client.status()["files"]["indexed"] < len(before):
            time.sleep(0.05)
        assert bench.client.search("test", mode="keyword")["hits"]
        report(
            f"first start, to keyword search over all {len(before):,} files", f"{time.perf_counter() - started:.1f} s"
        )
        vectors = bench.settle()["vectors"]["done"]
        report(f"first start, to all {vectors:,} vectors", f"{time.perf_counter() - started:.0f} s")

        cpu = bench.cpu_seconds()
        with contextlib.closing(sqlite3.connect(bench.paths.index_db)) as index:
            texts = [text for (text,) in index.execute("SELECT text FROM texts")]
        model = 10 * sum(map(model_call, texts[::10]))
        report(
            "its CPU time",
            f"{cpu:.0f} s, {cpu / model:.2f} x the model's own {model:.0f} s (timed on every tenth text)",
        )

        queries = [query for query in read_queries(args.queries) if query["relevant"]]
        right = [
            any(
                bench.relative(hit["path"]) in query["relevant"]
                for hit in bench.client.search(query["query"], 5)["hits"]
            )
            for query in queries
        ]
        report(f"hit@5 on {len(right)} queries", f"{statistics.mean(right):.3f}")
        for mode in ("keyword", "semantic"):
            median = statistics.median(save_to_searchable(bench, number, mode) for number in range(21))
            report(f"save to searchable by {mode} search, median", f"{median:.3f} s")
        report("resident memory, in use", f"{bench.resident_mb():.0f} MB")
        time.sleep(3)  # an idle daemon gives memory back
        report("resident memory, settled", f"{bench.resident_mb():.0f} MB")

        bench.stop()
        seconds = timed(lambda: wait_until(lambda: bench.client.search("flaky test")["mode"] == "hybrid"))
        report("restart, to the first hybrid answer", f"{seconds:.2f} s")
        report("embedded after the restart", str(bench.settle()["vectors"]["embedded_since_start"]))
        report("files changed", str(len(dict(before.items() ^ bench.fingerprint().items()))))


if __name__ == "__main__":
    main()

"""Homes of 130, 1,300 and 13,000 notes, cut from make_large.py's; and HNSW against the exact scan on the largest."""

import argparse
import shutil
import statistics
import time
from pathlib import Path

import numpy as np
from first_run import save_to_searchable
from floors import embedder, model_call, questions, search_against_model
from rig import Rig, report, rig, timed, wait_until

from bridged.host import service
from bridged.index.collection import Collection
from bridged.index.tables import Reader
from bridged.index.vectors import Exact, Graph, Vectors


def cpu_of_an_edit(bench: Rig) -> float:
    """With nobody polling for it, since searches cost more in a larger home."""
    path, costs = sorted(bench.projects.glob("*/memory"))[0] / "edited.md", []
    for number in range(9):
        before = bench.cpu_seconds()
        path.write_text(f"The zeppelin leaves mooring {number} at noon, unless the wind is over {time.time()} knots.")
        time.sleep(0.4)
        costs.append(bench.cpu_seconds() - before)
    path.unlink()
    return statistics.median(costs)


def measure(bench: Rig, queries: list[str]) -> tuple[int, float]:
    vectors = bench.settle()["vectors"]
    status = bench.client.status()
    print(
        f"{status['files']['found']:,} notes in {status['projects']} projects, {vectors['done']:,} vectors, {vectors['index']}"
    )
    report("  resident memory, settled after the import", f"{bench.resident_mb():.0f} MB")
    time.sleep(2)  # until the copied files' stamps can be trusted, as on any later day
    bench.settle()
    bench.stop()
    seconds = timed(lambda: wait_until(lambda: bench.client.search("flaky test")["mode"] == "hybrid"))
    report("  restart, to the first hybrid answer", f"{seconds:.2f} s")
    bench.settle()
    search, floor = search_against_model(bench, queries)
    report("  search, median", f"{1000 * search:.1f} ms, {search / floor:.2f} x the model's {1000 * floor:.1f} ms")
    time.sleep(3)  # an idle daemon gives back what the searches needed
    report("  resident memory, settled after the searches", f"{bench.resident_mb():.0f} MB")
    details = Path(f"/proc/{service.running_pid(bench.paths)}/fdinfo").iterdir()
    watches = sum(each.read_text().count("inotify wd:") for each in details)
    report("  threads and watches", f"{bench.figure('status', 'Threads')} and {watches}")
    save = statistics.median(save_to_searchable(bench, number, "keyword") for number in range(5))
    report("  one edit", f"searchable in {1000 * save:.0f} ms, for {1000 * cpu_of_an_edit(bench):.0f} ms of CPU")
    report("  a dedupe sweep with nothing new", f"{1000 * timed(lambda: bench.client.call('dedupe')):.0f} ms")
    bench.stop()
    return vectors["done"], search


def recall_at_10(
    graph: Vectors, exact: Vectors, reader: Reader, probes: list[np.ndarray], among: np.ndarray | None = None
) -> str:
    def ten(index: Vectors, probe: np.ndarray) -> set[int]:
        ids, cosines = index.nearest(probe, 45, among, reader)  # as many as a search asks for
        return set(ids[np.argsort(-cosines)[:10]].tolist())

    return f"{statistics.mean(len(ten(graph, probe) & ten(exact, probe)) / 10 for probe in probes):.3f}"


def inside(bench: Rig, queries: list[str], *, compare: bool) -> None:
    index = Collection(bench.paths.index, "auto")
    resident, reader = index._resident, index._writer  # the vector indexes are measured bare
    resident.look_alikes.uncompared.update(resident.catalog.by_slot)
    report("  a full sweep, comparing every memory afresh", f"{timed(lambda: index.compare_new(lambda: True)):.1f} s")
    if not compare:
        return
    probes = [embedder().embed(query) for query in queries]
    graph, exact = resident.vectors, Exact(resident.vectors.dimension)
    ids, matrix = reader.vectors(graph.ids().tolist(), graph.dimension)
    exact.add(ids, matrix)
    report("  HNSW's recall@10", recall_at_10(graph, exact, reader, probes))
    homes = [home for home, _ in resident.catalog.homes.counts.most_common()]
    for count in (1, 40):
        among = resident.catalog.texts_of(resident.catalog.homes.among(homes[:count]))
        report(
            f"  within the {count} largest projects ({len(among):,} vectors)",
            recall_at_10(graph, exact, reader, probes[:60], among),
        )
    # A third of the vectors go, and come back under new ids, as they would if their paragraphs were edited.
    for each in (graph, exact):
        each.remove(ids[::3])
        each.add(ids[::3] + ids.max(), matrix[::3])
    report("  after a third are replaced", recall_at_10(graph, exact, reader, probes))
    for size in (10_000, 20_000, 40_000, 80_000):
        pair = Exact(graph.dimension), Graph(graph.dimension)
        for each in pair:
            each.add(ids[:size], matrix[:size])

        def search(each: Vectors, probe: np.ndarray) -> float:
            model_call()  # which empties the processor's caches, as it does in a search
            candidates = ids[:: size // 450][:450]  # noqa: B023
            return timed(lambda: (each.nearest(probe, 45, None, reader), each.cosines(probe, candidates, reader)))

        times = [1000 * statistics.median(search(each, probe) for probe in probes) for each in pair]
        report(f"  a search's vector work at {size:,}: exact, HNSW", f"{times[0]:.1f} ms, {times[1]:.1f} ms")


def plot(points: list[tuple[int, float]], path: Path) -> None:
    top = 5 * (1 + int(1000 * max(seconds for _, seconds in points)) // 5)
    at = [(70 + 200 * (np.log10(size) - 2.8), 200 - 170 * 1000 * seconds / top) for size, seconds in points]
    shapes = [
        f'<polyline fill="none" stroke="#2f6fde" stroke-width="2" points="{" ".join(f"{x:.0f},{y:.0f}" for x, y in at)}"/>'
    ]
    for (x, y), (size, seconds) in zip(at, points, strict=True):
        shapes.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4" fill="#2f6fde"/>')
        shapes += [
            f'<text x="{x:.0f}" y="{y - 12:.0f}">{1000 * seconds:.1f} ms</text>',
            f'<text x="{x:.0f}" y="220">{size:,}</text>',
        ]
    path.write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 580 250" width="580" font-family="sans-serif" font-size="13" '
        'text-anchor="middle"><rect width="580" height="250" fill="#fff"/><path d="M40 20V200H560" fill="none" stroke="#888"/>'
        + "".join(shapes)
        + '<text x="28" y="204">0</text><text x="300" y="242">Median search, by passages indexed (log scale)</text></svg>\n'
    )


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("corpus", type=Path)
    options.add_argument("large", type=Path, help="what make_large.py made")
    options.add_argument("--cache", type=Path, required=True, help="the corpus's cached vectors")
    options.add_argument("--plot", type=Path, help="where to write an SVG")
    args = options.parse_args()
    queries, points = questions()[:200], []
    for source, cache, step in (
        (args.corpus, args.cache, 10),
        (args.corpus, args.cache, 1),
        (args.large, args.large / "cache", 1),
    ):
        with rig(source, cache, keep=False) as bench:
            notes = sorted(bench.projects.rglob("*.md"))
            for note in notes[len(notes) // step :]:
                note.unlink()
            for project in [project for project in bench.projects.iterdir() if not any(project.rglob("*.md"))]:
                shutil.rmtree(project)
            points.append(measure(bench, queries))
            inside(bench, queries, compare=source == args.large)
    if args.plot:
        plot(points, args.plot)


if __name__ == "__main__":
    main()

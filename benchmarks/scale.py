"""Homes of 130, 1,300 and 13,000 notes, cut from make_large.py's."""

import argparse
import shutil
import statistics
import time
from pathlib import Path

import numpy as np
from first_run import save_to_searchable
from floors import questions, search_against_model
from rig import Rig, report, rig, timed, wait_until

from bridged.host import service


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
    time.sleep(3)  # until the daemon has given memory back, and the copied files' stamps can be trusted
    report("  resident memory, settled after the import", f"{bench.resident_mb():.0f} MB")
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
    if args.plot:
        plot(points, args.plot)


if __name__ == "__main__":
    main()

"""How many pairs of notes that contradict each other `tidy` puts in one group, and for how much reading.

Each line of LABELS has a `project`, and the paths `a` and `b` from the corpus's `projects` folder. With --notes, it
also times one project of that many notes, made from the corpus's.
"""

import itertools
import shutil
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from rig import Rig, Row, parser, read_queries, report, rig, timed


def measure(daemon: Rig, project: str, pairs: list[Row]) -> Counter[str]:
    result = daemon.client.call("tidy", project=project)
    groups = [set(map(daemon.relative, group["paths"])) for group in result["groups"]]
    read = list(itertools.accumulate(map(len, groups)))
    first = [group for group, so_far in zip(groups, read, strict=True) if so_far <= result["notes"]]
    counts = Counter(pairs=len(pairs), notes=result["notes"], read=sum(map(len, groups)))
    for name, among in (("all", groups), ("first", first)):
        counts[name] = sum(any({pair["a"], pair["b"]} <= group for group in among) for pair in pairs)
    return counts


def show(name: str, counts: Counter[str]) -> None:
    shares = (
        f"{counts[which]} ({counts[which] / counts['pairs']:.2f}) in {which} groups" for which in ("all", "first")
    )
    reading = f"{counts['read'] / counts['notes']:.2f} times its {counts['notes']} notes"
    report(name, f"{counts['pairs']} pairs: {', '.join(shares)}; {reading}")


def time_large(daemon: Rig, notes: int) -> None:
    """The notes are copied as often as need be, so that no passage has to be embedded."""
    originals = sorted(path for path in daemon.projects.rglob("*.md") if path.name != "MEMORY.md")
    folder = daemon.projects / "-large" / "memory"
    folder.mkdir(parents=True)
    for number, path in zip(range(notes), itertools.cycle(originals)):
        shutil.copy(path, folder / f"{number}-{path.name}")
    daemon.settle()
    before = daemon.cpu_seconds()
    seconds = timed(partial(daemon.client.call, "tidy", project="-large"))
    report(f"One project of {notes:,} notes", f"{seconds:.1f} s, {daemon.cpu_seconds() - before:.1f} CPU s")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("labels", type=Path, nargs="+")
    arguments.add_argument("--notes", type=int)
    options = arguments.parse_args()
    with rig(options.corpus, options.cache, keep=not options.notes) as daemon:
        daemon.settle()
        for labels in options.labels:
            by_project, total = defaultdict(list), Counter[str]()
            for pair in read_queries(labels):
                by_project[pair["project"]].append(pair)
            for project, pairs in by_project.items():
                show(project, counts := measure(daemon, project, pairs))
                total += counts
            show("Together", total)
        if options.notes:
            time_large(daemon, options.notes)


if __name__ == "__main__":
    main()

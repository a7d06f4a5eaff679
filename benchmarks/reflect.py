"""Measures how early `reflect` gives the prompts that hold a lasting rule.

`transcripts` is a folder laid out like ~/.claude, and `labels` one that holds prompts.jsonl.
"""

import argparse
import json
import statistics
import time
from functools import cache
from pathlib import Path

from rig import Rig, Row, read_queries, report, rig


@cache
def lines_of(path: str) -> list[bytes]:
    return Path(path).read_bytes().split(b"\n")


def uuid_of(prompt: Row) -> str | None:
    return json.loads(lines_of(prompt["path"])[prompt["line"] - 1]).get("uuid")


def score(bench: Rig, labels: dict[str, str]) -> None:
    projects = {each["project"] for each in bench.client.list(kind="conversation", limit=1000)["memories"]}
    beaten, by_time, early, latest, shown, total, seconds = [], [], 0, 0, 0, 0, []
    for project in sorted(projects):
        started = time.perf_counter()
        first = len(bench.client.call("reflect", project_name=project)["prompts"])
        seconds.append(time.perf_counter() - started)
        prompts = bench.client.call("reflect", project_name=project, characters=1_000_000)["prompts"]
        newest = sorted(prompts, key=lambda prompt: prompt["time"], reverse=True)
        lasting = [prompt for prompt in prompts if labels.get(uuid_of(prompt) or "") == "lasting"]
        rest = [prompt for prompt in prompts if labels.get(uuid_of(prompt) or "") in ("passing", "other")]
        beaten += [good["score"] > other["score"] for good in lasting for other in rest]
        by_time += [good["time"] > other["time"] for good in lasting for other in rest]
        early += sum(prompt in prompts[:first] for prompt in lasting)
        latest += sum(prompt in newest[:first] for prompt in lasting)
        shown, total = shown + first, total + len(prompts)
        print(f"{len(prompts)} prompts, {first} in the budget; lasting at {[prompts.index(p) + 1 for p in lasting]}")
    wanted = sum(label == "lasting" for label in labels.values())
    report("prompts in each project's first list", f"{shown} of {total}")
    report("lasting ones among them", f"{early} of {wanted} (newest first: {latest})")
    report("a lasting one is ahead of another", f"{statistics.mean(beaten):.2f} ({statistics.mean(by_time):.2f})")
    report("the slowest call", f"{max(seconds):.1f} s")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("transcripts", type=Path)
    options.add_argument("labels", type=Path)
    options.add_argument("--cache", type=Path, help="a folder outside the repository that keeps vectors between runs")
    args = options.parse_args()
    with rig(args.transcripts, args.cache) as bench:
        bench.client.import_(all_projects=True, conversations=True)
        score(bench, {row["uuid"]: row["label"] for row in read_queries(args.labels / "prompts.jsonl")})


if __name__ == "__main__":
    main()

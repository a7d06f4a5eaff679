"""Searches real transcripts through the socket, and measures what a large number of them cost.

`transcripts` is a folder laid out like ~/.claude, and `labels` one that holds questions.jsonl and fixes.jsonl.
"""

import argparse
import statistics
from collections import defaultdict
from pathlib import Path

from rig import Rig, Row, read_queries, report, rig

from bridged.agents.claude_code.transcript import row_in


def score_search(bench: Rig, questions: list[Row], *, misses: bool) -> None:
    ranks, at_the_turn = [], []
    for question in questions:
        hits = bench.client.search(question["query"], kind="conversation", limit=5)["hits"]
        sessions = [hit["session"] for hit in hits]
        ranks.append(next((rank for rank, each in enumerate(sessions, 1) if each in question["sessions"]), 0))
        if ranks[-1] and "uuid" in question:
            shown = bench.client.call("show", id=hits[ranks[-1] - 1]["id"])
            rows = Path(shown["path"]).read_bytes().split(b"\n")
            at_the_turn.append(any(question["uuid"].encode() in rows[turn["line"] - 1] for turn in shown["turns"]))
        if misses and ranks[-1] != 1:
            print(ranks[-1], question["query"])
    report("the right conversation, first", f"{statistics.mean(rank == 1 for rank in ranks):.2f} of {len(ranks)}")
    report("  among five", f"{statistics.mean(rank > 0 for rank in ranks):.2f}")
    if at_the_turn:
        report("  of those, with the labelled row among the turns shown", f"{statistics.mean(at_the_turn):.2f}")


def questions_of_files(projects: Path) -> list[Row]:
    """One for each file that was edited, by the last two parts of its path."""
    editors = defaultdict(set)
    for transcript in sorted(projects.rglob("*.jsonl")):
        for row in filter(None, map(row_in, transcript.read_bytes().splitlines())):
            for step in (step for step in row.steps if step.kind == "edit"):
                editors["/".join(Path(step.text).parts[-2:])].add(row.session)
    return [{"query": f"which conversation touched {path}", "sessions": those} for path, those in editors.items()]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("transcripts", type=Path)
    options.add_argument("labels", type=Path)
    options.add_argument("--questions", type=Path, nargs="*", default=[], help="more files of questions")
    options.add_argument("--cache", type=Path, help="a folder outside the repository that keeps vectors between runs")
    options.add_argument("--misses", action="store_true")
    args = options.parse_args()
    with rig(args.transcripts, args.cache) as bench:
        bench.client.import_(all_projects=True, conversations=True)
        for file in (args.labels / "questions.jsonl", *args.questions):
            print(f"\n{file.name}")
            score_search(bench, read_queries(file), misses=args.misses)
        print("\nwhich conversation touched a file")
        score_search(bench, questions_of_files(bench.projects), misses=args.misses)


if __name__ == "__main__":
    main()

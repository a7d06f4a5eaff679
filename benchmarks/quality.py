"""Scores the running product through its socket and its real hook. docs/measurements.md defines each measure."""

import json
import random
import re
import shutil
import subprocess
import sys
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from labelled import elsewhere, for_the_hook, half, workdir
from rig import BIN, Rig, Row, parser, read_queries, report, rig

# A plain hybrid on the same chunks: best cosine plus BM25 with about equal spreads, and a floor on that as its gate.
UNTUNED = """
from bridged.daemon.main import main
import os; os.environ["OPENBLAS_NUM_THREADS"] = "1"
from bridged.embedding import profile
profile.RANKING.update(dict.fromkeys(profile.RANKING, 0))
profile.RANKING.update(meaning=0.5, keywords=0.14, index_file=-0.04, this_project=0.08)
profile.GATE_WITH_MEANING = {"bias": -100 * 6.9, "score": 100}
profile.GATE_KEYWORDS_ALONE = {"bias": -100 * 1.1, "keywords": 100}
main()
"""


def share(outcomes: list[bool]) -> str:
    """With Wilson's interval."""
    count, z = len(outcomes), 1.96
    if not count:
        return "no queries"
    p = sum(outcomes) / count
    middle, spread = p + z * z / (2 * count), z * (p * (1 - p) / count + z * z / (4 * count * count)) ** 0.5
    low, high = ((middle + sign * spread) / (1 + z * z / count) for sign in (-1, 1))
    return f"{p:.3f}  ({abs(low):.2f}-{high:.2f}, n={count})"


def relevant_in_five(bench: Rig, query: Row, **options: object) -> int:
    hits = bench.client.search(query["query"], 5, **options)["hits"]
    return sum(
        any(bench.relative(path) in query["relevant"] for path in (hit["path"], *hit["also_in"])) for hit in hits
    )


def score_search(bench: Rig, queries: list[Row]) -> None:
    answerable = [query for query in queries if query["relevant"]]
    by_kind: defaultdict[str, list[bool]] = defaultdict(list)
    for query in answerable:
        by_kind[query["kind"]].append(relevant_in_five(bench, query) > 0)
    report("hit@5, all projects", share([outcome for outcomes in by_kind.values() for outcome in outcomes]))
    for kind, outcomes in sorted(by_kind.items()):
        report(f"  {kind}", share(outcomes))
    own = [relevant_in_five(bench, query, cwd=workdir(query["project"])) > 0 for query in answerable]
    report("hit@5, from its project", share(own))
    for hops in (0, 2):
        both = [relevant_in_five(bench, query, hops=hops) > 1 for query in queries if query["kind"] == "multihop"]
        report(f"multi-hop, both notes in five, hops {hops}", share(both))
    report("hit@5, all projects, hops 2", share([relevant_in_five(bench, query, hops=2) > 0 for query in answerable]))


def handed_over(bench: Rig, prompts: list[tuple[Row, str]]) -> list[list[bool]]:
    """For each prompt and the project it is sent from, whether each file that the hook gave is relevant."""

    def ask(query: Row, project: str) -> list[bool]:
        event = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid.uuid4()), "cwd": workdir(project)}
        sent = json.dumps(event | {"prompt": query["query"]}).encode()
        output = subprocess.run([BIN / "bridge-hook"], input=sent, capture_output=True, check=True).stdout
        context = json.loads(output)["hookSpecificOutput"]["additionalContext"] if output else ""
        return [
            bench.relative(path) in query["relevant"] for path in re.findall(r"^File: (.*)$", context, re.MULTILINE)
        ]

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda prompt: ask(*prompt), prompts))


def report_hook(label: str, wanted: list[list[bool]], unwanted: list[list[bool]]) -> None:
    report(f"{label} recall", share([any(files) for files in wanted]))
    report(f"{label} precision", share([right for files in wanted for right in files]))
    report(f"{label} silence", share([not files for files in unwanted]))


def score_hook(bench: Rig, queries: list[Row], sources: Path, settings: str) -> None:
    wanted, needless = for_the_hook(queries), [query for query in queries if query["kind"] == "none"]
    own, quiet = ([(query, query["project"]) for query in those] for those in (wanted, needless))
    misplaced = list(zip(wanted, elsewhere(wanted, sources), strict=True))
    unwanted = handed_over(bench, quiet)
    report_hook("hook", handed_over(bench, own), unwanted)
    for style in sorted({query["style"] for query in needless if "style" in query}):
        report(
            f"  {style}",
            share([not files for files, query in zip(unwanted, needless, strict=True) if query.get("style") == style]),
        )
    report("hook silence on misplaced prompts", share([not files for files in handed_over(bench, misplaced)]))

    bench.configure(f'{settings}\nscope = "all"\n')
    bench.settle()
    types = {bench.relative(memory["path"]): memory["type"] for memory in bench.client.list(limit=100_000)["memories"]}
    lessons = [prompt for prompt in misplaced if any(types[path] != "feedback" for path in prompt[0]["relevant"])]
    report_hook('scope "all", note in another project:', handed_over(bench, lessons), handed_over(bench, quiet))
    bench.configure(settings)


def score_small_homes(bench: Rig, queries: list[Row]) -> None:
    """Each project alone, cut down to five notes: the answers to up to three of its queries, and others at random."""
    rng = random.Random(2)
    everything = bench.projects.rename(bench.folder / "everything")
    wanted, unwanted = [], []
    for project in sorted({query["project"] for query in for_the_hook(queries)}):
        notes = sorted(
            str(path.relative_to(everything))
            for path in (everything / project).rglob("*.md")
            if path.name != "MEMORY.md"
        )
        asked = [
            query for query in for_the_hook(queries) if query["project"] == project and query["relevant"][0] in notes
        ][:3]
        kept = {query["relevant"][0] for query in asked}
        others = [note for note in notes if note not in kept]
        shutil.rmtree(bench.projects, ignore_errors=True)
        for note in [*kept, *rng.sample(others, min(5 - len(kept), len(others)))]:
            (bench.projects / note).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(everything / note, bench.projects / note)
        bench.settle()
        needless = [query for query in queries if query["kind"] == "none" and query["project"] == project]
        wanted += handed_over(bench, [(query, project) for query in asked])
        unwanted += handed_over(bench, [(query, project) for query in needless])
    report_hook("homes of five notes:", wanted, unwanted)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("sources", type=Path, help="the corpus's SOURCES.tsv, which names each folder's repository")
    options.add_argument("--queries", default="report", help="report, tune, or a file of queries")
    options.add_argument("--parts", nargs="+", default=["search", "hook", "small"], choices=["search", "hook", "small"])
    options.add_argument("--model", default="", help="lines for [model] in config.toml")
    options.add_argument("--recall", default="", help="lines for [recall]")
    options.add_argument("--untuned", action="store_true", help="score a plain hybrid instead")
    args = options.parse_args()
    queries = half(args.queries) if args.queries in ("report", "tune") else read_queries(Path(args.queries))
    with rig(args.corpus, args.cache) as bench:
        bench.configure(settings := f"[model]\n{args.model}\n[recall]\n{args.recall}")
        if args.untuned:
            subprocess.run([sys.executable, "-c", UNTUNED, "--detach"], check=True)
        bench.settle()
        if "search" in args.parts:
            score_search(bench, queries)
        if "hook" in args.parts:
            score_hook(bench, queries, args.sources, settings)
        if "small" in args.parts:
            score_small_homes(bench, queries)


if __name__ == "__main__":
    main()

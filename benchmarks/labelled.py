"""The model-labelled queries, and their two halves."""

import csv
import random
from pathlib import Path

from rig import Row, read_queries

RECALL_KINDS = ("prompt", "paraphrase", "deep")


def half(name: str) -> list[Row]:
    """Odd numbers are for tuning and even ones for reporting."""
    queries = read_queries(*sorted((Path(__file__).parent / "queries").glob("*.jsonl")))
    return [query for query in queries if int(query["id"].rpartition("-")[2]) % 2 == (name == "tune")]


def for_the_hook(queries: list[Row]) -> list[Row]:
    """Those that a note should be recalled for. Claude Code loads MEMORY.md by itself."""
    kept = (query for query in queries if query["kind"] in RECALL_KINDS)
    return [query for query in kept if not all(path.endswith("/MEMORY.md") for path in query["relevant"])]


def workdir(slug: str) -> str:
    return "/home/dev/" + slug.removeprefix("-home-dev-")


def elsewhere(queries: list[Row], table: Path) -> list[str]:
    """For each query, a project of another repository, drawn as often as the queries are asked from it."""
    with open(table) as sources:
        repository = {row["slug"]: row["repository"] for row in csv.DictReader(sources, delimiter="\t")}
    rng = random.Random(1)
    projects = [query["project"] for query in queries]
    return [rng.choice([other for other in projects if repository[other] != repository[own]]) for own in projects]

"""Builds a large home out of real prose, and indexes it once.

It takes the paragraphs of the documentation and Python docstrings under the given folders, in order,
and deals them into notes of seven, across 500 projects. Keep the result outside the repository.
Embedding it takes twelve CPU minutes. Made-up vectors cost a search the same, but mislead about HNSW's recall.
"""

import argparse
import random
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from floors import blends
from rig import Rig, report, rig

PROJECTS = 500
PARAGRAPHS_PER_NOTE = 7
_DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)


def paragraphs(folders: list[Path]) -> Iterator[str]:
    seen = set()
    for path in (path for folder in folders for path in sorted(folder.rglob("*"))):
        if path.suffix not in (".md", ".rst", ".txt", ".pod", ".pm", ".py", ".html") or not path.is_file():
            continue
        text = path.read_text(errors="replace")
        if path.suffix == ".py":
            text = "\n\n".join(_DOCSTRING.findall(text))
        elif path.suffix == ".html":
            text = "\n\n".join(re.sub(r"<[^>]*>", "", found) for found in re.findall(r"<p>(.*?)</p>", text, re.DOTALL))
        for paragraph in re.split(r"\n\s*\n", text):
            paragraph = " ".join(paragraph.split())[:300].rpartition(" ")[0]
            key = re.sub(r"[^a-z]", "", paragraph[:80].lower())  # boilerplate repeats its opening
            is_prose = len(paragraph) >= 160 and len(re.findall(r" [a-z]{2,}\b", paragraph)) * 9 > len(paragraph)
            if is_prose and key not in seen:
                seen.add(key)
                yield paragraph


def endlessly(source: Iterator[str]) -> Iterator[str]:
    """If the paragraphs run out, they are dealt again in another order, numbered so that each has its own vector."""
    seen = []
    for paragraph in source:
        seen.append(paragraph)
        yield paragraph
    for number in range(2, 100):
        random.Random(number).shuffle(seen)
        yield from (f"{paragraph} ({number})" for paragraph in seen)


def make_up_vectors(bench: Rig) -> None:
    bench.configure('[model]\nname = "/none"\n')
    bench.client.import_(all_projects=True)
    bench.stop()
    bench.configure("")
    with closing(sqlite3.connect(bench.paths.index_db)) as sql, sql:
        ids = [id for (id,) in sql.execute("SELECT id FROM texts EXCEPT SELECT text_id FROM vectors")]
        vectors = map(np.ndarray.tobytes, blends(bench.paths.index_db, len(ids)))
        sql.executemany("INSERT INTO vectors VALUES (?, ?)", zip(ids, vectors, strict=True))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("corpus", type=Path, help="real notes, which are part of the result")
    options.add_argument("result", type=Path)
    options.add_argument("folders", type=Path, nargs="+")
    options.add_argument("--notes", type=int, default=11_705, help="how many to add (default: to 13,000 in all)")
    options.add_argument("--blend", type=Path, metavar="CACHE", help="make vectors up from the corpus's cached ones")
    args = options.parse_args()
    shutil.copytree(args.corpus / "projects", args.result / "projects", dirs_exist_ok=True)
    room = PROJECTS - len(list((args.corpus / "projects").iterdir()))
    source = endlessly(paragraphs(args.folders))
    for number, body in zip(range(args.notes), zip(*[source] * PARAGRAPHS_PER_NOTE, strict=False), strict=False):
        folder = args.result / "projects" / f"-home-dev-large{number * room // args.notes}" / "memory"
        folder.mkdir(parents=True, exist_ok=True)
        description = re.sub(r"[^\w ]", "", body[0])[:70]
        (folder / f"note{number}.md").write_text(f"---\ndescription: {description}\n---\n\n" + "\n\n".join(body) + "\n")
    report("notes", f"{len(list(args.result.rglob('*.md'))):,}")
    if args.blend:
        shutil.copytree(args.blend, args.result / "cache")
    with rig(args.result, args.result / "cache") as bench:
        if args.blend:
            make_up_vectors(bench)
        report("vectors", f"{bench.settle()['vectors']['done']:,}")


if __name__ == "__main__":
    main()

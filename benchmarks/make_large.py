"""Builds a large home out of real prose, and embeds it once. Random vectors would mislead about HNSW.

It takes the paragraphs of the documentation and Python docstrings under the given folders, in order and each once,
and deals them into notes of seven, across 500 projects. Keep the result outside the repository.
"""

import argparse
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from rig import report, rig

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


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("corpus", type=Path, help="real notes, which are part of the result")
    options.add_argument("result", type=Path)
    options.add_argument("folders", type=Path, nargs="+")
    options.add_argument("--notes", type=int, default=11_705, help="how many to add (default: to 13,000 in all)")
    args = options.parse_args()
    shutil.copytree(args.corpus / "projects", args.result / "projects", dirs_exist_ok=True)
    room = PROJECTS - len(list((args.corpus / "projects").iterdir()))
    source = paragraphs(args.folders)
    for number, body in zip(range(args.notes), zip(*[source] * PARAGRAPHS_PER_NOTE, strict=False), strict=False):
        folder = args.result / "projects" / f"-home-dev-large{number * room // args.notes}" / "memory"
        folder.mkdir(parents=True, exist_ok=True)
        description = re.sub(r"[^\w ]", "", body[0])[:70]
        (folder / f"note{number}.md").write_text(f"---\ndescription: {description}\n---\n\n" + "\n\n".join(body) + "\n")
    report("notes", f"{len(list(args.result.rglob('*.md'))):,}")
    with rig(args.result, args.result / "cache") as bench:
        report("vectors", f"{bench.settle()['vectors']['done']:,}")


if __name__ == "__main__":
    main()

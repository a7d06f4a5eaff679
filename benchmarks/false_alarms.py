"""Print all that redaction would mask in a folder of notes, so that the false alarms can be read and counted.

The output shows the findings unmasked.
"""

import argparse
import time
from collections import Counter
from pathlib import Path
from typing import get_args

from bridged.text.redact import Personal, find

CONTEXT = 40


def report(title: str, notes: dict[Path, str], personal: tuple[Personal, ...]) -> None:
    started = time.process_time()
    found = [(finding, path) for path, text in notes.items() for finding in find(text, personal)]
    seconds = time.process_time() - started
    print(f"# {title}")
    for finding, path in sorted(found, key=lambda pair: pair[0].kind):
        text, start, end = notes[path], finding.start, finding.end
        line = text.count("\n", 0, start) + 1
        excerpt = f"{text[max(0, start - CONTEXT) : start]}«{text[start:end]}»{text[end : end + CONTEXT]}"
        print(f"{finding.kind}\t{path}:{line}\t{excerpt!r}")
    for kind, count in Counter(finding.kind for finding, _ in found).most_common():
        print(f"{count:6} {kind}")
    megabytes = sum(len(text.encode()) for text in notes.values()) / 1e6
    print(f"{len(found)} findings in {len(notes)} notes ({megabytes:.1f} MB), {seconds:.2f} s of CPU time\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with Markdown notes at any depth")
    corpus = parser.parse_args().corpus
    paths = sorted(path for path in corpus.rglob("*.md") if path.is_file())
    if not paths:
        parser.error(f"no Markdown notes under {corpus}")
    notes = {path.relative_to(corpus): path.read_text("utf-8", errors="replace") for path in paths}
    report("Secrets alone", notes, ())
    report("With personal data", notes, get_args(Personal))


if __name__ == "__main__":
    main()

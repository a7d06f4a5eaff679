"""What redaction misses and wrongly masks in labelled shapes, and what it masks in a folder of notes, and how fast.

The findings in the notes are printed unmasked, so that the false alarms among them can be read and counted.
"""

import argparse
import time
from collections import Counter
from pathlib import Path
from typing import get_args

from shapes import Sample, Shape, is_right_in_conversation, read_shapes

from bridged.secrets import Personal, find, redact

SAMPLES = 200
CONTEXT = 40
RUNS = 3
COSTLY_BYTES = 2_000_000
# The slowest that were found for each rule: an opening, and the piece that is repeated after it.
COSTLY = [
    *(("", piece) for piece in ('password:"', 'password=["a","', "pw=\n", "key:\\n\n", "密码:a1b2c3 ", "sk-", '\\"')),
    *(("", piece) for piece in ("cookie: sid=a1b2c3d4;", "curl mysql login ", "a:5432:a:a:a\n", "admin / abc123 ")),
    *(("", piece) for piece in ("a@b.cc ", "+14155550123", "4111111111111111 ", "://a:b@cc ")),
    ("a,password\n", "a,b1c2d3\n"),
]


def is_right_alone(sample: Sample) -> bool:
    return sample.is_right(find(sample.text, () if sample.secrets else get_args(Personal)))


def report_shapes(path: Path, *, listed: bool) -> None:
    is_right = is_right_in_conversation if path.parent.name == "conversations" else is_right_alone
    wrong = {shape: [each.text for each in shape.samples(SAMPLES) if not is_right(each)] for shape in read_shapes(path)}

    def summary(shapes: list[Shape]) -> str:
        share = sum(len(wrong[shape]) for shape in shapes) / SAMPLES / len(shapes)
        verdict = f"{1 - share:.1%} masked" if shapes[0].has_secret else f"{share:.1%} wrongly masked"
        return f"{len(shapes)} shapes, {verdict}"

    print(f"# {path.parent.name}/{path.name}, {SAMPLES} samples of each shape")
    for group in dict.fromkeys(shape.group for shape in wrong):
        print(f"{group}: {summary([shape for shape in wrong if shape.group == group])}")
    print(f"All secrets: {summary([shape for shape in wrong if shape.has_secret])}")
    print(f"All look-alikes: {summary([shape for shape in wrong if not shape.has_secret])}")
    for texts in wrong.values():
        if listed and texts:
            print(f"{len(texts):4} wrong, such as {texts[0]!r}")
    print()


def report_notes(title: str, notes: dict[Path, str], personal: tuple[Personal, ...]) -> None:
    seconds = []
    for _ in range(RUNS):
        started = time.process_time()
        found = [(finding, path) for path, text in notes.items() for finding in find(text, personal)]
        seconds.append(time.process_time() - started)
    print(f"# {title}")
    for finding, path in sorted(found, key=lambda pair: pair[0].kind):
        text, start, end = notes[path], finding.start, finding.end
        line = text.count("\n", 0, start) + 1
        excerpt = f"{text[max(0, start - CONTEXT) : start]}«{text[start:end]}»{text[end : end + CONTEXT]}"
        print(f"{finding.kind}\t{path}:{line}\t{excerpt!r}")
    for kind, count in Counter(finding.kind for finding, _ in found).most_common():
        print(f"{count:6} {kind}")
    megabytes = sum(len(text.encode()) for text in notes.values()) / 1e6
    speed = megabytes / min(seconds)
    print(f"{len(found)} findings in {len(notes)} notes ({megabytes:.1f} MB), at best {speed:.1f} MB a CPU second\n")


def report_cost() -> None:
    print(f"# CPU seconds to mask {COSTLY_BYTES / 1e6:.0f} MB of one piece, with personal data")
    for opening, piece in COSTLY:
        # One finding makes the whole text be read again.
        text = f"password=hunter2\n{opening}{piece * (COSTLY_BYTES // len(piece.encode()))}"
        started = time.process_time()
        redact(text, get_args(Personal))
        print(f"{time.process_time() - started:5.1f} {opening + piece!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with Markdown notes at any depth")
    parser.add_argument(
        "--spend", action="store_true", help="list the held-out errors, after which they need replacing"
    )
    args = parser.parse_args()
    paths = sorted(path for path in args.corpus.rglob("*.md") if path.is_file())
    if not paths:
        parser.error(f"no Markdown notes under {args.corpus}")
    folder = Path(__file__).with_name("shapes")
    for path in sorted(folder.rglob("*.txt")):
        report_shapes(path, listed=args.spend or not path.name.startswith("held-out"))
    notes = {path.relative_to(args.corpus): path.read_text("utf-8", errors="replace") for path in paths}
    report_notes("Secrets alone", notes, ())
    report_notes("With personal data", notes, get_args(Personal))
    report_cost()


if __name__ == "__main__":
    main()

"""Time and memory to read one note, of awkward shapes, at a tenth of the size limit and at the limit."""

import random
import time
import tracemalloc

from rig import report

from bridged.sources.notes import MAX_FILE_BYTES
from bridged.store.prepared import prepare
from bridged.text.document import Document, parse_note

SHAPES = {
    "paragraphs": lambda word: f"The {word()} is {word()} by {word()}, and {word()} too. " * 5 + "\n\n",
    "one long line": lambda word: f"{word()} ",
    "one long word": lambda word: word(),
    "links": lambda word: f"[[{word()}]] and [{word()}]({word()}.md)\n",
    "a list": lambda word: f"- `{word()}_{word()}`\n",
    "a fence that never closes": lambda word: f"{word()} = {word()}()\n",
}


def read(text: str) -> None:
    prepare(Document("n1", "note", "claude-code", "p", parse_note(text), 0, "/a.md"))


def cost(text: str) -> tuple[float, float]:
    started = time.process_time()
    read(text)
    seconds = time.process_time() - started
    tracemalloc.start()
    read(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def main() -> None:
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(3, 9))) for _ in range(5000)]
    for name, piece in SHAPES.items():
        text = "```\n" * ("fence" in name) + "".join(piece(lambda: rng.choice(words)) for _ in range(400_000))
        (seconds, mb), (more_seconds, more_mb) = (cost(text[: MAX_FILE_BYTES // part]) for part in (10, 1))
        report(name, f"{more_seconds:.1f} s, {more_seconds / seconds:.1f} x; {more_mb:.0f} MB, {more_mb / mb:.1f} x")


if __name__ == "__main__":
    main()

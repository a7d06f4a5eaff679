"""What one note at the size limit costs a real daemon, in each of many awkward shapes.

For each shape a fresh daemon is given the note, and then the note with an edit. Small notes are saved one after another
until it is indexed. The columns are the daemon's peak resident memory; the longest wait until a small note is found by
keyword, and by meaning; the slowest status call meanwhile; and the slower of a search and a prompt for the large note.
"""

import argparse
import random
import string
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rig import Rig, report, rig, timed, wait_until

from bridged import Client
from bridged.notes.note_files import MAX_FILE_BYTES

rng = random.Random(1)
WORDS = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(3, 9))) for _ in range(5000)]


def word() -> str:
    return rng.choice(WORDS)


def of(characters: str, count: int = 1) -> str:
    return "".join(rng.choices(characters, k=count))


def between(first: int, last: int, count: int = 1) -> str:
    return "".join(chr(rng.randint(first, last)) for _ in range(count))


def letter() -> str:
    return of(string.ascii_lowercase)


def token(count: int) -> str:
    return of(string.ascii_letters + string.digits, count)


def frontmatter(line: Callable[[], str]) -> str:
    return "---\nname: a\n" + "".join(line() for _ in range(10_000))[:31_900].rpartition("\n")[0] + "\n---\n"


def paragraph() -> str:
    return f"The {word()} is {word()} by {word()}, and {word()} too. " * 5 + "\n\n"


# What a note starts with, and what is then repeated.
SHAPES: dict[str, tuple[str, Callable[[], str]]] = {
    "paragraphs": ("", paragraph),
    "one-letter paragraphs": ("", lambda: f"{letter()}\n\n"),
    "one-letter lines": ("", lambda: f"{letter()}\n"),
    "one-letter sentences": ("", lambda: f"{letter().upper()}. "),
    "one line of letters": ("", lambda: f"{letter()} "),
    "one long word": ("", word),
    "words that never recur": ("", lambda: f"{token(5)} "),
    "identical lines": ("", lambda: "the same\n"),
    "blank lines": ("a", lambda: "\n"),
    "spaces": ("a", lambda: " "),
    "paragraphs of punctuation": ("", lambda: of("!$%&()+,./;=?@^{}", 36) + "\n\n"),
    "headings": ("", lambda: f"# {letter()}\n"),
    "fences": ("[[a]]\n", lambda: f"```\n{letter()}\n```\n"),
    "a fence that never closes": ("[[a]]\n```\n", lambda: f"{word()} = {word()}()\n"),
    "a list": ("[[a]] ```\n", lambda: f"- `{word()}_{word()}`\n"),
    "nested lists": ("[[a]] ```\n", lambda: "- " * 12 + f"{letter()}\n"),
    "nested quotes": ("[[a]] ```\n", lambda: "> " * 30 + f"{letter()}\n"),
    "interrupted quotes": ("[[a]] ```\n", lambda: f"> # {letter()}\n{letter()}\n"),
    "a table": ("", lambda: f"|{letter()}|{letter()}|\n"),
    "links": ("", lambda: f"[[{token(3)}]][a]({token(3)}.md)\n"),
    "code spans": ("", lambda: f"`{letter()}` "),
    "Chinese": ("", lambda: between(0x4E00, 0x9FFF, 10)),
    "Korean": ("", lambda: between(0xAC00, 0xD7A3, 3) + " "),
    "Arabic": ("", lambda: between(0x0628, 0x063A, 4) + " "),
    "Russian": ("", lambda: between(0x0430, 0x044F, 4) + " "),
    "Turkish": ("", lambda: of("abcdeklmnrışğ", 4) + " "),
    "emoji": ("", lambda: between(0x1F600, 0x1F64F, 10)),
    "letters and one emoji": ("😀", lambda: f"{letter()} "),
    "combining marks": ("a", lambda: "\u0301\u0316"),
    "ligatures that expand": ("", lambda: of("\ufdfa\ufdfb\u3316\u3319", 10)),
    "many frontmatter keys": (frontmatter(lambda: f"{token(2)}: a\n"), paragraph),
    "many keys that are not YAML": (frontmatter(lambda: f"{token(2)}: *\n"), paragraph),
    "a long description": (f"---\ndescription: {between(0x4E00, 0x9FFF, 31_000)}\n---\n", paragraph),
    "frontmatter that never closes": ("---\n", lambda: f"{word()}: {word()}\n"),
    "secrets": ("", lambda: f"password={token(12)}\n"),
    "lines that look like secrets": ("", lambda: f"key={letter()} token: {letter()} -p x://a:b\n"),
    "base64": ("", lambda: token(76) + "\n"),
}


def note_of(shape: str) -> str:
    start, piece = SHAPES[shape]
    text, size = [start], len(start.encode())
    while size < MAX_FILE_BYTES - 200:
        text.append(piece())
        size += len(text[-1].encode())
    return "".join(text[:-1]) + "\n\nzeppelin"


@contextmanager
def status_calls(bench: Rig) -> Iterator[list[float]]:
    """Their times, ten a second, from a client of their own."""
    seconds: list[float] = []
    done = threading.Event()

    def ask() -> None:
        with Client(cwd=bench.folder, timeout=600) as client:
            while not done.wait(0.1):
                seconds.append(timed(client.status))

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield seconds
    finally:
        done.set()
        thread.join()


def measure(bench: Rig, text: str, *, to_the_end: bool) -> str:
    folder = bench.projects / "-work" / "memory"
    folder.mkdir(parents=True)
    (folder / "first.md").write_text("A first note.")
    bench.settle()

    def finds(name: str, query: str, mode: str) -> bool:
        time.sleep(0.05)  # background work gives way to every search
        hits = bench.client.call("search", query=query, mode=mode, limit=1 if mode == "keyword" else 100)["hits"]
        return any(hit["path"].endswith(f"/{name}.md") for hit in hits)

    by_keyword: list[float] = []
    by_meaning: list[float] = []

    def save_small_note() -> None:
        name = f"narwhal{len(by_keyword)}"
        small = f"The {name} {word()} swims under the {word()} ice."
        started = time.perf_counter()
        (folder / f"{name}.md").write_text(small)
        wait_until(lambda: finds(name, name, "keyword"), 600)
        by_keyword.append(time.perf_counter() - started)
        wait_until(lambda: finds(name, small, "semantic"), 600)
        by_meaning.append(time.perf_counter() - started)

    with status_calls(bench) as statuses:
        for edit in ("edition1", "edition2"):
            (folder / "large.md").write_text(f"{text} {edit}")
            while not finds("large", edit, "keyword"):
                save_small_note()
            save_small_note()
        if to_the_end:
            bench.settle()
        search = timed(lambda: bench.client.call("search", query="zeppelin", hops=1))
        prompt = timed(lambda: bench.client.call("recall", prompt="the zeppelin", cwd="/work"))
    peak = bench.figure("status", "VmHWM") * 1024 / 1e6
    return f"{peak:4.0f} {max(by_keyword):9.1f} {max(by_meaning):9.1f} {max(statuses):8.2f} {max(search, prompt):8.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"of: {', '.join(SHAPES)}")
    parser.add_argument(
        "--to-the-end", action="store_true", help="also wait for the large note's vectors: minutes each"
    )
    args = parser.parse_args()
    report("", "  MB keyword s meaning s status s search s")
    for shape in args.shapes or SHAPES:
        with rig(None) as bench:
            report(shape, measure(bench, note_of(shape), to_the_end=args.to_the_end))


if __name__ == "__main__":
    main()

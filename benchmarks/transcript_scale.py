"""What a great many transcripts cost, and what they do to the notes beside them. Run it on a quiet machine.

The real transcripts are copied, as other projects' and with a word of its own all through each copy, up to the size.
"""

import json
import re
import statistics
import uuid
from pathlib import Path

from floors import process, questions
from labelled import for_the_hook, half, workdir
from rig import BIN, Rig, parser, report, rig, timed, wait_until

from bridged.agents.claude_code.slugs import slug_of

_UUID = re.compile(rb"[0-9a-f]{8}-(?:[0-9a-f]{4}-){3}[0-9a-f]{12}")
_OFF = "[conversations]\nenabled = false\n"


def multiply(originals: Path, into: Path, size: int, *, is_one: bool = False) -> int:
    written, files = 0, sorted(originals.rglob("*.jsonl"))
    for copy in range(-(-size // sum(file.stat().st_size for file in files))):

        def renamed(text: bytes, copy: int = copy) -> bytes:
            return _UUID.sub(lambda found: b"%08x" % copy + found[0][8:], text)

        for file in files:
            project, *rest = renamed(bytes(file.relative_to(originals))).decode().split("/")
            (path := into.joinpath(project if is_one else f"{project}-{copy}", *rest)).parent.mkdir(
                parents=True, exist_ok=True
            )
            written += path.write_bytes(
                renamed(file.read_bytes()).replace(b" the ", b" the k%d " % copy).replace(b"toolu_", b"toolu_%d" % copy)
            )
    return written


def notes(bench: Rig, label: str) -> list[object]:
    """Reports how quick they are, and returns their results."""

    def hook(prompt: dict[str, str]) -> float:
        event = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid.uuid4()), "prompt": prompt["query"]}
        return process([BIN / "bridge-hook"], json.dumps(event | {"cwd": workdir(prompt["project"])}).encode())

    def save() -> float:
        note.write_text(word := f"word{uuid.uuid4().hex}")
        return timed(lambda: wait_until(lambda: bench.client.search(word, mode="keyword", kind="note")["hits"]))

    results = [[hit["id"] for hit in bench.client.search(query)["hits"]] for query in questions()[:100]]
    note = next(bench.projects.glob("*/memory")) / "saved-just-now.md"
    hooks, saves = map(hook, for_the_hook(half("report"))[:60]), (save() for _ in range(20))
    times = (1000 * statistics.median(each) for each in (hooks, saves))
    report(f"the hook, and a saved note, {label}", ", ".join(f"{each:.0f} ms" for each in times))
    note.unlink()
    bench.settle()
    return list(results)


def reading(originals: Path, size: int) -> None:
    with rig(None) as bench:
        no_model = f'[model]\nname = "{bench.folder}"\n'
        bench.configure(_OFF + no_model)
        written = multiply(originals, bench.projects, size)
        bench.client.status()
        before = bench.cpu_seconds()
        bench.configure(no_model)
        bench.client.import_(conversations=True)
        report("reading, with no model", f"{written / 1e6 / (bench.cpu_seconds() - before):.1f} MB a CPU second")


def briefing(histories: Path, size: int) -> None:
    """All of them as one project's, with no model."""

    def cost() -> str:
        event = {"hook_event_name": "SessionStart", "session_id": str(uuid.uuid4()), "cwd": str(top)}
        before = bench.cpu_seconds()
        assert "conversations, last on" in bench.client.call("hook", event=json.dumps(event))["output"]
        return f"{1000 * (bench.cpu_seconds() - before):.0f} ms"

    with rig(None) as bench:
        bench.configure(f'[model]\nname = "{bench.folder}"\n')
        (top := bench.folder / "code").mkdir()
        (folder := bench.folder / "originals" / slug_of(str(top))).mkdir(parents=True)
        for file in histories.glob("*/*.jsonl"):
            text = file.read_bytes().replace(f"/home/dev/{file.parent.name}".encode(), bytes(top))
            (folder / file.name.partition("-")[2]).write_bytes(text)
        report("transcripts", f"{multiply(folder.parent, bench.projects, size, is_one=True) / 1e6:.0f} MB")
        for _ in range(2):
            bench.stop()
            while not bench.client.import_(conversations=True, wait=60)["complete"]:
                pass
        report("conversations", f"{bench.client.status()['conversations']['conversations']:,}")
        report("the daemon's CPU for its first briefings", ", ".join(cost() for _ in range(3)))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("transcripts", type=Path, help="a folder laid out like ~/.claude")
    options.add_argument("--megabytes", type=int, default=1000)
    options.add_argument("--briefing", action="store_true", help="only time that; TRANSCRIPTS are replay.py's")
    args = options.parse_args()
    if args.briefing:
        briefing(args.transcripts, args.megabytes * 10**6)
        return
    originals = args.transcripts / "projects"
    reading(originals, args.megabytes * 10**5)
    with rig(args.corpus, args.cache) as bench:
        hidden, database = bench.folder / "kept.db", Path(f"{bench.paths.conversations}.db")
        if is_cached := database.exists():  # with no transcripts yet, it would be emptied
            database.rename(hidden)
        bench.settle()
        before = notes(bench, "with no transcripts")
        bench.stop()
        if is_cached:
            hidden.replace(database)
        report("transcripts", f"{multiply(originals, bench.projects, args.megabytes * 10**6) / 1e6:.0f} MB")
        bench.settle()
        meanwhile = notes(bench, "while they are read")
        assert bench.client.status()["conversations"]["state"] != "ready"
        while not bench.client.import_(conversations=True, wait=60)["complete"]:
            pass
        counts = bench.client.status()["conversations"]
        report("conversations, and their passages", f"{counts['conversations']:,}, {counts['embedded']:,}")
        report("the notes' results are the same", str(before == meanwhile == notes(bench, "afterwards")))
        asked = [query for query in questions() if len(query) < 200][100:300]
        times = [
            [timed(lambda: bench.client.search(query, kind=kind)) for kind in ("note", "conversation")]  # noqa: B023
            for query in asked
        ]
        of_notes, of_past = (1000 * statistics.median(column) for column in zip(*times, strict=True))
        report("a search of notes, and of conversations", f"{of_notes:.1f} ms, {of_past:.1f} ms")
        report(
            "resident memory, and its peak",
            f"{bench.resident_mb():.0f} MB, {bench.figure('status', 'VmHWM') / 1e3:.0f} MB",
        )
        report("the index of conversations", f"{database.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()

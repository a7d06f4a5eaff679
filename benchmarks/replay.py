"""Plays whole histories through the hook in order, and scores what the agent is told against model-made labels.

HISTORIES holds NAME/NNN-SESSION.jsonl. Each transcript grows row by row, with its times moved so that the history ends
now, and is imported when it ends. A replay shows what the agent would have been told, and not what it would then do.
"""

import argparse
import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from moments import said_in, through_process
from rig import Rig, Row, read_queries, report, rig

from bridged.agents.claude_code.prompts import typed_and_pasted
from bridged.agents.claude_code.slugs import slug_of

HOOKED = ("Bash", "Edit", "MultiEdit", "Write", "Read")
NUDGE, EARLIER = "agentdb_pattern_store", "An earlier conversation"


@dataclass
class Heard:
    """What was said in one conversation: at which moment, by its row's or its call's id, and whether as a hold."""

    session: str
    remarks: list[tuple[str, str, bool]] = field(default_factory=list)
    order: list[str] = field(default_factory=list)  # every moment
    prompts: dict[str, str] = field(default_factory=dict)

    def forewarned(self, key: str, lesson: Row) -> bool:
        before = self.order[: self.order.index(key)] if key in self.order else ["start"]
        told = (text for at, text, held in self.remarks if at in before or (at == key and held))
        lines = (line for text in told for line in text.splitlines() if NUDGE not in line)
        return any(all(re.search(each, line, re.I) for each in lesson["keys"]) for line in lines)


def blocks_of(row: Row) -> list[Row]:
    content = row.get("message", {}).get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def events_of(row: Row, calls: dict[str, Row]) -> Iterator[tuple[str, Row]]:
    """Those that the client sends as it writes this row."""
    for block in blocks_of(row):
        if block["type"] == "text" and row["type"] == "user" and not (row.get("isMeta") or row.get("isCompactSummary")):
            yield row["uuid"], {"hook_event_name": "UserPromptSubmit", "prompt": block["text"]}
        elif block["type"] == "tool_use" and block["name"] in HOOKED:
            call = {"tool_name": block["name"], "tool_input": block["input"], "tool_use_id": block["id"]}
            calls[block["id"]] = call
            if block["name"] != "Read":
                yield block["id"], {"hook_event_name": "PreToolUse", **call}
        elif block["type"] == "tool_result" and (call := calls.pop(block["tool_use_id"], None)):
            parts = block.get("content") or ""
            output = parts if isinstance(parts, str) else "\n".join(part.get("text", "") for part in parts)
            ended = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": output}}
            if block.get("is_error"):
                ended = {"hook_event_name": "PostToolUseFailure", "error": output}
            yield f"after {block['tool_use_id']}", call | ended
            if not calls:
                yield "", {"hook_event_name": "PostToolBatch"}
    if row.get("subtype") == "compact_boundary":
        yield row["uuid"], {"hook_event_name": "SessionStart", "source": "compact"}


def play(bench: Rig, file: Path, top: Path, shift: float, send: Callable[[Row], str] | None) -> Heard:
    """With nothing to send with, the transcript is only written."""
    heard, calls = Heard(file.stem.partition("-")[2]), {}
    transcript = bench.projects / slug_of(str(top)) / f"{heard.session}.jsonl"
    (notes := transcript.parent / "memory").mkdir(parents=True, exist_ok=True)
    text = file.read_text().replace(f"/home/dev/{top.name}", str(top))
    text = re.sub(r"/home/dev/\.claude/projects/[\w-]+/memory", str(notes), text)

    def tell(key: str, event: Row, cwd: str) -> None:
        heard.order.append(key)
        output = send(event | {"session_id": heard.session, "cwd": cwd, "transcript_path": str(transcript)})
        if (said := said_in(output))[0]:
            heard.remarks.append((key, *said))
        if any(typed_and_pasted(event.get("prompt", ""))):
            heard.prompts[key] = event["prompt"]

    with transcript.open("w") as written:
        if send:
            tell("start", {"hook_event_name": "SessionStart", "source": "startup"}, str(top))
        for row in map(json.loads, text.split("\n")[:-1]):
            if row.get("timestamp"):
                moved = datetime.fromisoformat(row["timestamp"]).timestamp() + shift
                row["timestamp"] = datetime.fromtimestamp(moved, UTC).isoformat()
            for key, event in () if row.get("isSidechain") else events_of(row, calls):
                if event["hook_event_name"] == "PostToolUse":
                    write_note(event, notes)
                if send:
                    tell(key, event, row.get("cwd") or str(top))
            print(json.dumps(row), file=written, flush=True)
    return heard


def write_note(event: Row, folder: Path) -> None:
    given = event["tool_input"]
    if (path := Path(given.get("file_path", ""))).parent == folder and event["tool_name"] == "Write":
        path.write_text(given["content"])
    elif path.parent == folder and event["tool_name"] == "Edit" and path.exists():
        path.write_text(path.read_text().replace(given["old_string"], given["new_string"]))


def replay(bench: Rig, folder: Path, args: argparse.Namespace) -> tuple[list[Heard], set[str]]:
    """What was heard, and the sessions of the first half if those were only read."""
    (top := bench.folder / "code" / folder.name).mkdir(parents=True)
    (top / ".git").mkdir()
    files = sorted(folder.glob("*.jsonl"))
    shift = (
        time.time()
        - datetime.fromisoformat(max(re.findall(r'"timestamp": ?"(20[^"]+)', files[-1].read_text()))).timestamp()
    )
    first = files[: len(files) // 2] if args.rules or args.digests else []

    def send(event: Row) -> str:
        if args.process:
            return through_process(event)
        return bench.client.call("hook", event=json.dumps(event), project_dir=str(top))["output"]

    read = {play(bench, file, top, shift, None).session for file in first}
    bench.client.import_(all_projects=True, conversations=True)
    if args.digests:
        (args.digests / f"{folder.name}.txt").write_text(bench.client.call("reflect", cwd=top)["context"])
        return [], read
    if args.rules:
        bench.client.call("remember_all", cwd=top, lines=(args.rules / f"{folder.name}.jsonl").read_text())
    heard = []
    for file in files[len(first) :]:
        heard.append(play(bench, file, top, shift, send))
        bench.client.import_(all_projects=True, conversations=True)
    print(bench.client.call("recall", cwd=top, start=True)["context"])
    return heard, read


def score(heard: list[Heard], read: set[str], lessons: list[Row]) -> dict[str, tuple[int, int]]:
    by_session, counts = {each.session: each for each in heard}, defaultdict[str, list[float]](list)
    for lesson in lessons:
        at = [(by_session[session], key) for session, key in lesson["at"] if session in by_session]
        if read and lesson["kind"] != "reference" and any(session in read for session, _ in lesson["at"]):
            counts["repeats forewarned, of lessons that the first half showed"] += [
                each.forewarned(key, lesson) for each, key in at
            ]
        elif not read and lesson["kind"] in ("command", "check"):
            counts[f"third and later occasions forewarned: {lesson['kind']}"] += [
                each.forewarned(key, lesson) for each, key in at[2:]
            ]
        elif not read and lesson["kind"] == "preference":
            said = (text for each, key in at for moment, text, _ in each.remarks if moment == key)
            counts["preferences that get a nudge"].append(any(NUDGE in text for text in said))
        elif not read and lesson["kind"] == "reference":
            said = "".join(text for each, key in at for moment, text, _ in each.remarks if moment == key)
            counts["references whose conversation is named"].append(any(each[:8] in said for each in lesson["source"]))
    for each in heard:
        said = {key: text for key, text, _ in each.remarks}
        for measure, mark in (("a nudge", NUDGE), ("an earlier conversation", EARLIER), ("any remark", "")):
            counts[f"prompts that get {measure}"] += [key in said and mark in said[key] for key in each.prompts]
        counts["holds a conversation"].append(sum(held for *_, held in each.remarks))
        counts["characters a conversation"].append(sum(len(text) for _, text, _ in each.remarks))
    return {measure: (sum(values), len(values)) for measure, values in counts.items() if values}


def show(title: str, scores: dict[str, tuple[int, int]]) -> None:
    print(f"\n{title}")
    for measure, (total, count) in sorted(scores.items()):
        report(measure, f"{total / count:,.2f} ({total:,} in {count:,})")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("histories", type=Path)
    options.add_argument("lessons", type=Path, help="lessons.jsonl")
    options.add_argument("names", nargs="*", help="only these histories")
    options.add_argument(
        "--digests", type=Path, help="only write what `reflect` makes of each first half to this folder"
    )
    options.add_argument(
        "--rules", type=Path, help="store this folder's NAME.jsonl after the first half, and play the second"
    )
    options.add_argument("--process", action="store_true", help="through the hook's process, and not only its request")
    options.add_argument("--said", type=Path, help="write each remark, with its prompt, to this file as JSON Lines")
    args = options.parse_args()
    totals: dict[str, tuple[int, int]] = {}
    for folder in sorted(each for each in args.histories.iterdir() if each.name in args.names or not args.names):
        with rig(None) as bench:
            heard, read = replay(bench, folder, args)
        scores = score(heard, read, [each for each in read_queries(args.lessons) if each["history"] == folder.name])
        show(folder.name, scores)
        for measure, (total, count) in scores.items():
            totals[measure] = tuple(map(sum, zip(totals.get(measure, (0, 0)), (total, count), strict=True)))
        for each in heard if args.said else ():
            with args.said.open("a") as file:
                for key, text, held in each.remarks:
                    about = {
                        "history": folder.name,
                        "session": each.session,
                        "at": key,
                        "prompt": each.prompts.get(key),
                    }
                    print(json.dumps(about | {"held": held, "said": text}, ensure_ascii=False), file=file)
    show("all", totals)


if __name__ == "__main__":
    main()

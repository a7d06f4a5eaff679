"""Plays model-labelled moments of work through the real hook, on the notes as they are or with cues written in.

The corpus's moments are halved by project. benchmarks/moments/a.jsonl is more for tuning, and b.jsonl for reporting.
"""

import json
import re
import statistics
import subprocess
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from labelled import workdir
from rig import BIN, Rig, Row, parser, read_queries, report, rig

OURS = Path(__file__).parent / "moments"


@dataclass(frozen=True)
class Outcome:
    moment: Row
    text: str
    quoted: set[str]
    named: set[str]  # quoted or pointed to
    held: bool

    def among(self, notes: set[str]) -> bool:
        return bool(notes & set(self.moment["relevant"]))


def write_cues(bench: Rig) -> None:
    for row in read_queries(OURS / "cues.jsonl"):
        path = bench.projects / row.pop("path")
        lines = "".join(f"{key}: {json.dumps(cues, ensure_ascii=False)}\n" for key, cues in row.items())
        text = path.read_text()
        path.write_text(f"---\n{lines}{text[4:]}" if text.startswith("---\n") else f"---\n{lines}---\n{text}")


def through_process(event: Row) -> str:
    return subprocess.run([BIN / "bridge-hook"], input=json.dumps(event), capture_output=True, text=True).stdout


def said_in(output: str) -> tuple[str, bool]:
    """The text for the agent, and whether it holds a command."""
    said = json.loads(output or "{}").get("hookSpecificOutput", {})  # a reply may be for the user alone
    return said.get("additionalContext") or said.get("permissionDecisionReason", ""), "permissionDecision" in said


def play(bench: Rig, moment: Row, send: Callable[[Row], str]) -> Outcome:
    cwd, transcript = workdir(moment["project"]), bench.folder / "transcript.jsonl"
    rows = (
        {"type": turn["role"], "message": {"content": [{"type": "text", "text": turn["text"]}]}}
        for turn in moment["before"]
    )
    transcript.write_text("".join(json.dumps(row) + "\n" for row in rows))
    event = {"session_id": str(uuid.uuid4()), "cwd": cwd, "transcript_path": str(transcript)}
    if moment["kind"].endswith("command"):
        event |= {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": moment["text"]}}
    elif moment["kind"].endswith("file"):
        arguments = {"file_path": f"{cwd}/{moment['text']}"}
        event |= {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": arguments}
    else:
        event |= {"hook_event_name": "UserPromptSubmit", "prompt": moment["text"]}
    text, held = said_in(send(event))
    root = re.escape(f"{bench.projects}/")
    quoted, pointed = (set(re.findall(rf"^{lead} {root}(.*)$", text, re.M)) for lead in ("File:", "Maybe relevant.*"))
    return Outcome(moment, text, quoted, quoted | pointed, held)


def summarise(outcomes: list[Outcome]) -> None:
    def share(measure: str, kind: str, test: Callable[[Outcome], object]) -> None:
        results = [bool(test(each)) for each in outcomes if each.moment["kind"] == kind]
        report(measure, f"{statistics.mean(results):.2f} of {len(results)}")

    share("reach: prompts", "prompt", lambda each: each.among(each.named))
    share("  by a quoted note", "prompt", lambda each: each.among(each.quoted))
    share("reach: follow-ups", "followup", lambda each: each.among(each.named))
    share("reach: files", "file", lambda each: each.among(each.named))
    share("commands held", "command", lambda each: each.held and each.among(each.named))
    asked = [each for each in outcomes if each.moment["kind"] in ("prompt", "followup")]
    right = [note in each.moment["relevant"] + each.moment["acceptable"] for each in asked for note in each.quoted]
    report("precision of what is quoted", f"{statistics.mean(right):.2f} of {len(right)}")
    share("quiet prompts: unquoted", "quiet-prompt", lambda each: not each.quoted)
    for kind in ("prompt", "file", "command"):
        share(f"quiet {kind}s: silent", f"quiet-{kind}", lambda each: not each.text)
    lines = [line for each in asked if each.quoted for line in each.text.splitlines() if not line.startswith("Maybe")]
    wrapping = sum(len(line) for line in lines if not line.startswith(">")) / sum(map(len, lines))
    report("wrapping, of what is sent with quoted notes", f"{wrapping:.2f}")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("moments", type=Path, help="the corpus's moments.jsonl")
    options.add_argument("--cues", action="store_true", help="write benchmarks/moments/cues.jsonl into the notes")
    options.add_argument(
        "--tune", action="store_true", help="the tuning moments alone, through the socket, with misses"
    )
    args = options.parse_args()
    given = read_queries(args.moments)
    tuning = sorted({moment["project"] for moment in given})[::2]
    sets = {"the corpus's, tuning half": [moment for moment in given if moment["project"] in tuning]}
    sets |= {} if args.cues else {"a.jsonl, for tuning": read_queries(OURS / "a.jsonl")}
    if not args.tune:
        sets["the corpus's, other half"] = [moment for moment in given if moment["project"] not in tuning]
        sets |= {} if args.cues else {"b.jsonl": read_queries(OURS / "b.jsonl")}
    with rig(args.corpus, args.cache) as bench:
        if args.cues:
            write_cues(bench)
        bench.settle()

        def through_socket(event: Row) -> str:
            return bench.client.call("hook", event=json.dumps(event))["output"]

        for name, moments in sets.items():
            print(f"\n{name}")
            outcomes = [play(bench, moment, through_socket if args.tune else through_process) for moment in moments]
            summarise(outcomes)
            for each in outcomes if args.tune else ():
                if not each.among(each.named) and (each.text or each.moment["relevant"]):
                    print(
                        each.moment["kind"],
                        each.moment["text"][:90],
                        [Path(note).stem for note in each.named],
                        sep=" | ",
                    )


if __name__ == "__main__":
    main()

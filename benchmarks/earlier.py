"""How often a task is told of the conversation that settled its matter, and how often of one when none did.

earlier.jsonl has model-written conversations, each with a side matter that is settled in its middle and a later task
that names only the symptom or proposes what was rejected; and tasks of the same projects that none dealt with. With
--histories, the tasks of --tasks (each with `history`, `session` and `task`) are put to whole real histories, and the
first prompts of each history are put to the projects of earlier.jsonl, as work that is unrelated. The weights were
fitted on earlier.jsonl; earlier_held_out.jsonl, for --cases, has more that nothing is to be tuned on.
"""

import argparse
import json
import statistics
import time
import uuid
from collections import defaultdict
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path

from moments import said_in
from replay import EARLIER, play
from rig import Rig, Row, read_queries, report, rig

from bridged.agents.claude_code.slugs import slug_of
from bridged.agents.claude_code.transcript import row_in


def folder_of(bench: Rig, project: str) -> Path:
    (top := bench.folder / "code" / project).joinpath(".git").mkdir(parents=True, exist_ok=True)
    return top


def write(bench: Rig, case: Row, began: float) -> str:
    top, session = folder_of(bench, case["project"]), str(uuid.uuid4())
    (transcript := bench.projects / slug_of(str(top)) / f"{session}.jsonl").parent.mkdir(parents=True, exist_ok=True)
    said = (each for turn in case["turns"] for each in zip(("user", "assistant"), turn, strict=True))
    with transcript.open("w") as file:
        for at, (role, text) in enumerate(said):
            row = {"type": role, "uuid": str(uuid.uuid4()), "sessionId": session, "cwd": str(top)}
            row["timestamp"] = datetime.fromtimestamp(began + at, UTC).isoformat()
            print(json.dumps(row | {"message": {"role": role, "content": [{"type": "text", "text": text}]}}), file=file)
    return session


def named(bench: Rig, project: str, task: str) -> str:
    top = str(folder_of(bench, project))
    event = {"hook_event_name": "UserPromptSubmit", "prompt": task, "session_id": str(uuid.uuid4()), "cwd": top}
    said, _ = said_in(bench.client.call("hook", event=json.dumps(event), project_dir=top)["output"])
    return "\n".join(line for line in said.splitlines() if EARLIER in line)


def first_prompt(file: Path) -> str:
    rows = filter(None, map(row_in, file.read_bytes().splitlines()))
    return next((step.text for row in rows for step in row.steps if step.kind == "prompt"), "")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--histories", type=Path, help="as for replay.py")
    options.add_argument("--tasks", type=Path)
    options.add_argument("--cases", type=Path, default=Path(__file__).with_suffix(".jsonl"))
    args = options.parse_args()
    cases, shares = read_queries(args.cases), defaultdict[str, list[bool]](list)
    files = sorted(args.histories.glob("*/*.jsonl")) if args.histories else []
    with rig(None) as bench:
        for at, case in enumerate(each for each in cases if "turns" in each):
            case["session"] = write(bench, case, time.time() - 30 * 86400 + 3600 * at)
        for file in files if args.tasks else ():
            play(bench, file, folder_of(bench, file.parent.name), 0, None)
        bench.client.import_(all_projects=True, conversations=True)
        for case in (*cases, *(read_queries(args.tasks) if args.tasks else ())):
            said = named(bench, case.get("project") or case["history"], case["task"])
            if "session" in case:
                where = "real" if "history" in case else "written"
                shares[f"the deciding conversation is named: {where}"].append(case["session"][:8] in said)
            else:
                shares["one is named for another task of the same project"].append(bool(said))
        for file, project in zip(files, cycle(sorted({each["project"] for each in cases}))):
            shares["one is named for unrelated work"].append(bool(named(bench, project, first_prompt(file))))
    for measure, values in shares.items():
        report(measure, f"{statistics.mean(values):.2f} of {len(values)}")


if __name__ == "__main__":
    main()

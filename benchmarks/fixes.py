"""Has consolidation learn from real transcripts, and compares its episodes with labelled fixes.

`transcripts` is a folder laid out like ~/.claude, and `labels` one that holds fixes.jsonl. An episode stands for a
labelled failure if the failure's output has its error. It has found that fix if it also
ends in the labelled command. Whether an unlabelled one is worth keeping takes a reader: `--show` prints them all.
"""

import argparse
import json
from pathlib import Path

from rig import Row, read_queries, report, rig

from bridged.text.command_words import Line
from bridged.text.error_signs import sign_of
from bridged.text.failures import plain_lines
from bridged.text.redact import redact
from bridged.text.stored import learned_commands, learned_error


def calls_by_row(folder: Path) -> dict[str, Row]:
    """Each call's command and output, under the ids of both of its rows."""
    calls: dict[str, Row] = {}
    by_row = {}
    for path in folder.rglob("*.jsonl"):
        for line in path.read_bytes().split(b"\n"):
            try:
                row = json.loads(line)
                for block in row["message"]["content"]:
                    call = calls.setdefault(block.get("tool_use_id") or block.get("id"), {"command": "", "output": ""})
                    if block["type"] == "tool_use":
                        call["command"] = block["input"].get("command", "")
                    elif block["type"] == "tool_result":
                        call["output"] = str(block["content"])
                    by_row[row["uuid"]] = call
            except (ValueError, KeyError, TypeError, AttributeError):
                continue
    return by_row


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("transcripts", type=Path)
    options.add_argument("labels", type=Path)
    options.add_argument("--show", action="store_true")
    args = options.parse_args()
    with rig(args.transcripts) as bench:
        run = bench.client.call("consolidate", all_groups=True)
        episodes = [bench.client.call("show", id=change["id"]) for change in run["changes"]]
    calls, labels = calls_by_row(args.transcripts), read_queries(args.labels / "fixes.jsonl")
    for label in labels:
        label["signs"] = set(map(sign_of, plain_lines(redact(calls[label["failed_uuid"]]["output"])[0])))
        label["fix"] = Line(redact(calls.get(label["fixed_uuid"], {}).get("command", ""))[0]).shown
    found, verdicts = set(), []
    for episode in episodes:
        error, [commands] = sign_of(learned_error(episode["description"])), learned_commands(episode["content"])
        its = [label for label in labels if error in label["signs"]]
        right = [label for label in its if label["reusable"] and commands.endswith(label["fix"])]
        found |= {label["failed_uuid"] for label in right}
        verdicts.append("reusable" if right else "otherwise" if its else "unlabelled")
        if args.show:
            print(f"--- {verdicts[-1]}\n{episode['content']}".replace("\n\n", "\n"))
    report("learned episodes", str(len(episodes)))
    report("  with a fix that is labelled reusable", str(verdicts.count("reusable")))
    report("  with another fix, or one that is not", str(verdicts.count("otherwise")))
    report("  of a failure that has no label", str(verdicts.count("unlabelled")))
    report("reusable fixes found", f"{len(found)} of {sum(label['reusable'] for label in labels)}")


if __name__ == "__main__":
    main()

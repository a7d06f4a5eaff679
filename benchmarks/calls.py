"""Plays the tool calls of real transcripts against the corpus: how often bridged speaks, and what that costs.

The transcripts are of other repositories than the notes, so few of their files are in a note. --named-files plays the
opposite extreme, in which every file that is touched is one that the project's notes name.
"""

import json
import random
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

from labelled import workdir
from moments import OURS, said_in, write_cues
from rig import Rig, Row, parser, read_queries, report, rig

from bridged.agents.claude_code.events import EVENTS, moment_of
from bridged.agents.moment import HookCall
from bridged.cues.failures import hidden_error

PROJECTS = 4  # of the largest, and as many of the largest that get cues
LONG = 20  # calls; in a shorter conversation one remark is already over the limit
NEVER_RAN = ("The user doesn't want", "<tool_use_error>", "Permission to use", "[Request interrupted")
FILE_IN_A_NOTE = re.compile(r"`([^\W_][\w./-]*\.(?:go|py|rs|ts|tsx|js|cs|sh|sql|toml|json|ya?ml|proto|tf))[`:]")


@dataclass(frozen=True)
class Sent:
    event: Row
    text: str
    held: bool

    @property
    def kind(self) -> str:
        match self.event["hook_event_name"], self.event.get("tool_name"):
            case "PreToolUse", _:
                return "before a command"
            case "PostToolUseFailure", _:
                return "after a failure"
            case "PostToolUse", "Bash":
                return "after an error that the status hid"
            case "PostToolUse", _:
                return "at a file"
        return "for a subagent"

    @property
    def may_call_the_model(self) -> bool:
        """Only these are searched for. The daemon does not count its calls, so this is an upper bound."""
        moment = moment_of(HookCall(event=json.dumps(self.event)))
        is_hidden = moment.trigger == "output" and hidden_error(moment.command, moment.text)
        return bool(is_hidden or moment.trigger in ("failure", "subagent"))


@dataclass
class Played:
    calls: int = 0
    sent: list[Sent] = field(default_factory=list)
    held_again: int = 0

    @property
    def remarks(self) -> list[Sent]:
        return [each for each in self.sent if each.text]


def replies_in(transcript: Path) -> list[list[Row]]:
    """The calls of each reply of the model, with what came of them. An empty reply stands for a compaction."""
    replies: dict[str, list[Row]] = defaultdict(list)
    calls: dict[str, Row] = {}
    for line in transcript.read_bytes().splitlines():
        try:
            row = json.loads(line)
        except ValueError:
            continue
        if row.get("subtype") == "compact_boundary":
            replies[row["uuid"]] = []
        content = (row.get("message") or {}).get("content")
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                calls[block["id"]] = block | {"cwd": row.get("cwd", ""), "result": {}, "response": None}
                replies[row["message"]["id"]].append(calls[block["id"]])
            elif block["type"] == "tool_result" and (call := calls.get(block["tool_use_id"])):
                call |= {"result": block, "response": row.get("toolUseResult") or block.get("content")}
    return list(replies.values())


def moved(replies: list[list[Row]], cwd: str, files: list[str]) -> list[list[Row]]:
    """Into another folder. If there are `files`, each of the conversation's own becomes one of them."""
    old = next(call["cwd"] for reply in replies for call in reply)
    replies = json.loads(json.dumps(replies).replace(old, cwd)) if old else replies
    drawn: dict[str, str] = defaultdict(cycle(files).__next__)
    for arguments in (call["input"] for reply in replies for call in reply if files):
        if str(arguments.get("file_path")).startswith(f"{cwd}/"):
            arguments["file_path"] = f"{cwd}/{drawn[arguments['file_path']]}"
    return replies


def events_of(reply: list[Row]) -> Iterator[Row]:
    if not reply:
        yield {"hook_event_name": "SessionStart", "source": "compact"}
        return
    results = []
    for call in reply:
        use = {"tool_name": call["name"], "tool_input": call["input"], "tool_use_id": call["id"]}
        content, failed = str(call["result"].get("content", "")), call["result"].get("is_error")
        results.append(use | {"tool_response": content})
        yield use | {"hook_event_name": "PreToolUse"}
        if not call["result"] or (failed and content.startswith(NEVER_RAN)):
            continue
        if call["name"] in ("Agent", "Task"):
            kind = call["input"].get("subagent_type", "general-purpose")
            yield {"hook_event_name": "SubagentStart", "agent_id": call["id"], "agent_type": kind}
        if failed:
            yield use | {"hook_event_name": "PostToolUseFailure", "error": content}
        else:
            yield use | {"hook_event_name": "PostToolUse", "tool_response": call["response"]}
    yield {"hook_event_name": "PostToolBatch", "tool_calls": results}


def is_registered(event: Row) -> bool:
    """To the client, a matcher of plain names is a list of them, and any other is a pattern to search for."""
    if not (matcher := EVENTS[event["hook_event_name"]]):
        return True
    tool = event["tool_name"]
    return tool in matcher.split("|") if re.fullmatch(r"[\w|]+", matcher) else bool(re.search(matcher, tool))


def play(bench: Rig, replies: list[list[Row]], session: str, cwd: str) -> Played:
    played = Played(calls=sum(map(len, replies)))

    def send(event: Row) -> Sent:
        event = event | {"session_id": session, "cwd": cwd}
        played.sent.append(Sent(event, *said_in(bench.client.call("hook", event=json.dumps(event))["output"])))
        return played.sent[-1]

    for event in filter(is_registered, (event for reply in replies for event in events_of(reply))):
        if send(event).held:  # the agent reads the note, and insists
            send({"hook_event_name": "PostToolBatch", "tool_calls": []})
            played.held_again += send(event | {"tool_use_id": f"{event['tool_use_id']}-again"}).held
    return played


def hosts(bench: Rig) -> list[Path]:
    largest = sorted(bench.projects.iterdir(), key=lambda folder: (-len(list(folder.rglob("*.md"))), folder))
    with_cues = {row["path"].partition("/")[0] for row in read_queries(OURS / "cues.jsonl")}
    chosen = largest[:PROJECTS] + [folder for folder in largest if folder.name in with_cues][:PROJECTS]
    return list(dict.fromkeys(chosen))


def play_all(bench: Rig, conversations: list[list[list[Row]]], named_files: bool) -> list[Played]:
    played = []
    for number, (replies, host) in enumerate(zip(conversations, cycle(hosts(bench)))):
        notes = host.rglob("*.md") if named_files else ()
        files = sorted({name for note in notes for name in FILE_IN_A_NOTE.findall(note.read_text())})
        random.Random(number).shuffle(files)
        cwd = workdir(host.name)
        played.append(play(bench, moved(replies, cwd, files), str(number), cwd))
    return played


def summarise(played: list[Played]) -> None:
    hundreds = sum(each.calls for each in played) / 100
    sent, remarks = [one for each in played for one in each.sent], [one for each in played for one in each.remarks]
    report("conversations, calls, events", f"{len(played)}, {100 * hundreds:.0f}, {len(sent)}")
    report("remarks in 100 calls", f"{len(remarks) / hundreds:.2f}")
    for kind, count in sorted(Counter(remark.kind for remark in remarks).items()):
        report(f"  {kind}", f"{count / hundreds:.2f} ({count})")
    again = sum(each.held_again for each in played)
    report("commands held; held again when retried", f"{sum(remark.held for remark in remarks)}; {again}")
    report("characters in 100 calls", f"{sum(len(remark.text) for remark in remarks) / hundreds:.0f}")
    report("events that may call the model", f"{statistics.mean(each.may_call_the_model for each in sent):.1%}")
    long = [each for each in played if each.calls >= LONG]
    over = sum(len(each.remarks) * LONG > each.calls for each in long)
    report(f"conversations of {LONG} calls or more, over one in {LONG}", f"{over} of {len(long)}")
    for measure, worst in (
        ("  the highest rate among them", max(long, key=lambda each: len(each.remarks) / each.calls)),
        ("the most remarks in any conversation", max(played, key=lambda each: (len(each.remarks), -each.calls))),
    ):
        report(measure, f"{len(worst.remarks)} in {worst.calls} calls")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("transcripts", type=Path, help="a folder with Claude Code's *.jsonl, at any depth")
    options.add_argument("--named-files", action="store_true", help="swap each file for one that a note names")
    options.add_argument("--remarks", type=Path, metavar="FILE", help="write what was said there, to be read")
    args = options.parse_args()
    conversations = list(filter(any, map(replies_in, sorted(args.transcripts.rglob("*.jsonl")))))
    if not any(sum(map(len, replies)) >= LONG for replies in conversations):
        options.error(f"no transcript in {args.transcripts} has {LONG} tool calls; give a copy of ~/.claude/projects")
    said = []
    for cues in (False, True):
        print("\nwith cues" if cues else "the notes as they are")
        with rig(args.corpus, args.cache, keep=not cues) as bench:
            if cues:
                write_cues(bench)
            bench.settle()
            summarise(played := play_all(bench, conversations, args.named_files))
            said += [{"cues": cues, "kind": one.kind, **vars(one)} for each in played for one in each.remarks]
            if args.remarks:
                args.remarks.write_text("".join(json.dumps(row) + "\n" for row in said))


if __name__ == "__main__":
    main()

"""Plays real conversations through the hook beside notes on the facts of other software, where any note is noise.

HISTORIES holds NAME/NNN-SESSION.jsonl. Each conversation is dealt one of the corpus's projects, whose notes are then
the only ones. As in real use, a note comes once in a conversation.
"""

import json
import random
import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path

from replay import play
from rig import Rig, Row, parser, report, rig

from bridged.agents.claude_code.slugs import slug_of

_ENOUGH_NOTES = 7
_LONG = 600  # characters
_NOT_FACTS = re.compile(r"^\s*type: feedback", re.M)  # how somebody likes to work may well apply to other software


def facts(corpus: Path) -> dict[str, list[Path]]:
    """By project, for those that have enough."""
    found = defaultdict(list)
    for path in sorted(corpus.glob("projects/*/memory/**/*.md")):
        if path.name != "MEMORY.md" and not _NOT_FACTS.search(path.read_text()):
            found[path.relative_to(corpus).parts[1]].append(path)
    return {project: paths for project, paths in found.items() if len(paths) >= _ENOUGH_NOTES}


def listen(bench: Rig, file: Path, notes: list[Path], counts: Counter[str], said: list[Row]) -> None:
    (top := bench.folder / "code" / file.parent.name).joinpath(".git").mkdir(parents=True, exist_ok=True)
    for old in bench.projects.glob("*"):
        shutil.rmtree(old)
    (folder := bench.projects / slug_of(str(top)) / "memory" / "other").mkdir(parents=True)
    for note in notes:
        shutil.copy(note, folder)
    bench.settle()

    def send(event: Row) -> str:
        if event["hook_event_name"] not in ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure"):
            return ""
        return bench.client.call("hook", event=json.dumps(event), project_dir=str(top))["output"]

    heard = play(bench, file, top, 0, send)
    remarks = {key: text for key, text, _ in heard.remarks if str(folder) in text}
    for key in (key for key in heard.order if key in heard.prompts or key.startswith("after ")):
        prompt, text = heard.prompts.get(key), remarks.get(key, "")
        kinds = ["tool calls"] if prompt is None else ["prompts", *["long prompts"] * (len(prompt) > _LONG)]
        counts.update(kinds)
        counts.update(f"{kind} named" for kind in kinds if text)
        counts.update(f"{kind} quoted" for kind in kinds if f"File: {folder}" in text)
        said += [{"prompt": prompt, "said": text}] if text else []


def main() -> None:
    options = parser(__doc__)
    options.add_argument("histories", type=Path)
    options.add_argument("names", nargs="+", help="of the histories to play")
    options.add_argument("--every", type=int, default=1, help="play only one conversation in so many")
    options.add_argument("--said", type=Path, help="write each remark, with its prompt, to this file as JSON Lines")
    args = options.parse_args()
    projects, rng, counts, said = list(facts(args.corpus).values()), random.Random(1), Counter[str](), list[Row]()
    with rig(None, args.cache, keep=False) as bench:
        for name in args.names:
            for file in sorted((args.histories / name).glob("*.jsonl"))[:: args.every]:
                listen(bench, file, rng.choice(projects), counts, said)
    for kind in ("prompts", "long prompts", "tool calls"):
        named, quoted = (counts[f"{kind} {how}"] / max(counts[kind], 1) for how in ("named", "quoted"))
        report(f"{kind} at which a note is named; is quoted", f"{named:.4f}; {quoted:.4f} of {counts[kind]:,}")
    if args.said:
        args.said.write_text("".join(json.dumps(each) + "\n" for each in said))


if __name__ == "__main__":
    main()

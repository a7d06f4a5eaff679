"""recap, and how a conversation is printed."""

import textwrap

from bridged.cli.command import FIND, operation, project_name
from bridged.cli.output import age, dim, highlighted, paint, plain, rows, say, short_path, tell
from bridged.conversations.operations import RECAP
from bridged.wire.protocol import Message

SECTION = FIND

_SPEAKERS = {
    "answer": "Agent",
    "task": "Task",
    "script": "Script",
    "title": "Title",
    "command": "Ran",
    "edit": "Edited",
    "error": "Error",
    "paste": "Pasted",
    "pull": "Pull request",
}
_MAX_FILES = 12
_GONE = "Its folder has gone, so this makes an empty one at that path."


def setting_of(turn: Message, time: str) -> str:
    where = short_path(turn["cwd"]) if turn["cwd"] else project_name(turn["project"])
    branch = [f"on {turn['branch']}"] if turn["branch"] else []
    return " · ".join([f"{time[:10]} ({age(time)})", turn["agent"], where, *branch])


def show_hit(number: int, hit: Message) -> None:
    say(f"{number:>2}. {paint(hit['title'], bold=True)}")
    say("    " + dim(setting_of(hit, hit["modified"])))
    speaker = _SPEAKERS.get(hit["type"], "You")
    asker, agent = ("Task", "Subagent") if hit["subagent"] else ("You", "Agent")
    speaker = agent if speaker == "Agent" else speaker
    if hit["prompt"] and speaker not in ("You", "Task", "Script"):
        say(highlighted(f"{asker}: {textwrap.shorten(hit['prompt'], 200, placeholder='…')}", [], "    "))
    shift = len(speaker) + 2
    say(highlighted(f"{speaker}: {hit['snippet']}", [(a + shift, b + shift) for a, b in hit["highlights"]], "    "))
    if hit["answer"] and speaker in ("You", "Task", "Script"):
        say(highlighted(f"{agent}: {textwrap.shorten(hit['answer'], 280, placeholder='…')}", [], "    "))
    show_why(hit)
    _show_ways(hit)


def show_why(hit: Message) -> None:
    if hit["explain"]:
        say(f"    {'; '.join(hit['reasons'])}\n    score {hit['score']:.3f}")
        for name, signal in hit["explain"].items():
            if signal["value"]:
                say(f"      {signal['adds']:+.3f}  {name} {dim(format(signal['value'], '.3g'))}")


def _show_ways(turn: Message) -> None:
    say(f"    {dim('read')}   bridgectl show {paint(turn['id'], 'cyan')}")
    say(f"    {dim('resume')} {plain(turn['resume'])}")
    if turn["folder_gone"]:
        say(f"{'':11}{dim(_GONE)}")
    say()


def show_turns(conversation: Message) -> None:
    say(paint(conversation["title"], bold=True))
    facts = {
        "about": setting_of(conversation, conversation["modified"]),
        "file": f"{short_path(conversation['path'])}:{conversation['line']}",
        "resume": conversation["resume"],
    } | ({"": _GONE} if conversation["folder_gone"] else {})
    rows((label, plain(value)) for label, value in facts.items())
    say(f"\n{plain(conversation['content'])}\n")
    rows((way, f"bridgectl show {conversation[way]}") for way in ("earlier", "later") if conversation[way])


@operation(RECAP, "recap", "recap --project ~/code/shop -n 1")
def recap(result: Message) -> None:
    for ending in result["conversations"]:
        say(paint(setting_of(ending, ending["time"]) + (" · run by a script" if ending["scripted"] else ""), bold=True))
        files = ending["files"]
        parts = {
            "Request": ending["request"],
            "Last request": ending["last_request"] * (ending["last_request"] != ending["request"]),
            "Last answer": ending["answer"] or "None: the conversation stopped first.",
            "Changed": ", ".join(files[:_MAX_FILES])
            + f" and {len(files) - _MAX_FILES} more" * bool(files[_MAX_FILES:]),
        }
        for label, text in parts.items():
            if text:
                say(f"  {dim(label)}\n{textwrap.indent(plain(text), '    ')}")
        say()
        _show_ways(ending)
    if not (result["conversations"] or result["notices"]):
        tell("There is no conversation of this project. `bridgectl list --kind conversation` lists those of all.")
    for notice in result["notices"]:
        tell(notice)

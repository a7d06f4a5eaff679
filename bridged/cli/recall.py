"""recalls and stats: what the hook has said or would say, and what came of it."""

from typing import Any

import click

from bridged.cli.command import STEER, ask, command, operation, project_name
from bridged.cli.output import age, count, dim, paint, plain, rows, say, tell, usage_in_words
from bridged.recall.operations import RECALL, RECALLS, STATS, Preview
from bridged.wire.protocol import Message

SECTION = STEER

_OCCASIONS = {"prompt": "a prompt", "command": "a command", "file": "a file", "subagent": "a subagent"}
_OCCASIONS |= {"start": "a conversation's start", "edit": "an edit"}
_OCCASIONS |= dict.fromkeys(("failure", "output"), "a failed command")
_AFTER_A_HOLD = {"changed": ", and then changed", "overridden": ", and then run anyway"}


def _show_trial(result: Message) -> None:
    """Only what the agent would get goes to standard output."""
    (say if result["context"] else tell)(plain(result["context"]) or "Nothing would be recalled for that.")
    for memory in result["memories"]:
        tell(f"\nWhy {plain(memory['title'])}: {plain('; '.join(memory['reasons']))}.")
    if result["near"]:
        tell("\nThe nearest of the rest, and what stopped each:")
    for miss in result["near"]:
        tell(f"  {miss['id']}  {plain(miss['title'])}: {plain(miss['reason'])}")
    for notice in result["notices"]:
        tell(plain(notice))


def _show_recalls(result: Message) -> None:
    if "context" in result:
        _show_trial(result)
        return
    for recall in result["recalls"]:
        occasion = _OCCASIONS.get(recall["moment"], recall["event"])
        held = f", which was held{_AFTER_A_HOLD.get(recall['outcome'], '')}" if recall["held"] else ""
        held += "; it was run later" * (recall["ran"] and recall["outcome"] != "overridden")
        agent = dim(f"  {recall['agent']}") if recall["agent"] else ""
        say(
            f"{paint(age(recall['time']), bold=True)}, for {occasion} in {project_name(recall['project'])}{held}{agent}"
        )
        for memory in (*recall["memories"], *recall["pointers"]):
            why = "; ".join(memory["reasons"][bool(memory["cue"]) :])
            sure = f'by its cue "{plain(memory["cue"])}"' if memory["cue"] else f"{memory['confidence']:.0%} sure"
            pointed = ", so only pointed to" if memory in recall["pointers"] else ""
            pointed += "; the agent then read it" * (memory["outcome"] == "followed")
            title = plain(memory["title"]) + " (since deleted)" * memory["gone"] + " (now muted)" * memory["muted"]
            say(f"  {dim(memory['id'])}  {title}  {sure}{pointed}")
            if why:
                say(f"  {' ' * len(memory['id'])}  {dim(why)}")
        if recall["recap"]:
            say("  a recap of where the last conversation stopped")
        if recall["traps"]:
            say(f"  {count(len(recall['traps']), 'trap')}, which `bridgectl rules` lists")
        if recall["nudge"]:
            say(f"  a nudge to store a rule, since you said much the same before: bridgectl show {recall['nudge']}")
        for turn in recall["earlier"]:
            say(f"  an earlier conversation that dealt with this: bridgectl show {turn}")
        if recall["turn"]:
            say(dim(f"  the turn: bridgectl show {recall['turn']}"))
        if recall["elsewhere"]:
            say("  one line, saying that a search would find a match outside the project")
    for notice in result["notices"]:
        tell(plain(notice))
    if not (result["recalls"] or result["notices"]):
        tell("Nothing has been recalled yet. `bridgectl doctor` checks that the hooks are in place.")


@command(
    RECALLS,
    _show_recalls,
    "recalls -n 5",
    'recalls --prompt "add a retry to the upload test"',
    'recalls --prompt "ok, do it" --after "Shall I add lodash with npm?"',
    'recalls --command "npm install lodash"',
    "recalls --file src/billing/tax.py",
    'recalls --file src/cart.py --adds "import redis"',
    "recalls --start",
    takes=Preview,
)
def recalls(limit: int, all_groups: bool, project: str | None, **moment: Any) -> Message:
    """With --start, --prompt, --command, --file or --error it tries that instead, and runs and records nothing."""
    if all(value in (None, False) for value in moment.values()):
        return ask(RECALLS, limit=limit, project=project, all_groups=all_groups)
    return ask(RECALL, project=project, all_groups=all_groups, **moment)


_MOMENTS = {
    "prompt": "prompt",
    "command": "command",
    "output": "command result",
    "failure": "failed command",
    "file": "file",
    "edit": "edit",
    "subagent": "subagent",
    "start": "conversation start",
}
_BESIDES = {"rule": "listed rule", "trap": "trap", "nudge": "nudge", "earlier": "earlier conversation"}


def _title(memory: Message) -> str:
    return plain(memory["title"]) + ("  " + paint("muted", "yellow") if memory["muted"] else "")


def _moments(moments: dict[str, int]) -> str:
    named = [count(moments[kind], noun) for kind, noun in _MOMENTS.items() if kind in moments]
    others = sum(number for kind, number in moments.items() if kind not in _MOMENTS)
    return f"{sum(moments.values()):,}: " + ", ".join(named + [count(others, "other")] * bool(others))


def _holds(result: Message) -> str:
    followed = f"; by the next turn {result['changed']:,} changed, {result['overridden']:,} run anyway"
    return count(result["held"], "call") + followed * bool(result["held"])


def _time(hook: Message) -> str:
    at_a_prompt = f", {hook['prompt_mean']:g} ms at a prompt" if hook["prompt_mean"] is not None else ""
    most = f"; 95% under {hook['p95_under']} ms" if hook["p95_under"] else ""
    return f"{hook['total'] / 1000:,.2f} s in all; on average {hook['mean']:g} ms{at_a_prompt}{most}"


@operation(STATS, "stats", "stats --project . --since 7d")
def stats(result: Message) -> None:
    for notice in result["notices"]:
        tell(notice)
    if not result["moments"]:
        when = f"since {result['since']}" if click.get_current_context().params["since"] else "yet"
        tell(f"bridged has seen nothing of your agent {when}. It counts as you send prompts.")
        tell("If you have sent some, `bridgectl doctor` checks that the hooks are in place.")
        return
    where = project_name(result["project"]) if result["project"] else "All projects"
    say(paint(f"{where}, since {result['since']}", bold=True))
    facts = {
        "moments": _moments(result["moments"]),
        "spoke at": f"{result['recalls']:,} of them, adding {count(result['characters'], 'character')}",
        "quoted": count(result["quoted"], "note"),
        "pointed to": f"{count(result['pointed'], 'note')}, and the agent read {result['followed']:,}",
        "besides": ", ".join(count(result["said"].get(kind, 0), noun) for kind, noun in _BESIDES.items()),
        "held": _holds(result),
        "hook's time": _time(result["hook_ms"]),
        "": dim("inside the daemon; starting the hook's process is not counted"),
    }
    rows(facts.items())
    if len(result["projects"]) > 1:
        say("\n" + paint("By project", bold=True))
        say(dim("   moments   quoted  pointed     held  characters"))
        for each in result["projects"]:
            numbers = (sum(each["moments"].values()), each["quoted"], each["pointed"], each["held"])
            columns = "".join(f"{n:>9,}" for n in numbers)
            say(f" {columns}{each['characters']:>12,}  {project_name(each['project'])}")
    if result["most"]:
        say("\n" + paint("Came most", bold=True))
    for memory in result["most"]:
        say(f"  {dim(memory['id'])}  {_title(memory)}  {dim(usage_in_words(memory))}")
    if result["never"]:
        say("\n" + paint(f"Never came: {count(result['never_total'], 'memory')}, the oldest first", bold=True))
    for memory in result["never"]:
        say(f"  {dim(memory['id'])}  {_title(memory)}  {dim('changed ' + age(memory['modified']))}")

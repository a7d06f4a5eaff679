"""stats: what was recalled, what it cost, and what came of it."""

import click

from bridged.cli.command import limit, operation, project_name
from bridged.cli.output import age, count, dim, paint, plain, rows, say, tell
from bridged.wire.protocol import Message

_MOMENTS = {
    "prompt": "prompt",
    "command": "command",
    "output": "command result",
    "failure": "failed command",
    "file": "file",
    "subagent": "subagent",
    "start": "conversation start",
}
_OF_A_MEMORY = {
    "quoted": "quoted",
    "pointed": "pointed to",
    "followed": "followed",
    "held": "held a command",
    "changed": "command changed",
    "overridden": "run anyway",
    "worked": "worked again",
}


def usage_in_words(counts: Message) -> str:
    return ", ".join(f"{label} {counts[name]:,}" for name, label in _OF_A_MEMORY.items() if counts.get(name))


def _title(memory: Message) -> str:
    return plain(memory["title"]) + ("  " + paint("muted", "yellow") if memory["muted"] else "")


def _moments(moments: dict[str, int]) -> str:
    named = [count(moments[kind], noun) for kind, noun in _MOMENTS.items() if kind in moments]
    others = sum(number for kind, number in moments.items() if kind not in _MOMENTS)
    return f"{sum(moments.values()):,}: " + ", ".join(named + [count(others, "other")] * bool(others))


def _holds(result: Message) -> str:
    rest = result["held"] - result["changed"] - result["overridden"]
    followed = f": {result['changed']:,} changed, {result['overridden']:,} run anyway, {rest:,} with no command after"
    return count(result["held"], "command") + followed * bool(result["held"])


def _time(hook: Message) -> str:
    at_a_prompt = f", {hook['prompt_mean']:g} ms at a prompt" if hook["prompt_mean"] is not None else ""
    most = f"; 95% under {hook['p95_under']} ms" if hook["p95_under"] else ""
    return f"{hook['total'] / 1000:,.2f} s in all; on average {hook['mean']:g} ms{at_a_prompt}{most}"


@operation("stats", "stats", "stats --project . --since 7d")
@click.option("--project", metavar="PROJECT", help="Only this project: a path, a slug or a name.")
@click.option("--since", metavar="DATE", help="From the day of a date (2026-03-31) or an age (7d).")
@limit(10, help="How many of the notes that come most, and never.")
def stats(result: Message) -> None:
    """Count what was recalled, its cost, and what came of it."""
    for notice in result["notices"]:
        tell(notice)
    if not result["moments"]:
        when = f"since {result['since']}" if click.get_current_context().params["since"] else "yet"
        tell(f"bridged has seen nothing of your agent {when}. It counts as you send prompts.")
        tell("If you have sent some, `bridgectl doctor` checks that the hooks are in place.")
        return
    say(
        paint(
            f"{project_name(result['project']) if result['project'] else 'All projects'}, since {result['since']}",
            bold=True,
        )
    )
    facts = {
        "moments": _moments(result["moments"]),
        "spoke at": f"{result['recalls']:,} of them, adding {count(result['characters'], 'character')}",
        "quoted": count(result["quoted"], "note"),
        "pointed to": f"{count(result['pointed'], 'note')}, and the agent read {result['followed']:,}",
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
            say(
                " "
                + "".join(f"{n:>9,}" for n in numbers)
                + f"{each['characters']:>12,}  {project_name(each['project'])}"
            )
    if result["most"]:
        say("\n" + paint("Came most", bold=True))
    for memory in result["most"]:
        say(f"  {dim(memory['id'])}  {_title(memory)}  {dim(usage_in_words(memory))}")
    if result["never"]:
        say("\n" + paint(f"Never came: {count(result['never_total'], 'memory')}, the oldest first", bold=True))
    for memory in result["never"]:
        say(f"  {dim(memory['id'])}  {_title(memory)}  {dim('changed ' + age(memory['modified']))}")

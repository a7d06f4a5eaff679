"""recalls: what the hook has said, or would say."""

from typing import Any

import click

from bridged.cli.command import all_groups, ask, command, limit, project_name
from bridged.cli.output import age, dim, paint, plain, say, tell
from bridged.wire.protocol import Message

_OCCASIONS = {"prompt": "a prompt", "command": "a command", "file": "a file", "subagent": "a subagent"}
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
        say(f"{paint(age(recall['time']), bold=True)}, for {occasion} in {project_name(recall['project'])}{held}")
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
        if recall["turn"]:
            say(dim(f"  the turn: bridgectl show {recall['turn']}"))
        if recall["elsewhere"]:
            say("  one line, saying that a search would find a match outside the project")
    for notice in result["notices"]:
        tell(plain(notice))
    if not (result["recalls"] or result["notices"]):
        tell("Nothing has been recalled yet. `bridgectl doctor` checks that the hooks are in place.")


@command(
    "recalls",
    _show_recalls,
    "recalls -n 5",
    'recalls --prompt "add a retry to the upload test"',
    'recalls --prompt "ok, do it" --after "Shall I add lodash with npm?"',
    'recalls --command "npm install lodash"',
    "recalls --file src/billing/tax.py",
)
@limit(20)
@click.option("--prompt", metavar="TEXT", help="Show instead what would be recalled for this prompt, here.")
@click.option("--after", metavar="TEXT", help="The agent's answer that the prompt follows.")
@click.option("--command", metavar="LINE", help="What would be said before this command. It is not run.")
@click.option("--file", metavar="PATH", help="What would come with this file.")
@click.option("--error", metavar="TEXT", help="What would come after a command failed with this.")
@click.option("--project", metavar="PROJECT", help="Another project than this one: a path, a slug or a name.")
@all_groups
def recalls(limit: int, all_groups: bool, project: str | None, **moment: Any) -> Message:
    """Show what was recalled and why, or try a prompt or a command."""
    if all(value is None for value in moment.values()):
        return ask("recalls", limit=limit, project=project, all_groups=all_groups)
    return ask("recall", project=project, all_groups=all_groups, **moment)

"""recalls, mute, unmute and scope."""

from typing import Any

import click

from bridged.cli.command import all_groups, ask, command
from bridged.cli.output import age, dim, paint, plain, say, tell
from bridged.protocol import Message

_OCCASIONS = {"UserPromptSubmit": "a prompt", "PostToolUseFailure": "a failed command", "SubagentStart": "a subagent"}


def _show_recalls(result: Message) -> None:
    if "context" in result:
        (say if result["context"] else tell)(plain(result["context"]) or "Nothing would be recalled for that prompt.")
        return
    for recall in result["recalls"]:
        occasion = _OCCASIONS.get(recall["event"], recall["event"])
        say(f"{paint(age(recall['time']), bold=True)}, for {occasion} in {plain(recall['project'])}")
        for memory in recall["memories"]:
            why = ", ".join(f"{name} {value:.2g}" for name, value in memory["why"].items())
            say(f"  {dim(memory['id'])}  {plain(memory['title'])}  {memory['confidence']:.0%} sure")
            say(f"  {' ' * len(memory['id'])}  {dim(why)}")
        if recall["elsewhere"]:
            say("  one line, saying that a search would find a match outside the project")
    if not result["recalls"]:
        tell("Nothing has been recalled yet. `bridgectl doctor` checks that the hooks are in place.")


@command("recalls", _show_recalls, "recalls -n 5", 'recalls --prompt "add a retry to the upload test"')
@click.option("-n", "--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="How many.")
@click.option("--prompt", metavar="TEXT", help="Show instead what would be recalled for this prompt, here.")
@all_groups
def recalls(prompt: str | None, **chosen: Any) -> Message:
    """Show what was recalled for your prompts lately, and why."""
    return ask("recalls", **chosen) if prompt is None else ask("recall", prompt=prompt)


def _show_marked(result: Message) -> None:
    where = "every project of its group" if result["scope"] == "all" else "its own project"
    fate = "muted: it is never recalled, and search still finds it" if result["muted"] else f"recalled in {where}"
    say(f"{paint(result['title'], bold=True)} is {fate}.")


@command("mute", _show_marked, "mute n3f9a1c27b04e")
@click.argument("id")
@all_groups
def mute(**chosen: Any) -> Message:
    """Never recall a memory for a prompt; search still finds it."""
    return ask("mute", **chosen)


@command("unmute", _show_marked, "unmute n3f9a1c27b04e")
@click.argument("id")
@all_groups
def unmute(**chosen: Any) -> Message:
    """Let a muted memory be recalled again."""
    return ask("unmute", **chosen)


@command("scope", _show_marked, "scope n3f9a1c27b04e all")
@click.argument("id")
@click.argument("scope", type=click.Choice(["all", "project"]))
@all_groups
def scope(**chosen: Any) -> Message:
    """Recall a memory in every project of its group, or only its own."""
    return ask("scope", **chosen)

"""recalls: what the hook has said, or would say."""

from typing import Any

import click

from bridged.cli.command import all_groups, ask, command, limit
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
@limit(20)
@click.option("--prompt", metavar="TEXT", help="Show instead what would be recalled for this prompt, here.")
@all_groups
def recalls(prompt: str | None, **chosen: Any) -> Message:
    """Show what was recalled for your prompts lately, and why."""
    return ask("recalls", **chosen) if prompt is None else ask("recall", prompt=prompt)

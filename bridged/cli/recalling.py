"""The commands that show and steer what the hook hands over."""

from typing import Any

import click

from bridged.cli.command import all_groups, ask, command
from bridged.cli.output import age, count, dim, paint, plain, say, short_path, tell
from bridged.protocol import Message

_OCCASIONS = {"UserPromptSubmit": "a prompt", "PostToolUseFailure": "a failed command", "SubagentStart": "a subagent"}


def _show_recalls(result: Message) -> None:
    if "context" in result:
        (say if result["context"] else tell)(plain(result["context"]) or "That prompt would get nothing.")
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
@click.option("--prompt", metavar="TEXT", help="Show instead what this prompt would get in this project.")
@all_groups
def recalls(prompt: str | None, **chosen: Any) -> Message:
    """Show what the hook handed over lately, and why."""
    return ask("recalls", **chosen) if prompt is None else ask("recall", prompt=prompt)


def _show_marked(result: Message) -> None:
    where = "every project of its group" if result["scope"] == "all" else "its own project"
    fate = "muted: the hook leaves it out, and search still finds it" if result["muted"] else f"recalled in {where}"
    say(f"{paint(result['title'], bold=True)} is {fate}.")


@command("mute", _show_marked, "mute n3f9a1c27b04e")
@click.argument("id")
@all_groups
def mute(**chosen: Any) -> Message:
    """Keep a memory out of the hook, until unmute."""
    return ask("mute", **chosen)


@command("unmute", _show_marked, "unmute n3f9a1c27b04e")
@click.argument("id")
@all_groups
def unmute(**chosen: Any) -> Message:
    """Let the hook hand a muted memory over again."""
    return ask("unmute", **chosen)


@command("scope", _show_marked, "scope n3f9a1c27b04e all")
@click.argument("id")
@click.argument("scope", type=click.Choice(["all", "project"]))
@all_groups
def scope(**chosen: Any) -> Message:
    """Recall a memory in every project of its group, or only its own."""
    return ask("scope", **chosen)


def _show_linked(result: Message) -> None:
    amount = count(result["memories"], "memory")
    if result["project"]:
        say(f"{short_path(result['old'])} is now part of {plain(result['project'])}, with {amount}.")
    else:
        say(f"{short_path(result['old'])} is no longer linked.")


@command(
    "link",
    _show_linked,
    "link ~/code/old-name",
    "link -home-me-code-old-name",
    "link ~/Sync/laptop-memory/shop",
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},  # a slug starts with a dash
)
@click.argument("old")
@click.option("--remove", is_flag=True, help="Undo the link.")
@all_groups
def link(**chosen: Any) -> Message:
    """Join an old slug, or a folder of notes, to this project.

    Run it in a repository that was renamed or moved. OLD is its old path or slug, or a memory folder copied from
    another machine. No file is moved.
    """
    return ask("link", **chosen)


def _show_projects(result: Message) -> None:
    for project in result["projects"]:
        group = f"  group {plain(project['group'])}" if project["group"] else ""
        say(f"{project['memories']:>6,}  {plain(project['slug'])}  {dim(' '.join(project['paths']))}{group}".rstrip())
    if not result["projects"]:
        tell("No project has any memory yet.")


@command("projects", _show_projects)
@all_groups
def projects(**chosen: Any) -> Message:
    """List the projects, and how many memories each has."""
    return ask("projects", **chosen)


@command("mcp")
def mcp() -> None:
    """Serve the MCP tools on stdin and stdout, for Claude Code."""
    from bridged.mcp.server import serve

    serve()

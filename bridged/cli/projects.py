"""link and projects."""

from typing import Any

import click

from bridged.cli.command import all_groups, ask, command
from bridged.cli.output import count, dim, plain, say, short_path, tell
from bridged.protocol import Message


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
        tell("No project has any memory yet. `bridgectl status` shows where bridged looks.")


@command("projects", _show_projects)
@all_groups
def projects(**chosen: Any) -> Message:
    """List the projects, and how many memories each has."""
    return ask("projects", **chosen)

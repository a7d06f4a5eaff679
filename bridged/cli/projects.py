"""link and projects."""

import click

from bridged.cli.command import operation, project_name
from bridged.cli.output import count, dim, plain, say, short_path, tell
from bridged.wire.protocol import Message


@operation(
    "link",
    "link ~/code/old-name",
    "link -home-me-code-old-name",
    "link ~/Sync/laptop-memory/shop",
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},  # a slug starts with a dash
)
@click.argument("old")
@click.option("--remove", is_flag=True, help="Undo the link.")
def link(result: Message) -> None:
    """Join an old slug, or a folder of notes, to this project.

    Run it in a repository that was renamed or moved. OLD is its old path or slug, or a memory folder copied from
    another machine. No file is moved.
    """
    amount = count(result["memories"], "memory")
    if result["project"]:
        say(f"{short_path(result['old'])} is now part of {project_name(result['project'])}, with {amount}.")
    else:
        say(f"{short_path(result['old'])} is no longer linked.")


@operation("projects")
def projects(result: Message) -> None:
    """List the projects, and how many memories each has."""
    if result["projects"]:
        tell("Each project's number of memories, its name, and where it is:")
    for project in result["projects"]:
        group = f"  group {plain(project['group'])}" if project["group"] else ""
        group += "  paused" * project.get("paused", False)
        talks = f"  {count(project['conversations'], 'conversation')}" * bool(project["conversations"])
        where = dim(" ".join([*map(short_path, project["paths"]), project["slug"]]))
        say(f"{project['memories']:>6,}  {plain(project['name'])}  {where}{talks}{group}")
    if not result["projects"]:
        tell("No project has any memory yet. `bridgectl status` shows where bridged looks.")

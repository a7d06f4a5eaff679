"""pause and resume."""

import click

from bridged.cli.command import operation, project_name
from bridged.cli.output import age, say
from bridged.wire.protocol import Message

project = click.option("--project", metavar="PROJECT", help="A path, a slug or a name, instead of this project.")


@operation("pause", "pause", "pause --project ~/code/shop")
@project
def pause(result: Message) -> None:
    """Stop recall and the reading of conversations in a project.

    It covers the project's worktrees and subfolders. What is said until `resume` is never indexed.
    Notes are still indexed, and search still works.
    """
    name = project_name(result["project"])
    if result["changed"]:
        say(f"{name} is paused, with its worktrees and subfolders. `bridgectl resume` ends the pause.")
        say("Nothing is recalled there, and what is said meanwhile is never indexed.")
    else:
        say(f"{name} is already paused; that began {age(result['since'])}. `bridgectl resume` ends the pause.")


@operation("resume", "resume", "resume --project shop")
@project
def resume(result: Message) -> None:
    """End a project's pause."""
    name = project_name(result["project"])
    if result["changed"]:
        say(f"{name} is resumed. What was said during the pause stays out of bridged.")
    else:
        say(f"{name} is not paused. `bridgectl status` lists the projects that are.")

"""link, projects, pause and resume."""

from bridged.cli.command import STEER, operation, project_name
from bridged.cli.output import age, count, dim, plain, say, short_path, tell
from bridged.projects.operations import LINK, PAUSE, PROJECTS, RESUME
from bridged.wire.protocol import Message

SECTION = STEER


@operation(
    LINK,
    "link ~/code/old-name",
    "link -home-me-code-old-name",
    "link ~/Sync/laptop-memory/shop",
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},  # a slug starts with a dash
)
def link(result: Message) -> None:
    """Run it in a repository that was renamed or moved. OLD is its old path or slug, or a memory folder copied from
    another machine. No file is moved.
    """
    amount = count(result["memories"], "memory")
    if result["project"]:
        say(f"{short_path(result['old'])} is now part of {project_name(result['project'])}, with {amount}.")
    else:
        say(f"{short_path(result['old'])} is no longer linked.")


@operation(PROJECTS)
def projects(result: Message) -> None:
    if result["projects"]:
        tell("Each project's number of memories, its name, and where it is:")
    for project in result["projects"]:
        group = f"  group {plain(project['group'])}" if project["group"] else ""
        group += "  paused" * project["paused"]
        talks = f"  {count(project['conversations'], 'conversation')}" * bool(project["conversations"])
        where = dim(" ".join([*map(short_path, project["paths"]), project["slug"]]))
        say(f"{project['memories']:>6,}  {plain(project['name'])}  {where}{talks}{group}")
    if not result["projects"]:
        tell("No project has any memory yet. `bridgectl status` shows where bridged looks.")


@operation(PAUSE, "pause", "pause --project ~/code/shop")
def pause(result: Message) -> None:
    """It covers the project's worktrees and subfolders. What is said until `resume` is never indexed.
    Notes are still indexed, and search still works.
    """
    name = project_name(result["project"])
    if result["changed"]:
        say(f"{name} is paused, with its worktrees and subfolders. `bridgectl resume` ends the pause.")
        say("Nothing is recalled there, and what is said meanwhile is never indexed.")
    else:
        say(f"{name} is already paused; that began {age(result['since'])}. `bridgectl resume` ends the pause.")


@operation(RESUME, "resume", "resume --project shop")
def resume(result: Message) -> None:
    name = project_name(result["project"])
    if result["changed"]:
        say(f"{name} is resumed. What was said during the pause stays out of bridged.")
    else:
        say(f"{name} is not paused. `bridgectl status` lists the projects that are.")

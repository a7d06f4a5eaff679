"""pause and resume."""

import contextlib
import math
import os

from bridged import operations as ops
from bridged.errors import BadRequest, BridgedError, NotFound
from bridged.projects.callers import Caller, caller_at
from bridged.projects.names import ProjectNames, absolute, is_path, no_such_project
from bridged.projects.pauses import Pauses
from bridged.repositories import checkout_of
from bridged.sources.conversations import Conversations

_PATIENCE_SECONDS = 3  # for the transcripts to be read, so that what the pause holds is marked before they can change


def pause(args: ops.Pause, names: ProjectNames, pauses: Pauses) -> ops.Paused:
    project, root = _meant(args, names, pauses)
    if root:
        names.caller.projects.learn(project, root)
    changed = pauses.pause(project)
    period = pauses.current(project)
    return ops.Paused(project, True, changed, ops.timestamp(period.start) if period else None)


def resume(args: ops.Pause, names: ProjectNames, pauses: Pauses, conversations: Conversations) -> ops.Paused:
    caller = names.caller
    project, root = _meant(args, names, pauses)
    changed = pauses.resume(project, root)
    if around := pauses.current(project, root):
        owner = caller.projects.current_name(around.project)
        is_plain_subfolder = not (changed or args.project) and checkout_of(root) is None
        if not (is_plain_subfolder and caller.sees(owner)):
            how = f"`bridgectl resume --project={owner}`" if caller.sees(owner) else "`bridgectl resume` in that folder"
            raise BridgedError(f"{project} stays paused along with a folder around it; run {how}")
        project, changed = owner, pauses.resume(owner)
    if changed:
        with contextlib.suppress(TimeoutError, BridgedError):  # status says what is wrong with them
            conversations.catch_up().result(_PATIENCE_SECONDS)
    return ops.Paused(project, False, changed, None)


def paused_projects(caller: Caller, pauses: Pauses) -> list[ops.PausedProject]:
    """Those that the caller sees, and its own if a folder around it is paused."""
    running = (period for period in reversed(pauses.periods) if period.end == math.inf)
    starts = {caller.projects.current_name(period.project): period.start for period in running}
    starts = {project: start for project, start in starts.items() if caller.sees(project)}
    own = pauses.current(caller.project, caller.root or "")
    if caller.project and own and caller.projects.current_name(own.project) not in starts:
        starts[caller.project] = own.start
    return [ops.PausedProject(project, ops.timestamp(start)) for project, start in sorted(starts.items())]


def _meant(args: ops.Pause, names: ProjectNames, pauses: Pauses) -> tuple[str, str]:
    """The project, and its root if a folder named it. One behind a wall is taken not to exist."""
    caller, projects, name = names.caller, names.caller.projects, args.project
    if name is None:
        if not (caller.project and caller.root):
            raise BadRequest("name a project, or send its folder as cwd")
        return caller.project, caller.root
    project = names.loose(name) if name.strip() else ""
    path = absolute(name, caller.cwd)
    if is_path(name) and os.path.isdir(path) and not path.startswith(os.path.join(projects.claude, "projects", "")):
        there = caller_at(path, projects)
        if there.project and there.root and caller.is_among(frozenset([there.group])):
            return project if there.root == caller.root else there.project, there.root
    elif project and caller.sees(project):
        is_known = project in projects.paths() or project in names.with_memories() or pauses.of(project)
        if is_known or project == caller.project or os.path.isdir(os.path.dirname(projects.folder_of(project))):
            return project, ""
        if caller.project and caller.root and name == os.path.basename(caller.root):
            return caller.project, caller.root
    raise NotFound(no_such_project(name))

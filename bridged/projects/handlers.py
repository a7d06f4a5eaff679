"""link, projects, pause and resume."""

import contextlib
import math
import os
from dataclasses import dataclass

from bridged.agents.agent import MEMORY_FOLDER
from bridged.conversations.archive import Archives
from bridged.conversations.reader import Conversations
from bridged.feedback.standings import Standings
from bridged.host.repositories import checkout_of
from bridged.notes.hints import Hints
from bridged.projects import operations as ops
from bridged.projects.callers import Caller, caller_at
from bridged.projects.labels import labels
from bridged.projects.names import ProjectNames, absolute, is_path, no_such_project
from bridged.projects.pauses import Pauses
from bridged.projects.records import Folder
from bridged.search.view import View
from bridged.wire.errors import BadRequest, BridgedError, NotFound
from bridged.wire.records import Args, timestamp

_PATIENCE_SECONDS = 3  # for the transcripts to be read, so that what the pause holds is marked before they can change


@dataclass(frozen=True)
class ProjectHandlers:
    hints: Hints
    pauses: Pauses
    archive: Archives
    conversations: Conversations

    @ops.LINK.handler
    def link(self, args: ops.LinkProject, view: View) -> ops.Linked:
        caller, projects, records = view.caller, view.projects, view.projects.records
        if not (caller.project and caller.root):
            raise BadRequest("link joins something to the current project; send that project's folder as cwd")
        self.hints.rescan().result()
        before = view.names.with_memories().get(caller.project, 0)
        old = _what_to_link(args, view.names, view.standings)
        if args.remove:
            owner = records.folders[old].project if old in records.folders else records.links.get(old)
            if not (owner and caller.sees(owner)):
                raise NotFound(f"{old} is not linked to any project; give it as you gave it to `bridgectl link`")
            (records.drop_folder if is_path(old) else records.drop_link)(old)
        elif old == caller.project:
            raise BadRequest(f"{old} is this project; run link in the new place, and name the old one")
        elif _crosses_a_wall(old, caller):
            raise BadRequest(f"{old} is in another group; add --all-groups to move its notes across the wall")
        else:
            projects.learn(caller.project, caller.root)
            if is_path(old):
                records.put_folder(Folder(old, caller.project, old, "linked"))
            else:
                records.put_link(old, caller.project)
        projects.reload()
        self.hints.rescan().result()
        moved = abs(view.names.with_memories().get(caller.project, 0) - before)
        return ops.Linked(old, None if args.remove else caller.project, moved)

    @ops.PROJECTS.handler
    def projects(self, args: Args, view: View) -> ops.ProjectList:
        caller, projects, counts = view.caller, view.projects, view.names.with_memories()
        if caller.project and caller.root and os.path.exists(os.path.join(caller.root, ".git")):
            projects.learn(caller.project, caller.root)
        places, links = projects.paths(), projects.records.links
        conversations = self.archive(view).per_project()
        slugs = sorted({*counts, *conversations, *filter(caller.sees, places)} - links.keys())
        called = labels({slug: sorted(places.get(slug, ())) for slug in slugs})
        listed = [
            ops.Project(
                slug=slug,
                paths=sorted(places.get(slug, ())),
                remote=next(filter(None, places.get(slug, {}).values()), None),
                group=projects.group_of(slug),
                memories=counts.get(slug, 0),
                paused=self.pauses.is_paused(slug),
                name=called[slug],
                conversations=conversations[slug],
            )
            for slug in slugs
        ]
        moved = [
            ops.Moved(old.slug, new.slug, new.paths[0])
            for old in listed
            if old.remote and old.memories
            for new in listed
            if new is not old and new.remote == old.remote and os.path.isdir(new.paths[0])
            if not (new.memories and any(map(os.path.isdir, old.paths)))  # two clones, each with a memory of its own
        ]
        return ops.ProjectList(listed, moved)

    @ops.PAUSE.handler
    def pause(self, args: ops.Pause, view: View) -> ops.Paused:
        project, root = _meant(args, view.names, self.pauses)
        if root:
            view.projects.learn(project, root)
        changed = self.pauses.pause(project)
        period = self.pauses.current(project)
        return ops.Paused(project, True, changed, timestamp(period.start) if period else None)

    @ops.RESUME.handler
    def resume(self, args: ops.Pause, view: View) -> ops.Paused:
        caller = view.caller
        project, root = _meant(args, view.names, self.pauses)
        changed = self.pauses.resume(project, root)
        if around := self.pauses.current(project, root):
            owner = caller.projects.current_name(around.project)
            is_plain_subfolder = not (changed or args.project) and checkout_of(root) is None
            if not (is_plain_subfolder and caller.sees(owner)):
                how = (
                    f"`bridgectl resume --project={owner}`"
                    if caller.sees(owner)
                    else "`bridgectl resume` in that folder"
                )
                raise BridgedError(f"{project} stays paused along with a folder around it; run {how}")
            project, changed = owner, self.pauses.resume(owner)
        if changed:
            with contextlib.suppress(TimeoutError, BridgedError):  # status says what is wrong with them
                self.conversations.catch_up().result(_PATIENCE_SECONDS)
        return ops.Paused(project, False, changed, None)


def _crosses_a_wall(old: str, caller: Caller) -> bool:
    """A project in no group may be taken in once it has left its old place."""
    projects = caller.projects
    if not is_path(old):
        old = projects.current_name(old)
    in_use = any(map(os.path.isdir, projects.paths().get(old, ())))
    groups = projects.groups_of(old)
    return not caller.is_among(groups) and (in_use or groups != frozenset([None]))


def _what_to_link(args: ops.LinkProject, names: ProjectNames, standings: Standings) -> str:
    """A slug, or the absolute path of a folder of notes that is no project's."""
    caller, projects = names.caller, names.caller.projects
    with names.collection.read() as snapshot:
        known = {*snapshot.catalog.projects.counts, *projects.records.links}
    known |= {*filter(projects.is_abroad, projects.paths()), *(trace.home for trace in standings.traces.values())}
    path = absolute(args.old, caller.cwd)
    if not is_path(args.old):
        called = [args.old] if args.old in known else names.called(args.old)
        if len(others := [slug for slug in called if slug != caller.project] or called) == 1:
            return others[0]
    slug = projects.slug_at(path)
    inside_this_checkout = slug == caller.project and path.startswith(f"{caller.root}/")
    if (is_path(args.old) or os.path.isdir(path)) and slug in known and not inside_this_checkout:
        return slug
    if os.path.isdir(path) or path in projects.records.folders:
        return notes if os.path.isdir(notes := os.path.join(path, MEMORY_FOLDER)) else path
    raise NotFound(f"{args.old} is neither one project with memory nor a folder; `bridgectl projects` lists the slugs")


def paused_projects(caller: Caller, pauses: Pauses) -> list[ops.PausedProject]:
    """Those that the caller sees, and its own if a folder around it is paused."""
    running = (period for period in reversed(pauses.periods) if period.end == math.inf)
    starts = {caller.projects.current_name(period.project): period.start for period in running}
    starts = {project: start for project, start in starts.items() if caller.sees(project)}
    own = pauses.current(caller.project, caller.root or "")
    if caller.project and own and caller.projects.current_name(own.project) not in starts:
        starts[caller.project] = own.start
    return [ops.PausedProject(project, timestamp(start)) for project, start in sorted(starts.items())]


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

"""Operations on projects, and the folders that belong to them."""

import os

from bridged import operations as ops
from bridged.agents.agent import MEMORY_FOLDER
from bridged.errors import BadRequest, NotFound
from bridged.projects.callers import Caller
from bridged.projects.labels import labels
from bridged.projects.names import ProjectNames, absolute, is_path
from bridged.projects.pauses import Pauses
from bridged.recall.archive import Archive
from bridged.sources.hints import Hints
from bridged.store.project_records import Folder
from bridged.store.standings import Standings


def link(args: ops.Link, names: ProjectNames, standings: Standings, hints: Hints) -> ops.Linked:
    caller, projects, records = names.caller, names.caller.projects, names.caller.projects.records
    if not (caller.project and caller.root):
        raise BadRequest("link joins something to the current project; send that project's folder as cwd")
    hints.rescan().result()
    before = names.with_memories().get(caller.project, 0)
    old = _what_to_link(args, names, standings)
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
    hints.rescan().result()
    moved = abs(names.with_memories().get(caller.project, 0) - before)
    return ops.Linked(old, None if args.remove else caller.project, moved)


def _crosses_a_wall(old: str, caller: Caller) -> bool:
    """A project in no group may be taken in once it has left its old place."""
    projects = caller.projects
    if not is_path(old):
        old = projects.current_name(old)
    in_use = any(map(os.path.isdir, projects.paths().get(old, ())))
    groups = projects.groups_of(old)
    return not caller.is_among(groups) and (in_use or groups != frozenset([None]))


def _what_to_link(args: ops.Link, names: ProjectNames, standings: Standings) -> str:
    """A slug, or the absolute path of a folder of notes that is no project's."""
    caller, projects = names.caller, names.caller.projects
    with names.collection.read() as snapshot:
        known = {*snapshot.catalog.projects.counts, *projects.records.links}
    known |= {*filter(projects.is_abroad, projects.paths()), *(trace.home for trace in standings.traces.values())}
    path = absolute(args.old, args.cwd)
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


def projects(args: ops.Args, names: ProjectNames, pauses: Pauses, archive: Archive) -> ops.Projects:
    caller, projects, counts = names.caller, names.caller.projects, names.with_memories()
    if caller.project and caller.root and os.path.exists(os.path.join(caller.root, ".git")):
        projects.learn(caller.project, caller.root)
    places, links = projects.paths(), projects.records.links
    conversations = archive.per_project(caller)
    slugs = sorted({*counts, *conversations, *filter(caller.sees, places)} - links.keys())
    called = labels({slug: sorted(places.get(slug, ())) for slug in slugs})
    listed = [
        ops.Project(
            slug=slug,
            paths=sorted(places.get(slug, ())),
            remote=next(filter(None, places.get(slug, {}).values()), None),
            group=projects.group_of(slug),
            memories=counts.get(slug, 0),
            paused=pauses.is_paused(slug),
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
    return ops.Projects(listed, moved)

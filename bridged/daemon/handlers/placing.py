"""Operations on projects, and the folders that belong to them."""

import os

from bridged import operations as ops
from bridged.daemon.core import Core
from bridged.errors import BadRequest, NotFound
from bridged.recall.scope import Caller, absolute, caller_of, is_path, projects_called, slug_for_path
from bridged.store.project_records import Folder


def link(core: Core, args: ops.Link) -> ops.Linked:
    caller, records = caller_of(args, core.projects), core.projects.records
    if not (caller.project and caller.root):
        raise BadRequest("link joins something to the current project; send that project's folder as cwd")
    core.hints.rescan().result()
    before = core.index.catalog.projects.counts[caller.project]
    old = _what_to_link(core, args, caller)
    if args.remove:
        owner = records.folders[old].project if old in records.folders else records.links.get(old)
        if not (owner and caller.sees(owner)):
            raise NotFound(f"{old} is not linked to any project; give it as you gave it to `bridgectl link`")
        (records.drop_folder if is_path(old) else records.drop_link)(old)
    elif old == caller.project:
        raise BadRequest(f"{old} is this project; run link in the new place, and name the old one")
    elif _crosses_a_wall(core, old, caller):
        raise BadRequest(f"{old} is in another group; add --all-groups to move its notes across the wall")
    else:
        core.projects.learn(caller.project, caller.root)
        if is_path(old):
            records.put_folder(Folder(old, caller.project, old, "linked"))
        else:
            records.put_link(old, caller.project)
    core.projects.reload()
    core.hints.rescan().result()
    moved = abs(core.index.catalog.projects.counts[caller.project] - before)
    return ops.Linked(old, None if args.remove else caller.project, moved)


def _crosses_a_wall(core: Core, old: str, caller: Caller) -> bool:
    """A project in no group may be taken in once it has left its old place."""
    if not is_path(old):
        old = core.projects.current_name(old)
    in_use = any(map(os.path.isdir, core.projects.paths().get(old, ())))
    groups = core.projects.groups_of(old)
    return not caller.is_among(groups) and (in_use or groups != frozenset([None]))


def _what_to_link(core: Core, args: ops.Link, caller: Caller) -> str:
    """A slug, or the absolute path of a folder of notes that is no project's."""
    known = {*core.index.catalog.projects.counts, *core.projects.records.links}
    known |= {
        *filter(core.projects.is_abroad, core.projects.paths()),
        *(trace.home for trace in core.standings.traces.values()),
    }
    path = absolute(args.old, args.cwd)
    if not is_path(args.old):
        called = [args.old] if args.old in known else projects_called(args.old, caller, core.index.catalog)
        if len(others := [slug for slug in called if slug != caller.project] or called) == 1:
            return others[0]
    slug = slug_for_path(path, core.paths.claude)
    inside_this_checkout = slug == caller.project and path.startswith(f"{caller.root}/")
    if (is_path(args.old) or os.path.isdir(path)) and slug in known and not inside_this_checkout:
        return slug
    if os.path.isdir(path) or path in core.projects.records.folders:
        return os.path.join(path, "memory") if os.path.isdir(os.path.join(path, "memory")) else path
    raise NotFound(f"{args.old} is neither one project with memory nor a folder; `bridgectl projects` lists the slugs")


def projects(core: Core, args: ops.Args) -> ops.Projects:
    caller, counts = caller_of(args, core.projects), core.index.catalog.projects.counts
    if caller.project and caller.root and os.path.exists(os.path.join(caller.root, ".git")):
        core.projects.learn(caller.project, caller.root)
    places, links = core.projects.paths(), core.projects.records.links
    listed = [
        ops.Project(
            slug=slug,
            paths=sorted(places.get(slug, ())),
            remote=next(filter(None, places.get(slug, {}).values()), None),
            group=next(filter(None, core.projects.groups_of(slug) or ()), None),
            memories=counts[slug],
        )
        for slug in sorted({*caller.projects_in(core.index.catalog), *filter(caller.sees, places)} - links.keys())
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

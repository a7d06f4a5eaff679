"""Operations that read or write a file of the user's choosing."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from bridged import operations as ops
from bridged.daemon.core import Core
from bridged.daemon.handlers.storing import place_for, stored_in
from bridged.errors import BridgedError
from bridged.recall.scope import absolute, caller_of, project_named
from bridged.sources.foreign import read_stores
from bridged.sources.roots import possible_folders
from bridged.sources.slugs import checkout_of
from bridged.transfer import export as exporting
from bridged.transfer import migrate as migrating
from bridged.transfer import restore as restoring

_STORE_FOLDERS = (".swarm", ".claude-flow")
_AGENT_MEMORY = re.compile(r"/\.claude/agent-memory(?:-local)?/")  # of any repository, known to us or not


@contextlib.contextmanager
def _using(args: ops.File) -> Iterator[Path]:
    path = Path(os.path.realpath(absolute(args.path, args.cwd)))
    try:
        yield path
    except OSError as error:
        raise BridgedError(f"{path} can't be used: {error.strerror}; check the folder and its permissions") from None


def export(core: Core, args: ops.Export) -> ops.Exported:
    core.hints.rescan().result()
    caller, catalog = caller_of(args, core.projects), core.index.catalog
    slug = args.project and project_named(args.project, args.cwd, caller, catalog)
    chosen = stored_in(core, slug, caller)
    ids = {memory.id for memory in chosen}
    whole = not slug and (args.all_groups or not core.projects.walled)

    def wants_project(project: str | None) -> bool:
        project = project and core.projects.current_name(project)
        return caller.sees(project) and (not slug or project == slug)

    def wants_id(id: str) -> bool:
        note = catalog.by_id.get(id)
        return id in ids or bool(
            note and note.source != "agentdb" and caller.sees(*note.place) and wants_project(note.home)
        )

    with _using(args) as path:
        _refuse_memory_folders(core, Path(absolute(args.path, args.cwd)), path)
        if args.markdown:
            chosen = [memory for memory in chosen if not memory.archived or memory.fields.get("critique")]
            exporting.write_markdown(path, chosen, lambda id: [fields for _, fields in core.memories.versions(id)])
            records = len(chosen)
        else:
            lines = exporting.lines_of(core.memory, core.projects, wants_id, wants_project, whole=whole)
            exporting.write_lines(path, lines)
            records = len(lines)
    return ops.Exported(str(path), len(chosen), records, 0 if slug else len(core.memories.revisions()) - len(ids))


def _refuse_memory_folders(core: Core, given: Path, real: Path) -> None:
    """Any folder that notes are or would be read from, by either of the path's names."""
    folders = {*possible_folders(core.paths.claude, core.config, core.projects.known()), *core.reconciler.linked}
    folders |= {root.path for root in core.reconciler.roots}
    spellings = {spelling for folder in folders for spelling in (folder, os.path.realpath(folder)) if folder}
    for path in (given, real):
        if any(map(path.is_relative_to, spellings)) or _AGENT_MEMORY.search(f"{path}/"):
            raise BridgedError(f"bridged never writes in a memory folder, as {given} is; export elsewhere, then copy")


def restore(core: Core, args: ops.File) -> ops.Restored:
    projects, personal = core.projects, core.config.redaction.personal
    with _using(args) as path:
        result, slugs = restoring.restore(core.memory, projects, path, personal, connected=core.brain.connected)
    core.standings.reload()
    projects.reload()
    core.catch_up()
    to_link = [
        ops.Unplaced(
            slug,
            sorted(projects.paths().get(slug, ())),
            min(filter(None, projects.groups_of(slug) or ()), default=None),
        )
        for slug in sorted(slugs - projects.records.links.keys())
        if projects.is_abroad(slug)
    ]
    return msgspec.structs.replace(result, to_link=to_link)


def migrate(core: Core, args: ops.Migrate) -> ops.Migrated:
    with _using(args) as path:
        rows = read_stores(str(path), core.paths.claude)
    caller = caller_of(args, core.projects)
    project, home = place_for(core, args.project or _project_folder_of(path), args.cwd, caller)
    result = migrating.migrate(
        core.memory, rows, project, home, core.config.redaction.personal, caller.sees, dry_run=args.dry_run
    )
    core.catch_up()
    return result


def _project_folder_of(path: Path) -> str | None:
    """Those tools keep a store in each working directory. A file that has been copied elsewhere has none."""
    for folder in (path, *path.parents):
        if folder.name in _STORE_FOLDERS:
            return str(folder.parent)
    return str(path) if path.is_dir() else checkout_of(str(path.parent))

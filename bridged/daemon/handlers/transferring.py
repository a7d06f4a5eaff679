"""Operations that read or write a file of the user's choosing."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from bridged import operations as ops
from bridged.daemon.core import Core
from bridged.daemon.handlers.finding import wait_for_warm_up
from bridged.daemon.handlers.storing import place_for, stored_in
from bridged.errors import BridgedError
from bridged.recall.scope import absolute, caller_of, project_named
from bridged.sources.foreign import read_stores
from bridged.sources.slugs import checkout_of
from bridged.transfer import export as exporting
from bridged.transfer import migrate as migrating
from bridged.transfer import restore as restoring

_STORE_FOLDERS = (".swarm", ".claude-flow")


@contextlib.contextmanager
def _using(args: ops.File) -> Iterator[Path]:
    path = Path(os.path.realpath(absolute(args.path, args.cwd)))
    try:
        yield path
    except OSError as error:
        raise BridgedError(f"{path} can't be used: {error.strerror}; check the folder and its permissions") from None


def export(core: Core, args: ops.Export) -> ops.Exported:
    wait_for_warm_up(core, model=False)
    caller, catalog = caller_of(args, core.projects), core.index.catalog
    slug = args.project and project_named(args.project, args.cwd, caller, catalog)
    chosen = stored_in(core, args.project, args)
    ids = {memory.id for memory in chosen}
    whole = not slug and (args.all_groups or not core.projects.walled)

    def wants_project(project: str | None) -> bool:
        return caller.sees(project) and (not slug or project == slug)

    def wants_id(id: str) -> bool:
        note = catalog.by_id.get(id)
        return id in ids or bool(note and note.path and wants_project(note.home))

    with _using(args) as path:
        for watched in (os.path.join(core.paths.claude, "projects"), *(root.path for root in core.reconciler.roots)):
            if path.is_relative_to(os.path.realpath(watched)):
                raise BridgedError(f"bridged never writes in a memory folder ({watched}); export elsewhere, then copy")
        if args.markdown:
            chosen = [memory for memory in chosen if not memory.archived or memory.fields.get("critique")]
            exporting.write_markdown(path, chosen)
            records = len(chosen)
        else:
            lines = exporting.lines_of(core.memory, wants_id, wants_project, whole=whole)
            exporting.write_lines(path, lines)
            records = len(lines)
    return ops.Exported(str(path), len(chosen), records, 0 if slug else len(core.memories.revisions()) - len(ids))


def restore(core: Core, args: ops.File) -> ops.Restored:
    with _using(args) as path:
        result = restoring.restore(core.memory, path, core.config.redaction.personal, connected=core.brain.connected)
    core.standings.reload()
    core.projects.reload()
    core.catch_up()
    return result


def migrate(core: Core, args: ops.Migrate) -> ops.Migrated:
    with _using(args) as path:
        rows = read_stores(str(path), core.paths.claude)
    caller = caller_of(args, core.projects)
    project, home = place_for(core, args.project or _project_folder_of(path), args.cwd, caller)
    result = migrating.migrate(core.memory, rows, project, home, core.config.redaction.personal, dry_run=args.dry_run)
    core.catch_up()
    return result


def _project_folder_of(path: Path) -> str | None:
    """Those tools keep a store in each working directory. A file that has been copied elsewhere has none."""
    for folder in (path, *path.parents):
        if folder.name in _STORE_FOLDERS:
            return str(folder.parent)
    return str(path) if path.is_dir() else checkout_of(str(path.parent))

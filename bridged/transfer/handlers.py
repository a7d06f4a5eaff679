"""Operations that read or write a file of the user's choosing."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from bridged.brain.link import Brain
from bridged.conversations.reader import Conversations
from bridged.host.config import Config
from bridged.host.paths import Paths
from bridged.host.repositories import checkout_of
from bridged.memories.handlers import place_for
from bridged.memories.table import Memories
from bridged.notes.hints import Hints
from bridged.notes.notes import Notes
from bridged.notes.readiness import Readiness
from bridged.projects.names import ProjectNames, absolute
from bridged.projects.pauses import Pauses
from bridged.search.library import Library
from bridged.search.scope import stored_in
from bridged.store.memory_db import MemoryDb
from bridged.transfer import operations as ops
from bridged.transfer.export import lines_of, write_lines, write_markdown
from bridged.transfer.foreign import read_stores
from bridged.transfer.migrate import migrate as migrate_rows
from bridged.transfer.restore import restore as restore_file
from bridged.wire.errors import BridgedError

_PATIENCE_SECONDS = 30
_STORE_FOLDERS = (".swarm", ".claude-flow")


@contextlib.contextmanager
def _using(args: ops.File) -> Iterator[Path]:
    path = Path(os.path.realpath(absolute(args.path, args.cwd)))
    try:
        yield path
    except OSError as error:
        raise BridgedError(f"{path} can't be used: {error.strerror}; check the folder and its permissions") from None


def export(args: ops.Export, names: ProjectNames, memory: MemoryDb, notes: Notes, hints: Hints) -> ops.Exported:
    hints.rescan().result()
    caller, projects, memories = names.caller, names.caller.projects, Memories(memory)
    slug = args.project and names.loose(args.project)
    chosen = stored_in(memories, slug, caller)
    ids = {each.id for each in chosen}
    whole = not slug and (args.all_groups or not projects.walled)

    def wants_project(project: str | None) -> bool:
        project = project and projects.current_name(project)
        return caller.sees(project) and (not slug or project == slug)

    def wants_id(id: str) -> bool:
        with names.collection.read() as snapshot:
            note = snapshot.catalog.by_id.get(id)
        return id in ids or bool(
            note and note.source != "agentdb" and caller.sees(*note.place) and wants_project(note.home)
        )

    with _using(args) as path:
        if notes.would_read(path) or notes.would_read(Path(absolute(args.path, args.cwd))):
            raise BridgedError(f"bridged never writes in a memory folder, as {path} is; export elsewhere, then copy")
        if args.markdown:
            chosen = [each for each in chosen if not each.archived or each.fields.get("critique")]
            write_markdown(path, chosen, lambda id: [fields for _, fields in memories.versions(id)])
            records = len(chosen)
        else:
            lines = lines_of(memory, projects, wants_id, wants_project, whole=whole)
            write_lines(path, lines)
            records = len(lines)
    return ops.Exported(str(path), len(chosen), records, 0 if slug else len(memories.revisions()) - len(ids))


def restore(
    args: ops.File,
    memory: MemoryDb,
    library: Library,
    readiness: Readiness,
    brain: Brain,
    config: Config,
    pauses: Pauses,
    conversations: Conversations,
    notes: Notes,
) -> ops.Restored:
    projects, personal = library.projects, config.redaction.personal
    with _using(args) as path:
        result, slugs = restore_file(memory, projects, path, personal, connected=brain.connected)
    library.standings.reload()
    projects.reload()
    notes.import_exclusions.reload()
    before = pauses.periods
    pauses.reload()
    if pauses.periods != before:  # what they cover may have been indexed here
        with contextlib.suppress(TimeoutError, BridgedError):
            conversations.catch_up().result(_PATIENCE_SECONDS)
    readiness.catch_up()
    to_link = [
        ops.Unplaced(
            slug,
            sorted(projects.paths().get(slug, ())),
            projects.group_of(slug),
        )
        for slug in sorted(slugs - projects.records.links.keys())
        if projects.is_abroad(slug)
    ]
    return msgspec.structs.replace(result, to_link=to_link)


def migrate(
    args: ops.Migrate, names: ProjectNames, memory: MemoryDb, readiness: Readiness, paths: Paths, config: Config
) -> ops.Migrated:
    with _using(args) as path:
        rows = read_stores(str(path), paths.claude)
    project, home = place_for(args.project or _project_folder_of(path), names, config)
    result = migrate_rows(
        memory, rows, project, home, config.redaction.personal, names.caller.sees, dry_run=args.dry_run
    )
    readiness.catch_up()
    return result


def _project_folder_of(path: Path) -> str | None:
    """Those tools keep a store in each working directory. A file that has been copied elsewhere has none."""
    for folder in (path, *path.parents):
        if folder.name in _STORE_FOLDERS:
            return str(folder.parent)
    return str(path) if path.is_dir() else checkout_of(str(path.parent))

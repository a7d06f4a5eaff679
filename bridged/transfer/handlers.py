"""Operations that read or write a file of the user's choosing."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bridged.brain.link import Brain
from bridged.conversations.archive import Archive, Archives
from bridged.conversations.reader import Conversations
from bridged.host.config import Config
from bridged.host.paths import Paths
from bridged.host.repositories import checkout_of
from bridged.memories.handlers import place_for
from bridged.memories.table import Memories
from bridged.notes.hints import Hints
from bridged.notes.notes import Notes
from bridged.notes.readiness import Readiness
from bridged.projects.names import absolute
from bridged.projects.pauses import Pauses
from bridged.rules.rule import keys_of
from bridged.rules.traps import traps_in
from bridged.search.scope import stored_in
from bridged.search.view import View
from bridged.store.memory_db import MemoryDb
from bridged.transfer import operations as ops
from bridged.transfer.export import lines_of, write_lines, write_markdown
from bridged.transfer.foreign import read_stores
from bridged.transfer.migrate import migrate as migrate_rows
from bridged.transfer.restore import restore as restore_file
from bridged.wire.errors import BridgedError

_PATIENCE_SECONDS = 30
_STORE_FOLDERS = (".swarm", ".claude-flow")


@dataclass(frozen=True)
class TransferHandlers:
    memory: MemoryDb
    notes: Notes
    hints: Hints
    readiness: Readiness
    brain: Brain
    config: Callable[[], Config]
    pauses: Pauses
    conversations: Conversations
    archive: Archives
    paths: Paths

    @ops.EXPORT.handler
    def export(self, args: ops.Export, view: View) -> ops.Exported:
        self.hints.rescan().result()
        caller, projects, memories = view.caller, view.projects, Memories(self.memory)
        slug = args.project and view.names.loose(args.project)
        chosen = stored_in(memories, slug, caller)
        ids = {each.id for each in chosen}
        whole = not slug and (caller.all_groups or not projects.walled)

        def wants_project(project: str | None) -> bool:
            project = project and projects.current_name(project)
            return caller.sees(project) and (not slug or project == slug)

        with _using(args, view) as path:
            if self.notes.would_read(path) or self.notes.would_read(Path(absolute(args.path, view.caller.cwd))):
                raise BridgedError(
                    f"bridged never writes in a memory folder, as {path} is; export elsewhere, then copy"
                )
            if args.markdown:
                chosen = [each for each in chosen if not each.archived or each.fields.get("critique")]
                write_markdown(path, chosen, lambda id: [fields for _, fields in memories.versions(id)])
                records = len(chosen)
            else:
                wanted = ids if whole else {*ids, *_derived_ids(view, self.archive(view), wants_project)}
                lines = lines_of(self.memory, projects, wanted.__contains__, wants_project, whole=whole)
                write_lines(path, lines)
                records = len(lines)
        return ops.Exported(str(path), len(chosen), records, 0 if slug else len(memories.revisions()) - len(ids))

    @ops.RESTORE.handler
    def restore(self, args: ops.File, view: View) -> ops.Restored:
        projects, personal = view.projects, self.config().redaction.personal
        with _using(args, view) as path:
            result, slugs = restore_file(self.memory, projects, path, personal, connected=self.brain.connected)
        view.standings.reload()
        projects.reload()
        self.notes.import_exclusions.reload()
        before = self.pauses.periods
        self.pauses.reload()
        if self.pauses.periods != before:  # what they cover may have been indexed here
            with contextlib.suppress(TimeoutError, BridgedError):
                self.conversations.catch_up().result(_PATIENCE_SECONDS)
        self.readiness.catch_up()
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

    @ops.MIGRATE.handler
    def migrate(self, args: ops.Migrate, view: View) -> ops.Migrated:
        with _using(args, view) as path:
            rows = read_stores(str(path), self.paths.claude)
        project, home = place_for(args.project or _project_folder_of(path), view.names, self.config())
        result = migrate_rows(
            self.memory, rows, project, home, self.config().redaction.personal, view.caller.sees, dry_run=args.dry_run
        )
        self.readiness.catch_up()
        return result


def _derived_ids(view: View, archive: Archive, wants_project: Callable[[str | None], bool]) -> Iterator[str]:
    """What memory.db keeps marks under, beside stored memories: notes, their files and wordings, and traps."""
    with view.index.read() as snapshot:
        notes = [each for each in snapshot.catalog.by_id.values() if each.source != "agentdb"]
    for note in notes:
        if wants_project(note.home):
            yield from {note.id, *keys_of(note)}
    for project in filter(wants_project, archive.per_project()):
        yield from (trap.id for trap in traps_in(archive, project, times=1))


@contextlib.contextmanager
def _using(args: ops.File, view: View) -> Iterator[Path]:
    path = Path(os.path.realpath(absolute(args.path, view.caller.cwd)))
    try:
        yield path
    except OSError as error:
        raise BridgedError(f"{path} can't be used: {error.strerror}; check the folder and its permissions") from None


def _project_folder_of(path: Path) -> str | None:
    """Those tools keep a store in each working directory. A file that has been copied elsewhere has none."""
    for folder in (path, *path.parents):
        if folder.name in _STORE_FOLDERS:
            return str(folder.parent)
    return str(path) if path.is_dir() else checkout_of(str(path.parent))

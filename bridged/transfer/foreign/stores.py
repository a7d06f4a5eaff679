"""From a path to rows. Every record becomes exactly one Row, and so does a store that is refused in a folder."""

import contextlib
import os
import time

from bridged.secrets.filenames import printable
from bridged.transfer.foreign import places
from bridged.transfer.foreign.cells import moment, text
from bridged.transfer.foreign.forms import is_database, read_file
from bridged.transfer.foreign.originals import Originals
from bridged.transfer.foreign.rows import BadStore, ForeignRow, NotAStore, PassedOver, RawRow
from bridged.transfer.foreign.tables import memory_of
from bridged.wire.errors import BridgedError, NotFound

MAX_ROWS_PER_STORE = 500_000
COPY_OF_NOTE = "it is a copy of a markdown note that still exists, and bridged indexes the note itself"
IN_DATABASE = "it is an exported copy of an entry that the folder's database also has"

_MAX_LABEL = 120


def read_stores(path: str, claude: str) -> list[ForeignRow]:
    """The rows of one store, or of all in a project's folder. `claude` is Claude Code's config folder."""
    if not os.path.exists(path):
        raise NotFound(f"there is nothing at {printable(path)}; give a store, an export or the project's folder")
    reading = _Reading(Originals(claude))
    if os.path.isdir(path):
        return reading.folder(path)
    try:
        return reading.store(path)
    except BadStore as refusal:
        raise BridgedError(f"{printable(path)} can't be migrated: {refusal}") from refusal


class _Reading:
    def __init__(self, originals: Originals) -> None:
        self._originals = originals
        self._now = time.time()
        self._in_databases: set[tuple[str, str]] = set()

    def folder(self, folder: str) -> list[ForeignRow]:
        usual = places.usual_stores(folder)
        paths: dict[str, str] = {}
        for path in usual + places.possible_stores(folder):
            paths.setdefault(os.path.realpath(path), path)
        stores = []
        # Databases go first: an export has lost its tags, and doesn't know what has expired or been deleted since.
        for path in sorted(paths.values(), key=lambda path: not is_database(path)):
            try:
                stores.append(self.store(path))
            except BadStore as refusal:
                # package.json and tsconfig.json are not worth a line in the report.
                if path in usual or (places.has_telling_name(path) and not isinstance(refusal, NotAStore)):
                    stores.append([ForeignRow(printable(path), "the whole file", None, {}, None, refusal.message)])
        if not stores:
            raise NotFound(
                f"there is no store of ruflo or AgentDB in {printable(folder)} (looked for {', '.join(places.USUAL)}, "
                f"and at the files in it that end in {', '.join(places.ENDINGS)}); "
                "give the folder that ruflo ran in, or a store's own path"
            )
        return [row for rows in stores for row in rows]

    def store(self, path: str) -> list[ForeignRow]:
        rows: list[ForeignRow] = []
        file, database = printable(path), is_database(path)
        with contextlib.closing(read_file(path)) as records:
            for record in records:
                if len(rows) == MAX_ROWS_PER_STORE:
                    raise BadStore(f"it has over {MAX_ROWS_PER_STORE:,} rows; export it in parts")
                rows.append(self._row(file, record, database))
        return rows

    def _row(self, file: str, record: RawRow, database: bool) -> ForeignRow:
        created = moment(record.cells.get("created_at")) or moment(record.cells.get("ts"))
        try:
            if record.fault:
                raise PassedOver(record.fault)
            if record.table == "memory_entries":
                self._leave_out_copies(record, database)
            kind, fields = memory_of(record.table, record.cells, self._now)
        except PassedOver as reason:
            return ForeignRow(file, _where(record), None, {}, created, str(reason))
        return ForeignRow(file, _where(record), kind, fields, created, None)

    def _leave_out_copies(self, record: RawRow, database: bool) -> None:
        entry = text(record.cells.get("namespace")), text(record.cells.get("key"))
        if database:
            self._in_databases.add(entry)
        elif entry in self._in_databases:
            raise PassedOver(IN_DATABASE)
        if self._originals.has(record.cells):
            raise PassedOver(COPY_OF_NOTE)


def _where(record: RawRow) -> str:
    namespace, key, name, identifier = (text(record.cells.get(cell)) for cell in ("namespace", "key", "name", "id"))
    label = f"{namespace}/{key}" if namespace and key else key or name or identifier or f"row {record.number}"
    return " ".join(f"{text(record.table)} {label}"[:_MAX_LABEL].split())

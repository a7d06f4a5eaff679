"""Brings in the rows of ruflo's and AgentDB's stores, accounting for each."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection

from bridged.index.document import printable_time
from bridged.memories import table as stored
from bridged.memories.intake import checked_foreign
from bridged.memories.table import Memories, Stored, new_memory
from bridged.secrets import Personal, redact
from bridged.store.memory_db import MemoryDb
from bridged.transfer import operations as ops
from bridged.transfer.foreign import ForeignRow
from bridged.wire.errors import BadRequest

_EXAMPLES = 3


def migrate(
    memory: MemoryDb,
    rows: list[ForeignRow],
    project: str | None,
    home: str | None,
    personal: Collection[Personal],
    sees: Callable[[str | None], bool],
    *,
    dry_run: bool,
) -> ops.Migrated:
    memories = Memories(memory)
    arriving: dict[str, Stored] = {}
    skipped: defaultdict[str, list[ForeignRow]] = defaultdict(list)
    masked: Counter[str] = Counter()
    candidates = []
    for row in rows:
        try:
            if row.kind is None:
                raise BadRequest(row.skipped or "it holds no memory")
            fields, found = checked_foreign(row.kind, row.fields, personal)
        except BadRequest as error:
            skipped[error.message].append(row)
        else:
            created = printable_time(row.created or time.time())
            candidates.append((row, new_memory(row.kind, project, home, fields, created), found))
    with memory.writing() as sql:
        for row, candidate, found in candidates:
            if candidate.id in arriving:
                skipped["another row says the same"].append(row)
            elif memories.get(candidate.id):
                skipped["it is already stored"].append(row)
            elif any(sees(its) for _, its, _ in memories.tombstones_of(candidate.kind, candidate.fields)):
                skipped["it was forgotten"].append(row)
            else:
                arriving[candidate.id] = candidate
                masked += found
                if not dry_run:
                    stored.insert(sql, candidate)
    reasons = [
        ops.Reason(
            reason, len(those), [redact(f"{os.path.basename(row.file)}: {row.where}")[0] for row in those[:_EXAMPLES]]
        )
        for reason, those in sorted(skipped.items(), key=lambda pair: -len(pair[1]))
    ]
    kinds = Counter(each.kind for each in arriving.values())
    return ops.Migrated(
        rows=len(rows),
        imported=len(arriving),
        skipped=len(rows) - len(arriving),
        kinds={"pattern": kinds["pattern"], "episode": kinds["episode"], "skill": kinds["skill"]},
        reasons=reasons,
        project=project,
        masked=dict(masked),
        dry_run=dry_run,
    )

"""A memory made fit to travel. It is masked whole, and titled and cut afterwards, so no piece of a finding is left."""

import os
import typing
from collections.abc import Collection

from bridged.brain.records import Shared
from bridged.store.catalog import Entry
from bridged.store.index import Index
from bridged.store.memories import Memories
from bridged.text.document import MAX_TITLE, Document, parse_note
from bridged.text.redact import Personal, redact, redact_value
from bridged.text.stored import content_of, identity, title_of

_PERSONAL: tuple[Personal, ...] = typing.get_args(Personal)


def masked(text: str) -> str:
    return redact(text, _PERSONAL)[0].replace("\0", " ")


def outgoing(entry: Entry, index: Index, memories: Memories, private_files: Collection[str] = ()) -> Shared | None:
    """None if it has changed or gone. Lines that name one of the private files are left out."""
    said = ""
    if entry.source == "agentdb":
        if not (stored := memories.get(entry.id)):
            return None
        fields = redact_value(stored.fields, _PERSONAL)[0]
        content, title = content_of(stored.kind, fields), title_of(stored.kind, fields)
        said = identity(stored.kind, fields)
    else:
        with index.lock:
            now = index.catalog.by_id.get(entry.id)
            if not now or now.digest != entry.digest:
                return None
            text = index.reader.contents([now.slot])[now.slot]
        lines = text.splitlines(keepends=True)
        marks = [mark for name in private_files for mark in (name, name.replace(" ", "%20"), f"[[{name[:-3]}")]
        content = parse_note(masked("".join(line for line in lines if not any(mark in line for mark in marks))))
        title = masked(os.path.basename(entry.path or "")[:-3])
        if not entry.is_index:
            title = Document("", "note", entry.source, None, content, 0, entry.path, fallback_title=title).title
    # Again, because YAML's escapes and folded lines can hide from the first pass what parsing then shows.
    title, name, description, type, labels = map(
        masked, (title, content.name, content.description, content.type, content.labels)
    )
    return Shared(
        kind=entry.kind,
        title=title[:MAX_TITLE],
        text=content.text,
        body_start=content.body_start,
        name=name,
        description=description,
        type=type[:MAX_TITLE],
        labels=labels,
        modified=entry.modified,
        identity=said,
    )

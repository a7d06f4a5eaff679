"""A memory made fit to travel. It is masked whole, and titled and cut afterwards, so no piece of a finding is left."""

import os
import re
import typing
from collections.abc import Set
from typing import cast
from urllib.parse import unquote

from bridged.brain.records import Shared, labels_with
from bridged.index.catalog import Entry
from bridged.index.collection import Collection
from bridged.index.document import MAX_TITLE, Document, parse_note
from bridged.markdown.links import spellings
from bridged.memories.table import Memories
from bridged.memories.texts import content_of, identity, title_of
from bridged.secrets import Personal, redact, redact_value
from bridged.wire.records import Kind

_PERSONAL: tuple[Personal, ...] = typing.get_args(Personal)
_DEFINITION = re.compile(r"^ *\[([^\[\]\n]{1,300})\]: *(.*)", re.MULTILINE)  # of a link that is used as [text][label]
_NAMED = re.compile(
    r"\[\[([^\]|#]{1,200})|(?:\[[^\[\]]{0,300}\])?\(<?([^()<>]{1,300}\.md)\b|(?<![\w%.-])([\w%.-]{1,300}\.md)\b", re.I
)


def masked(text: str) -> str:
    return redact(text, _PERSONAL)[0].replace("\0", " ")


def outgoing(entry: Entry, index: Collection, memories: Memories, travelling: Set[str] | None = None) -> Shared | None:
    """None if it has changed or gone. An index file keeps only the lines about notes that are `travelling` too."""
    said = ""
    if entry.source == "agentdb":
        if not (stored := memories.get(entry.id)):
            return None
        fields = redact_value(stored.fields, _PERSONAL)[0]
        content, title = content_of(stored.kind, fields), title_of(stored.kind, fields)
        said = identity(stored.kind, fields)
    else:
        with index.read() as snapshot:
            now = snapshot.catalog.by_id.get(entry.id)
            if not now or now.digest != entry.digest:
                return None
            text = snapshot.text(now)
        content = parse_note(masked(text if travelling is None else _only_about(travelling, text)))
        title = masked(os.path.basename(entry.path or "")[:-3])
        if not entry.is_index:
            title = Document("", "note", entry.source, None, content, 0, entry.path, fallback_title=title).title
    # Again, because YAML's escapes and folded lines can hide from the first pass what parsing then shows.
    title, name, description, type, labels = map(
        masked, (title, content.name, content.description, content.type, content.labels)
    )
    return Shared(
        kind=cast(Kind, entry.kind),
        title=title[:MAX_TITLE],
        text=content.text,
        body_start=content.body_start,
        name=name,
        description=description,
        type=type[:MAX_TITLE],
        labels=labels if entry.kind == "note" else labels_with(labels, content.cues.masked(masked)),
        modified=entry.modified,
        identity=said,
    )


def _only_about(travelling: Set[str], text: str) -> str:
    """Whatever else a line names may be excluded, unreadable or not indexed yet. What is indented under it goes too."""
    kept, dropped_at = [], None
    defined = {label.lower(): target for label, target in _DEFINITION.findall(text)}
    for line in text.split("\n"):
        indent = len(line) - len(line.lstrip())
        if dropped_at is None or not line.strip() or indent <= dropped_at:
            used = (defined.get(label.lower(), "") for label in re.findall(r"\[([^\[\]]{1,300})\]", line))
            names = (unquote(next(filter(None, found))) for found in _NAMED.findall(" ".join([line, *used])))
            dropped_at = None if all(travelling & set(spellings(name)[:1]) for name in names) else indent
        if dropped_at is None:
            kept.append(line)
    return "\n".join(kept)

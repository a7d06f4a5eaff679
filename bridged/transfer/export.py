"""Writes memory.db out, as JSON Lines or as markdown notes."""

import json
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from bridged import __version__
from bridged.errors import BridgedError
from bridged.operations import timestamp
from bridged.saving import save
from bridged.store.memories import Stored
from bridged.store.memory_db import MemoryDb
from bridged.text.excerpts import clipped
from bridged.text.stored import content_of, title_of
from bridged.transfer import records
from bridged.transfer.records import Line

_INDEX_HEADING = "# Memories exported from bridged\n"


def lines_of(
    memory: MemoryDb, wants_id: Callable[[str], bool], wants_project: Callable[[str], bool], *, whole: bool
) -> list[Line]:
    """Every row, or those about the wanted memories and projects. Tombstones hold no text, and always go."""
    lines: list[Line] = []
    with memory.lock:
        for shape in records.SHAPES:
            for row in memory.read(f"SELECT * FROM {shape.table}"):
                values = dict(zip(shape.__struct_fields__, row, strict=True))
                lines.append(shape(**values | ({"fields": json.loads(values["fields"])} if "fields" in values else {})))
    runs = {line.run for line in lines if isinstance(line, records.Change) and wants_id(line.id)}

    def wanted(line: Line) -> bool:
        match line:
            case records.Tombstone():
                return True
            case records.Project(slug=slug) | records.Folder(project=slug) | records.Link(new=slug):
                return wants_project(slug)
            case records.Run(run=run):
                return run in runs
        return wants_id(getattr(line, "id", None) or getattr(line, "new", ""))

    return lines if whole else list(filter(wanted, lines))


def write_lines(path: Path, lines: Iterable[Line]) -> None:
    header = records.Header(records.FORMAT, __version__, timestamp(time.time()))
    _write(path, msgspec.json.Encoder().encode_lines([header, *lines]), ours=b'"bridged-export"')


def write_markdown(folder: Path, memories: Iterable[Stored]) -> None:
    """Notes in Claude Code's own shape, with the MEMORY.md that lists them."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    _refuse_to_replace(folder / "MEMORY.md", _INDEX_HEADING.encode())
    index = [_INDEX_HEADING]
    for memory in memories:
        title, content = title_of(memory.kind, memory.fields), content_of(memory.kind, memory.fields)
        words = clipped("-".join(re.findall(r"\w+", title.lower())), 40).strip("…-")
        name = f"{words or memory.kind}-{memory.id}"
        description = clipped(content.description, 200) or title
        frontmatter = (
            f"name: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\nmetadata:\n"
            f"  type: {'feedback' if content.type in ('warning', 'failure') else 'project'}\n"
            f"  bridged_id: {memory.id}\n  project: {json.dumps(memory.project, ensure_ascii=False)}\n"
            f"  modified: {timestamp(memory.modified)}"
        )
        body = ("**Warning:** " if content.type == "warning" else "") + content.text
        _write(folder / f"{name}.md", f"---\n{frontmatter}\n---\n\n{body}\n".encode(), ours=memory.id.encode())
        index.append(f"- [{re.sub(r'[][]', '', title)}]({name}.md) — {memory.kind}")
    _write(folder / "MEMORY.md", "\n".join([*index, ""]).encode(), ours=_INDEX_HEADING.encode())


def _refuse_to_replace(path: Path, ours: bytes) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise BridgedError(f"{path} is not a file; name a file for the export, or use --markdown for a folder")
    with open(path, "rb") as file:
        if (start := file.read(4096)) and ours not in start:
            raise BridgedError(f"{path} exists and is not an earlier export; choose another name, or delete it")


def _write(path: Path, data: bytes, *, ours: bytes) -> None:
    _refuse_to_replace(path, ours)
    save(path, data)

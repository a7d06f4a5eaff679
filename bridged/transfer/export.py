"""Writes memory.db out, as JSON Lines or as markdown notes."""

import json
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from bridged import __version__
from bridged.agents.agent import INDEX_FILE
from bridged.host.atomic_file import save
from bridged.host.charsets import decode_own
from bridged.memories.table import Stored
from bridged.memories.texts import Fields, content_of, title_of
from bridged.projects.registry import Projects
from bridged.store.memory_db import MemoryDb
from bridged.text.excerpts import clipped
from bridged.transfer import records
from bridged.transfer.records import Line
from bridged.wire.errors import BridgedError
from bridged.wire.records import timestamp

_INDEX_HEADING = "# Memories exported from bridged\n"
_INDEX = re.compile(rf"{_INDEX_HEADING}(?:\n- \[.*\]\(.*-[pes][\w-]+\.md\) — (?:pattern|episode|skill))*\n")
_HEADER = re.compile(r'\s*\{[^\n]*"record": *"bridged-export"')
_MAX_COMPARED_BYTES = 32 << 20


def lines_of(
    memory: MemoryDb,
    projects: Projects,
    wants_id: Callable[[str], bool],
    wants_project: Callable[[str | None], bool],
    *,
    whole: bool,
) -> list[Line]:
    """Every row, or those about the wanted memories and projects, with the group that each project is in."""
    with memory.lock:
        lines = [shape(**values) for shape in records.SHAPES for values in shape.rows(memory.read)]
    slugs = {*projects.paths(), *(line.home for line in lines if isinstance(line, records.MemoryLine) and line.home)}
    groups = {slug: projects.group_of(projects.current_name(slug)) for slug in slugs}
    lines = [line for line in lines if not (isinstance(line, records.WallLine) and groups.get(line.slug))]
    lines += [records.WallLine(slug, group) for slug, group in sorted(groups.items()) if group]
    traced = {line.id for line in lines if isinstance(line, records.TraceLine) and wants_project(line.home)}
    buried = {line.id for line in lines if isinstance(line, records.TombstoneLine) and wants_project(line.home)}
    runs = {line.run for line in lines if isinstance(line, records.ChangeLine) and wants_id(line.id)}

    def wanted(line: Line) -> bool:
        match line:
            case records.TombstoneLine(home=home):
                return home is None or wants_project(home)
            case (
                records.ProjectLine(slug=slug)
                | records.WallLine(slug=slug)
                | records.MembershipLine(slug=slug)
                | records.DismissalLine(home=slug)
                | records.FolderLine(project=slug)
                | records.ReviewLine(home=slug)
                | records.PauseLine(project=slug)
                | records.PauseMarkLine(project=slug)
                | records.LinkLine(new=slug)
                | records.ExclusionLine(reach="project", name=slug)
            ):
                return wants_project(slug)
            case records.ShareLine(kind="withheld", key=id) | records.TraceLine(id=id) | records.MarkedLine(id=id):
                return wants_id(id) or id in traced
            case records.SightingLine(id=id):
                return wants_id(id) or id in buried
            case records.WorkplaceLine(folder=folder, root=root):  # a checkout's has no path as its root
                return wants_project(projects.name_for(root if root[:1] == "/" else folder.removesuffix("/.git/HEAD")))
            case records.ExclusionLine(reach="all"):
                return wants_project(None)
            case records.RunLine(run=run):
                return run in runs
        return wants_id(getattr(line, "id", None) or getattr(line, "new", ""))

    return lines if whole else list(filter(wanted, lines))


def write_lines(path: Path, lines: Iterable[Line]) -> None:
    header = records.HeaderLine(records.FORMAT, __version__, timestamp(time.time()))
    written = msgspec.to_builtins([header, *lines])
    for line in written:
        if "fields" in line:
            line["check"] = records.check_of(line["fields"])
    _refuse_to_replace(path, lambda text: bool(_HEADER.match(text)))
    save(path, msgspec.json.Encoder().encode_lines(written))


def write_markdown(folder: Path, memories: Iterable[Stored], versions: Callable[[str], Iterable[Fields]]) -> None:
    """Notes in Claude Code's own shape, with the MEMORY.md that lists them. An edited one is never replaced."""
    index, files = [_INDEX_HEADING], {}
    for memory in memories:
        title, name = title_of(memory.kind, memory.fields), _name_of(memory)
        files[f"{name}.md"] = _note(memory)
        states = [memory, *(msgspec.structs.replace(memory, fields=fields) for fields in versions(memory.id))]
        ours = {_undated(_note(state)) for state in states}
        _refuse_to_replace(folder / f"{name}.md", lambda text: _undated(text) in ours)  # noqa: B023
        index.append(f"- [{re.sub(r'[][]', '', title)}]({name}.md) — {memory.kind}")
    _refuse_to_replace(folder / INDEX_FILE, lambda text: bool(_INDEX.fullmatch(text)))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    for name, text in (files | {INDEX_FILE: "\n".join([*index, ""])}).items():
        save(folder / name, text.encode())


def _name_of(memory: Stored) -> str:
    words = clipped("-".join(re.findall(r"\w+", title_of(memory.kind, memory.fields).lower())), 40).strip("…-")
    return f"{words or memory.kind}-{memory.id}"


def _note(memory: Stored) -> str:
    content = content_of(memory.kind, memory.fields)
    description = clipped(content.description, 200) or title_of(memory.kind, memory.fields)
    frontmatter = (
        f"name: {_name_of(memory)}\ndescription: {json.dumps(description, ensure_ascii=False)}\nmetadata:\n"
        f"  type: {'feedback' if content.type in ('warning', 'failure') else 'project'}\n"
        f"  bridged_id: {memory.id}\n  project: {json.dumps(memory.project, ensure_ascii=False)}\n"
        f"  modified: {timestamp(memory.modified)}"
    )
    for key, cues in content.cues.written().items():
        frontmatter += f"\n  {key}: {json.dumps(cues, ensure_ascii=False)}"
    return f"---\n{frontmatter}\n---\n\n{'**Warning:** ' * (content.type == 'warning')}{content.text}\n"


def _undated(note: str) -> str:
    return re.sub(r"\n  modified: .*", "", note.replace("\r\n", "\n").replace("\r", "\n"), count=1)


def _refuse_to_replace(path: Path, is_ours: Callable[[str], bool]) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise BridgedError(f"{path} is not a file; name a file for the export, or use --markdown for a folder")
    with open(path, "rb") as file:
        if (start := file.read(_MAX_COMPARED_BYTES)) and not is_ours(decode_own(start)):
            raise BridgedError(
                f"{path} exists and is not an earlier export, or has been edited; choose another name, or delete it"
            )

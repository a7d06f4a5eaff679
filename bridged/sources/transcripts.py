"""Every agent's transcripts, as a source of pages.

How far a file has been read is kept in its last page, and so is committed with it: a kill loses nothing. A file that
has grown is read on from there, and any other change has it read again. Nothing of a pause reaches a page.
"""

import codecs
import contextlib
import errno
import os
import re
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import BinaryIO

from msgspec.structs import replace as changed

from bridged.agents.known import Agents
from bridged.agents.step import Row, Transcript
from bridged.config import Config
from bridged.index.catalog import Entry
from bridged.index.collection import Collection
from bridged.projects.pauses import Pauses, Screen
from bridged.projects.registry import Projects
from bridged.repositories import Refused, root_of
from bridged.sources.exclusions import Exclusions
from bridged.sources.pages import Draft, Page, masked_name, steps_of
from bridged.sources.source import Source
from bridged.text.bookmark import Bookmark
from bridged.text.document import Place, digest, printable_time
from bridged.text.excerpts import clipped
from bridged.text.filenames import printable

_MAX_LINE_BYTES = 48 << 20  # without its images; a longer row is skipped and counted
_WHOLE_LINE_BYTES = 8 << 20  # beyond this, a long string keeps only its end: as text it takes nine times the memory
_BLOCK_BYTES = 1 << 20
_WITHIN_A_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+')
_BASE64 = re.compile(rb"(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{8})[A-Za-z0-9+/]{4096,}")  # its start may end an escape
_ANCHOR_BYTES = 2048
UNFINISHED = "unfinished"  # the stamp of a page that the file goes on after
_TITLE_CHARACTERS = 80
_WORKTREE = re.compile(r"/(?:\.claude/worktrees|\.worktrees)/.*")


def file_id(page_id: str) -> str:
    return page_id.partition(".")[0]


def stamp_of(found: os.stat_result) -> str:
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ino}"


@dataclass(frozen=True)
class _Start:
    """Where a page is to be read from."""

    transcript: Transcript
    bookmark: Bookmark
    project: str
    title: str = ""
    is_begun: bool = False  # the collection has its first steps


@dataclass
class Survey:
    """What the latest pass has found."""

    seen: dict[str, os.stat_result] = field(default_factory=dict)  # by path
    restless: set[str] = field(default_factory=set)  # the paths that have changed, and are not quiet yet
    starts: dict[str, _Start] = field(default_factory=dict)  # by id, the pages that are still to be read
    unreadable: dict[str, tuple[str, str]] = field(default_factory=dict)  # by path, the project and the reason
    left_out: dict[str, set[str]] = field(default_factory=dict)  # by glob, the projects whose folders it matched
    has_dropped: bool = False  # some text is leaving the collection


class Transcripts(Source):
    origins = ("transcript",)
    is_files = True

    def __init__(
        self,
        agents: Agents,
        projects: Projects,
        pauses: Pauses,
        collection: Collection,
        config: Callable[[], Config],
        give_way: Callable[[], None],
    ) -> None:
        self.quiet_seconds = 0.0  # for which a file must have been left alone
        self.survey = Survey()
        self._agents = agents
        self._projects = projects
        self._pauses = pauses
        self._collection = collection
        self._config = config
        self._give_way = give_way
        self._exclusions = Exclusions(())
        self._left_out: dict[str, set[str]] = {}
        self._sessions: set[str] = set()  # those that have a transcript of their own

    def stamps(self, ids: Sequence[str] | None) -> Mapping[str, str]:
        """The newest come first."""
        known: defaultdict[str, list[Entry]] = defaultdict(list)
        with self._collection.read() as snapshot:
            for entry in snapshot.catalog.by_id.values():
                known[file_id(entry.id)].append(entry)
        self._exclusions, survey = Exclusions(self._config().sources.exclude), Survey(left_out=self._left_out)
        kept: dict[str, str] = {}
        files = sorted(self._files(), key=lambda file: -file[2].st_mtime)
        self._sessions = {_session_of(transcript) for _, transcript, _ in files if not transcript.is_subagent}
        for agent, transcript, found in files:
            if transcript.session and _session_of(transcript) not in self._sessions:
                continue
            id = "c" + digest(os.fsencode(f"{agent} {transcript.name}")).hex()[:12]
            pages = sorted(known.get(id, ()), key=page_number)
            pages = pages if pages and self._are_good(pages, transcript, found) else []
            kept |= {page.id: page.stamp for page in pages}
            survey.seen[transcript.path] = found
            if pages and pages[-1].stamp == stamp_of(found):
                continue
            is_rewritten = id in known and not pages  # read at once, or the purge would take its vectors
            if pages and (last := pages[-1]).bookmark:
                page, start = last.id, _Start(transcript, last.bookmark, last.project or "", last.title, True)
            else:
                mark = Bookmark(agent, _session_of(transcript), transcript.is_subagent)
                page, start = f"{id}.0", _Start(transcript, mark, self._projects.current_name(transcript.project))
            self._mark_pauses(start, found)
            if 0 <= time.time() - found.st_mtime < self.quiet_seconds and not is_rewritten:
                survey.restless.add(transcript.path)
            else:
                survey.starts[page] = start
        survey.has_dropped = len(kept) < sum(map(len, known.values()))
        self.survey = survey
        return dict.fromkeys(survey.starts, "") | {id: kept[id] for id in kept.keys() - survey.starts.keys()}

    def is_unwanted(self, entry: Entry) -> bool:
        return True

    def read(self, id: str) -> Page | None:
        start = self.survey.starts[id]
        if os.fsencode(path := start.transcript.path).decode(errors="ignore") != path:
            raise OSError(errno.EILSEQ, "its name is not valid UTF-8; rename it")
        with self._collection.read() as snapshot:
            draft = Draft(steps_of(snapshot.text(snapshot.catalog.by_id[id])) if start.is_begun else [])
        with open(path, "rb") as file:
            found = os.fstat(file.fileno())
            if start.bookmark.offset and not _has_only_grown(start.bookmark, file):
                raise OSError(errno.EAGAIN, "it was rewritten while it was being read")
            start, screen, is_full = self._fill(draft, file, start)
            screen.save()
            mark = start.bookmark
            mark = changed(mark, inode=found.st_ino, size=found.st_size, anchor=_anchor(file, mark.offset))
        del self.survey.starts[id]
        if self._is_excluded(start.transcript) or self._is_of_excluded(start.transcript, mark, start.project):
            return None
        if self._is_orphan(mark):
            return None
        opening = next((step.text for step in draft.steps if step.kind in ("prompt", "task")), "")
        title = start.title or clipped(" ".join(opening[:400].split()), _TITLE_CHARACTERS)
        if is_full:
            after = changed(mark, page=mark.page + 1, first_line=mark.lines + 1)
            self.survey.starts[f"{file_id(id)}.{after.page}"] = _Start(start.transcript, after, start.project, title)
        modified = printable_time(max((step.time for step in draft.steps), default=0) or found.st_mtime)
        return Page(
            id=id,
            kind="conversation",
            source="transcript",
            project=start.project,
            place=Place(start.project, "/", mark.cwd) if mark.cwd else Place(start.project),
            content=replace(draft.content(), name=title),
            modified=modified,
            path=start.transcript.path,
            stamp=UNFINISHED if is_full else stamp_of(found),
            bookmark=changed(mark, pauses=screen.signature(modified)),
        )

    def following(self, id: str) -> Sequence[str]:
        name, _, number = id.partition(".")
        return [after] if (after := f"{name}.{int(number) + 1}") in self.survey.starts else []

    def skip(self, id: str, error: Exception) -> None:
        """An error's own words could quote the transcript, so they stay out of the log."""
        self.survey.has_dropped = True
        if (start := self.survey.starts.pop(id, None)) and os.path.exists(path := start.transcript.path):
            cause = error.strerror if isinstance(error, OSError) else isinstance(error, Refused) and error.message
            reason = cause or f"bridged failed to parse it ({type(error).__name__}); please report this"
            self.survey.unreadable[path] = start.project, reason

    def _files(self) -> Iterator[tuple[str, Transcript, os.stat_result]]:
        for name, agent in self._agents.items():
            for transcript in agent.transcripts():
                with contextlib.suppress(OSError):  # it has just gone
                    if stat.S_ISREG((found := os.stat(transcript.path)).st_mode):
                        yield from [(name, transcript, found)] * (not self._is_excluded(transcript))

    def _is_excluded(self, transcript: Transcript) -> bool:
        """By its own path, or along with all of the notes beside it."""
        notes = self._projects.folder_of(transcript.project)
        return self._are_covered((transcript.path, os.path.join(notes, "\1.md")), notes)

    def _are_covered(self, paths: Iterable[str], notes: str, *projects: str) -> bool:
        self._exclusions.used.clear()
        is_covered = any(self._exclusions.cover(path, notes) for path in paths)
        for glob in self._exclusions.used:
            self._left_out.setdefault(glob, set()).update(projects)
        return is_covered

    def _is_orphan(self, mark: Bookmark) -> bool:
        """A subagent's work goes with its parent's transcript. A stub has no text, and is kept, to be read once."""
        return mark.is_subagent and bool(mark.session) and not mark.is_stub and mark.session not in self._sessions

    def _is_of_excluded(self, transcript: Transcript, mark: Bookmark, project: str) -> bool:
        """By what only its rows tell: where it was launched, a worktree's repository, and a subagent's parent."""
        if not self._config().sources.exclude:
            return False
        notes, beside = (self._projects.folder_of(each) for each in (project, transcript.project))
        parent = os.path.join(os.path.dirname(beside), mark.session + PurePath(transcript.path).suffix)
        folders = {mark.cwd, root_of(mark.cwd), *self._projects.paths().get(project, ())} if mark.cwd else ()
        is_launched_there = self._are_covered((os.path.join(folder, "\1") for folder in folders), notes, project)
        return is_launched_there or self._are_covered((parent, os.path.join(notes, "\1.md")), notes)

    def _are_good(self, pages: list[Entry], transcript: Transcript, found: os.stat_result) -> bool:
        last, mark = pages[-1], pages[-1].bookmark
        if not mark or mark.page != len(pages) - 1 or last.path != transcript.path:
            return False
        if self._projects.current_name(last.project or "") != last.project:
            return False
        if self._is_orphan(mark) or self._is_of_excluded(transcript, mark, last.project or ""):
            return False
        if mark.pauses != self._pauses.screen(last.project, mark.cwd).signature(last.modified):
            return False
        if last.stamp == stamp_of(found):
            return True
        try:
            with open(transcript.path, "rb") as file:
                return (last.stamp == UNFINISHED or found.st_size > mark.size) and _has_only_grown(mark, file)
        except OSError:
            return False

    def _mark_pauses(self, start: _Start, found: os.stat_result) -> None:
        """Before any page is made, since the newest file is read first, and may repeat an older one under new times."""
        if not (periods := self._pauses.periods) or max(found.st_mtime, found.st_ctime) < periods[0].start:
            return
        agent, cwd = self._agents[start.bookmark.agent], start.bookmark.cwd
        screen = self._pauses.screen(start.project, cwd)
        # Reading the file for its pages meets the same fault, and reports it.
        with contextlib.suppress(Exception), open(start.transcript.path, "rb") as file:
            file.seek(start.bookmark.offset)
            for row in filter(None, (agent.row_in(line) for line, _, _ in _lines(file))):
                self._give_way()
                if row.cwd and not cwd:
                    cwd, project = self._launch(start.transcript, row.cwd)
                    screen.save()
                    screen = self._pauses.screen(project, cwd)
                for step in row.steps:
                    screen.withholds(step)
        screen.save()

    def _fill(self, draft: Draft, file: BinaryIO, start: _Start) -> tuple[_Start, Screen, bool]:
        """Returns where it stopped, what it withheld, and whether that was because the page is full."""
        mark, project, agent = start.bookmark, start.project, self._agents[start.bookmark.agent]
        screen = self._pauses.screen(project, mark.cwd)
        file.seek(mark.offset)
        for line, end, is_whole in _lines(file):
            self._give_way()
            row = agent.row_in(line) if line.strip() else Row()
            if not (row or is_whole):  # it is still being written
                break
            if row and row.cwd and not mark.cwd:
                cwd, project = self._launch(start.transcript, row.cwd)
                mark = changed(mark, cwd=masked_name(cwd))
                screen.save()
                screen = self._pauses.screen(project, cwd)
            if row and self._pauses.periods:
                row = replace(row, steps=tuple(step for step in row.steps if not screen.withholds(step)))
            if row and draft.ends_before(row):
                draft.unqueue(row)
                return replace(start, bookmark=mark, project=project), screen, True
            number = mark.lines + 1
            mark = changed(mark, offset=end, lines=mark.lines + is_whole, skipped=mark.skipped + (row is None))
            if not row:
                continue
            is_stub = mark.is_stub or (row.opens_stub and mark.is_subagent)
            session = mark.session or masked_name(row.session)
            mark = changed(mark, session=session, messages=mark.messages + row.is_message, is_stub=is_stub)
            for step in () if is_stub else row.steps:
                # Some clients left out the task of a warm-up, and wrote only the greeting that answers it.
                if not (mark.is_subagent and step.kind == "answer" and not mark.page and not draft.steps):
                    draft.add(changed(step, line=number))
        return replace(start, bookmark=mark, project=project), screen, False

    def _launch(self, transcript: Transcript, cwd: str) -> tuple[str, str]:
        """The folder that a conversation was launched in, and its project. A worktree's is its repository's."""
        projects, cwd = self._projects, cwd.replace("\0", "")[:4096]
        for folder in map(str, (PurePath(cwd), *PurePath(cwd).parents)) if os.path.isabs(cwd) else ():
            if projects.is_named_after(transcript.project, folder):
                root = root_of(folder if os.path.isdir(folder) else _WORKTREE.sub("", folder))
                return folder, projects.current_name(projects.name_for(root))
        return cwd if os.path.isabs(cwd) else "", projects.current_name(transcript.project)


def _session_of(transcript: Transcript) -> str:
    return masked_name(printable(transcript.session))


def page_number(entry: Entry) -> int:
    return entry.bookmark.page if entry.bookmark else 0


def _lines(file: BinaryIO) -> Iterator[tuple[bytes, int, bool]]:
    """Each line, where it ends, and whether a line break ends it. One that is too long is cut, and so is broken."""
    while block := file.readline(_BLOCK_BYTES):
        blocks, size = [block.removeprefix(codecs.BOM_UTF8)], len(block)
        while len(block) == _BLOCK_BYTES and not block.endswith(b"\n"):
            block = file.readline(_BLOCK_BYTES)
            if size < _MAX_LINE_BYTES:
                blocks.append(_BASE64.sub(rb"\1", block))
                if size > _WHOLE_LINE_BYTES:
                    blocks[-3] = _thinned(blocks[-3])
                size = sum(map(len, blocks))
        line = b"".join(blocks)
        blocks.clear()
        yield line, file.tell(), block.endswith(b"\n")


def _thinned(block: bytes) -> bytes:
    """Cut at spaces, which no escape, character or token runs over."""
    start, end = block.find(b" "), block.rfind(b" ")
    return block[:start] + block[end:] if start < end and _WITHIN_A_STRING.fullmatch(block, start, end) else block


def _anchor(file: BinaryIO, offset: int) -> bytes:
    size = min(offset, _ANCHOR_BYTES)
    return digest(os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size))


def _has_only_grown(mark: Bookmark, file: BinaryIO) -> bool:
    found = os.fstat(file.fileno())
    return found.st_ino == mark.inode and found.st_size >= mark.size and _anchor(file, mark.offset) == mark.anchor

"""When each project was paused, and which steps of a conversation fall in a pause.

A step is withheld by its time. A resumed transcript may repeat it under a new time, so it also leaves a mark in
memory.db: a hash of its call's id, or else of its words. Neither periods nor marks are ever dropped. Words can be
guessed, so their hash takes a key, which is in no export or backup.

A clock can be set back, so a step is also withheld if its transcript grew by it during the pause.

The periods have a copy in a file of their own, which the daemons of all the user's config folders share. It outlives a
lost memory.db and a purge, after which what was said in a pause would otherwise be indexed at once.
"""

import contextlib
import fcntl
import hmac
import math
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import msgspec

from bridged.agents.known import Agents
from bridged.agents.step import WORDLESS, Step
from bridged.host.atomic_file import save
from bridged.host.paths import Paths, head_of
from bridged.host.repositories import real_path
from bridged.index.document import digest
from bridged.projects.registry import Projects
from bridged.store.memory_db import MemoryDb

_OUTCOMES = ("result", "error", "refusal")
_GET_GENERATION = 0x80087601  # Linux's FS_IOC_GETVERSION
_Shape = TypeVar("_Shape")
_Row = tuple[str, float, str, float | None]


@dataclass(frozen=True)
class Period:
    """One pause has a record for each folder that it is known to cover."""

    project: str
    start: float
    folder: str  # its path, or its `_identity`; empty for a project that is known only by its slug
    end: float  # infinite until it is resumed


class _Growth(msgspec.Struct):
    """Of the transcripts during one pause, by a hash of each one's name."""

    sizes: dict[str, int] | None  # as it began; None once it has ended
    ranges: dict[str, tuple[int, int]] = {}


class Pauses:
    """Read from memory, written through. `periods` is replaced whole, so any thread may read it."""

    def __init__(self, memory: MemoryDb, projects: Projects, paths: Paths, agents: Agents) -> None:
        self._memory = memory
        self._projects = projects
        self._agents = agents
        self._copy, self._growth_file = Path(paths.pauses), Path(paths.pause_growth)
        self._growth = _loaded(self._growth_file, dict[float, _Growth]) or {}
        self._key_file, self.key = Path(paths.pause_key), head_of(paths.pause_key) or os.urandom(32)
        self.reload()

    def reload(self) -> None:
        with self._memory.lock:
            # Hashes take a fraction of the room, and a collision only withholds a step.
            self._marks = set(map(hash, self._memory.read("SELECT mark, project, started FROM pause_marks")))
            self._load_periods()

    def refresh(self) -> None:
        """Takes in what another daemon has written."""
        if self._copy_stamp != _stamp(self._copy):
            with self._memory.lock:
                self._load_periods()

    def _load_periods(self) -> None:
        """Joins memory.db's and the copy's, and brings both up to date. A pause that has ended in either has ended."""
        self._copy_stamp = _stamp(self._copy)
        copied = _loaded(self._copy, list[_Row]) or []
        stored = self._memory.read("SELECT project, started, folder, ended FROM pauses")
        ends = {row[:2]: row[3] for row in sorted((*copied, *stored), key=lambda row: row[3] or 0)}
        keys = sorted({row[:3] for row in (*copied, *stored)}, key=lambda key: (key[1], key))
        rows: list[_Row] = [(project, start, folder, ends[project, start]) for project, start, folder in keys]
        self.periods = [Period(project, start, folder, end or math.inf) for project, start, folder, end in rows]
        if lacking := set(rows).difference(stored):
            with contextlib.suppress(sqlite3.Error), self._memory.writing() as sql:  # the copy has them
                sql.executemany("INSERT OR REPLACE INTO pauses VALUES (?, ?, ?, ?)", lacking)
        if rows != copied:
            with contextlib.suppress(OSError):  # memory.db has them
                save(self._copy, msgspec.json.encode(rows))
        self._note_growth()

    def _note_growth(self) -> None:
        """Takes each transcript's size as a pause ends, and keeps only the ranges by which they have grown."""
        over = {each.start for each in self.periods if each.end < math.inf}
        if ended := [start for start, growth in self._growth.items() if start in over and growth.sizes is not None]:
            now = self._sizes()
            for start in ended:
                before = self._growth[start].sizes or {}
                grown = {name: (before.get(name, 0), size) for name, size in now.items() if size > before.get(name, 0)}
                self._growth[start] = _Growth(None, grown)
            self._save_growth()

    def _sizes(self) -> dict[str, int]:
        transcripts = (each for agent in self._agents.values() for each in agent.transcripts())
        return {_key(each.name): found[1] for each in transcripts if (found := _stamp(Path(each.path)))}

    def _save_growth(self) -> None:
        with contextlib.suppress(OSError):  # the times still apply
            save(self._growth_file, msgspec.json.encode(self._growth))

    def was_written_during(self, period: Period, name: str, offset: int) -> bool:
        if not (growth := self._growth.get(period.start)):
            return False
        if growth.sizes is not None:
            return offset >= growth.sizes.get(_key(name), 0)
        return offset in range(*growth.ranges.get(_key(name), (0, 0)))

    def is_paused(self, project: str | None, *folders: str) -> bool:
        return self.current(project, *folders) is not None

    def current(self, project: str | None, *folders: str) -> Period | None:
        """The pause that a project is in now: its own, or else that of a folder around it."""
        if not (running := [period for period in self.periods if period.end == math.inf]):
            return None
        folders = (*folders, *self._projects.paths().get(project or "", ()))
        return next(iter(self._covering(running, project, ()) or self._covering(running, project, folders)), None)

    def of(self, project: str | None, *folders: str) -> list[Period]:
        """Every pause, past or present, of a project and of the folders around these."""
        return self._covering(self.periods, project, folders) if self.periods else []

    def pause(self, project: str) -> bool:
        """False if it was paused already."""
        projects = self._projects
        folders = {path for slug, paths in projects.paths().items() if self._is_one(slug, project) for path in paths}
        with self._memory.lock:
            if any(period.end == math.inf for period in self.of(project)):
                return False
            now = math.floor(time.time() * 1000) / 1000  # a transcript's times are cut to the millisecond
            folders |= set(filter(None, map(_identity, folders)))
            self._growth[now] = _Growth(self._sizes())
            self._save_growth()
            self.keep([Period(project, now, folder, math.inf) for folder in folders or [""]])
        return True

    def resume(self, project: str, root: str = "") -> bool:
        """False if it was not paused, under this name or before its folder was moved."""
        moved = [period for period in self.periods if root and period.folder == _identity(root)]
        with self._memory.lock:
            running = {period.project for period in (*self.of(project), *moved) if period.end == math.inf}
            with self._memory.writing() as sql:
                ended = [(time.time(), name) for name in running]
                sql.executemany("UPDATE pauses SET ended = max(started, ?) WHERE project = ? AND ended IS NULL", ended)
            self._load_periods()
        return bool(running)

    def keep(self, periods: Iterable[Period], marks: Collection[tuple[str, str, float]] = ()) -> None:
        """A folder that joins a pause takes the end that is on record, since that may have just been set."""
        with self._memory.lock:
            if marks and not head_of(self._key_file):
                save(self._key_file, self.key)
            with self._memory.writing() as sql:
                sql.executemany(
                    "INSERT OR IGNORE INTO pauses SELECT ?1, ?2, ?3, max(ended) FROM pauses"
                    " WHERE project = ?1 AND started = ?2",
                    [(period.project, period.start, period.folder) for period in periods],
                )
                sql.executemany("INSERT OR IGNORE INTO pause_marks VALUES (?, ?, ?)", marks)
            self._marks.update(map(hash, marks))
            self._load_periods()

    def is_marked(self, mark: tuple[str, str, float]) -> bool:
        """The hook asks, so this must not wait for memory.db."""
        return hash(mark) in self._marks

    def _is_one(self, slug: str, other: str) -> bool:
        return self._projects.current_name(slug) == self._projects.current_name(other)

    def _covering(self, periods: list[Period], project: str | None, folders: Iterable[str]) -> list[Period]:
        around = {top for folder in folders for top in _around(folder)}
        identities = set(filter(None, map(_identity, around)))
        return [
            period
            for period in periods
            if (project and self._is_one(period.project, project))
            or period.folder in around
            or period.folder in identities
            or (not period.folder and any(self._projects.is_named_after(period.project, top) for top in around))
        ]


@dataclass
class Screen:
    """Tells which steps of one conversation are withheld. What it finds out is kept only by `save`."""

    _pauses: Pauses
    _project: str | None
    _folder: str  # that it was launched in
    _root_at: Callable[[str], str] = lambda folder: folder  # of the project that a folder was in; empty if unknown

    def __post_init__(self) -> None:
        self._marks: set[tuple[str, str, float]] = set()
        self._met: set[Period] = set()
        self._look()

    def _look(self) -> None:
        self._known = self._pauses.periods
        self._periods = self._at(self._project, self._folder)
        self._by_cwd: dict[str, list[Period]] = {}

    def _at(self, project: str | None, folder: str) -> list[Period]:
        """A folder that has gone unseen may have been a worktree of any project that was paused."""
        root = self._root_at(folder) if self._known else ""
        return self._known if folder and not root else self._pauses.of(project, folder, root)

    def withholds(self, step: Step, position: tuple[str, int] | None = None) -> bool:
        """The position is its transcript's name, and its row's offset."""
        if not self._pauses.periods or step.kind in WORDLESS or (step.kind == "read" and not step.call):
            return False
        if self._known is not self._pauses.periods:
            self._look()
        if step.cwd not in self._by_cwd:  # a conversation that began elsewhere may go into a paused folder
            self._by_cwd[step.cwd] = self._periods + self._at(None, step.cwd)
        if not (periods := self._by_cwd[step.cwd]):
            return False
        if step.time <= 0:
            return True
        marks = _marks_of(step, self._pauses.key)
        during = [
            period
            for period in periods
            if period.start <= step.time <= period.end
            or (position and self._pauses.was_written_during(period, *position))
        ]
        if during:
            self._marks.update((marks[0], period.project, period.start) for period in during)
            self._met.update(period for period in during if period in self._periods)
            return True
        earlier = {(period.project, period.start) for period in periods if period.start <= step.time}
        said = ((mark, *pause) for mark in marks for pause in earlier)
        return any(each in self._marks or self._pauses.is_marked(each) for each in said)

    def notice(self) -> None:
        """For a conversation that is going on now."""
        self._met.update(period for period in self._periods if period.end == math.inf)

    def save(self) -> None:
        """Its folder joins the pause, which must outlast a worktree's removal, or a link's."""
        folder = self._folder
        joined = [
            replace(period, folder=folder)
            for period in self._met
            if folder.startswith("/") and folder.isprintable()
            if not any(each.start == period.start and each.folder in _around(folder) for each in self._pauses.periods)
        ]
        if joined or self._marks:
            self._pauses.keep(joined, self._marks)
        self._marks, self._met = set(), set()

    def signature(self, until: float) -> bytes:
        """It changes if a restore or a link brings a pause from before that time."""
        spans = sorted({(each.start, min(each.end, until)) for each in self._periods if each.start <= until})
        return digest(repr(spans)) if spans else b""


def _marks_of(step: Step, key: bytes) -> list[str]:
    """Its own comes first. The outcome of a call goes with the call, even if it came after the pause."""
    if step.call and step.kind != "answer":
        return [_key(f"{kind} {step.call}") for kind in ("outcome", "call")[step.kind not in _OUTCOMES :]]
    plain = _key(f"{'outcome' if step.kind in _OUTCOMES else 'words'} {step.text}")  # as earlier versions marked it
    return [hmac.digest(key, plain.encode(), "sha256").hex()[:16], plain]


def _around(folder: str) -> set[str]:
    """A folder and those above it, as it is written and with its links followed."""
    if not folder.startswith("/") or "\0" in folder:
        return set()
    spellings = (path.split("/") for path in {folder[:4096], real_path(folder[:4096])} if path)
    return {"/".join(parts[:depth]) or "/" for parts in spellings for depth in range(1, len(parts) + 1)}


def _identity(folder: str) -> str:
    """It stays the same when the folder is moved. Where an inode is used again, its generation tells the two apart."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except (OSError, ValueError):
        return ""
    found, generation = os.fstat(descriptor), b""
    with contextlib.suppress(OSError):
        generation = fcntl.ioctl(descriptor, _GET_GENERATION, bytes(8)) if sys.platform == "linux" else b""
    os.close(descriptor)
    return f"inode {found.st_dev} {found.st_ino} {generation.hex()}"


def _key(text: str) -> str:
    return digest(text).hex()[:16]


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


def _loaded(path: Path, shape: type[_Shape]) -> _Shape | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (OSError, ValueError, msgspec.DecodeError):
        return None

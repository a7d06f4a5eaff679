"""Markdown files as documents. Files are only ever opened for reading."""

import os
import re
import stat
import time
import zlib
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass

from bridged.agents.agent import Root, is_index_file
from bridged.host.charsets import Guess, decode_with_guess
from bridged.host.repositories import real_path
from bridged.index.document import Content, Document, Place, digest, parse_note
from bridged.index.reconcile import LARGE
from bridged.notes.exclusions import Exclusions
from bridged.notes.roots import is_inside, place_of
from bridged.secrets import redact

MAX_FILE_BYTES = 2 << 20
MAX_NOTES_PER_ROOT = 50_000
MAX_DEPTH = 32
_RACY_SECONDS = 2  # the coarsest file clock in use: a file this fresh could change again and keep its stamp
# Syncthing's; and Dropbox's, Nextcloud's and ownCloud's.
_CONFLICT_COPY = re.compile(r"\.sync-conflict-\d|\([^()/]*conflicted copy[^/]*\)|_conflict-\d{8}-\d{6}", re.IGNORECASE)
_LEADS_OUT = "it is a link that leads out of a repository's agent-memory folder; put a copy there instead"


class Unreadable(Exception):
    """The message is the reason that status gives."""


def is_note_name(name: str) -> bool:
    """Hidden files are editors' locks and other systems' metadata."""
    return name[-3:].lower() == ".md" and not name.startswith(".")


@dataclass(frozen=True, slots=True)
class NoteFile:
    root: Root
    path: str

    @property
    def id(self) -> str:
        return self.id_under(self.root.name)

    def id_under(self, root_name: str) -> str:
        return "n" + digest(root_name + self.path[len(self.root.path) :]).hex()[:12]

    @property
    def place(self) -> Place:
        return place_of(self.root, self.path if os.path.islink(self.path) else os.path.dirname(self.path))

    def is_large(self) -> bool:
        try:
            return os.path.getsize(self.path) >= LARGE
        except OSError:
            return False

    def stamp(self) -> str:
        """Changes whenever the file does: ctime catches an edit that keeps the size and mtime."""
        try:
            return self._stamp(self._checked())
        except Unreadable:
            return ""

    def _checked(self) -> os.stat_result:
        if _CONFLICT_COPY.search(self.path, len(self.root.path)):
            raise Unreadable("it is a sync tool's conflict copy; merge it into the original, and delete it")
        if self.root.confined and not is_inside(self.root, self.path):
            raise Unreadable(_LEADS_OUT)
        try:
            found = os.stat(self.path)
        except OSError as error:
            dangling = isinstance(error, FileNotFoundError) and os.path.islink(self.path)
            raise Unreadable(
                "it is a link that leads nowhere; mend or remove it" if dangling else _reason(error)
            ) from error
        if not stat.S_ISREG(found.st_mode):
            raise Unreadable("it is not a regular file; rename or remove it")
        return found

    def _stamp(self, found: os.stat_result) -> str:
        where = zlib.crc32(os.fsencode(f"{self.root.project} {self.path}"))
        return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino} {where}"

    def read(self, date: Callable[[str, Content, float], float]) -> tuple[Document, Guess | None]:
        """`date` takes a note's id, its content and its file's time, and says since when it has said that."""
        self._checked()
        if os.fsencode(self.path).decode(errors="ignore") != self.path:
            raise Unreadable("its name is not valid UTF-8; rename it")
        data, found = read_bytes(self.path)
        if len(data) > MAX_FILE_BYTES:
            raise Unreadable(f"it is over the limit of {MAX_FILE_BYTES >> 20} MiB; split it into smaller notes")
        text, guess = decode_with_guess(data)
        if "\0" in text:
            raise Unreadable("it holds NUL bytes, so it is binary or UTF-16 without a BOM; save it as UTF-8")
        content = parse_note(text)
        modified = date(self.id, content, found.st_mtime)
        document = Document(
            id=self.id,
            kind="note",
            source=self.root.source,
            project=self.root.project,
            content=content,
            modified=modified,
            path=self.path,
            place=(place := self.place),
            fallback_title=redact(os.path.basename(self.path)[:-3])[0],
            is_index=is_index_file(os.path.basename(self.path)),
            stamp="" if abs(time.time() - found.st_ctime) < _RACY_SECONDS else self._stamp(found),
            digest=digest(f"{self.root.source} {self.root.project} {modified} {place} {self.path}\0{text}"),
        )
        return document, guess


def read_bytes(path: str) -> tuple[bytes, os.stat_result]:
    """Up to one byte past the limit. It never blocks, even on what has just become a pipe."""
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            found = os.fstat(file.fileno())
            return file.read(min(found.st_size, MAX_FILE_BYTES) + 1) or b"", found
    except OSError as error:
        raise Unreadable(_reason(error)) from error


def _reason(error: OSError) -> str:
    return f"it can't be read: {(error.strerror or str(error)).lower()}"


@dataclass(frozen=True)
class Walk:
    """Finds the notes under roots."""

    exclusions_for: Callable[[Root], Exclusions]
    not_entered: Set[str]  # real paths: drafts, and roots, since one root inside another keeps its own notes
    on_folder: Callable[[Root, str], None]  # called before a folder is listed, so that no change falls between
    on_link: Callable[[str], None]
    unreadable: dict[str, str]
    excluded: set[str]
    linked: set[str]  # where the links in memory folders lead, whether or not anything is there

    def notes(self, root: Root) -> Iterator[NoteFile]:
        exclusions = self.exclusions_for(root)
        if exclusions.cover(root.path, root.path):
            self.excluded.add(root.path)
            return
        count = 0
        visited: set[str] = set()
        folders = [(root.path, 0)]
        while folders:
            folder, depth = folders.pop()
            real = real_path(folder)
            if real in visited or (depth and real in self.not_entered):
                continue
            visited.add(real)
            if root.confined and not is_inside(root, folder):
                self.unreadable[folder] = _LEADS_OUT
                continue
            if depth > MAX_DEPTH:
                self.unreadable[folder] = f"it is nested more than {MAX_DEPTH} folders deep"
                continue
            self.on_folder(root, folder)
            for found in self._listing(folder):
                if found.name.startswith(".") or (not depth and found.name in root.left_out):
                    continue
                if linked := found.is_symlink():
                    self.linked.add(real_path(found.path))
                    self.on_link(found.path)
                if (
                    exclusions.cover(found.path, root.path)
                    if linked or real != folder
                    else exclusions.match(found.path)
                ):
                    self.excluded.add(found.path)
                    continue
                if os.path.isdir(found.path) if linked else found.is_dir():
                    # Links go last, so that a folder that can be reached both ways is known by its own name.
                    folders.insert(0 if linked else len(folders), (found.path, depth + 1))
                elif is_note_name(found.name):
                    if (count := count + 1) > MAX_NOTES_PER_ROOT:
                        self.unreadable[root.path] = f"only its first {MAX_NOTES_PER_ROOT:,} notes are read"
                        return
                    yield NoteFile(root, found.path)

    def _listing(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as listing:
                return sorted(listing, key=lambda found: found.name)
        except OSError as error:
            if os.path.lexists(folder) or not isinstance(error, FileNotFoundError):
                self.unreadable[folder] = (error.strerror or str(error)).lower()
            return []

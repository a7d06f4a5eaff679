"""Turns file events into hints. A hint only says where to look; reconcile decides what changed.

A watch is for the entries directly in one folder. Transcripts are appended to all day in the folder above each memory
folder, so there we ask only about entries being made or removed.
"""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

import structlog

from bridged.agents.agent import Root
from bridged.host.health import Health
from bridged.host.repositories import real_path
from bridged.notes.hints import Hints
from bridged.notes.note_files import NoteFile, is_note_name
from bridged.notes.watching.contract import ANY, Backend, Watch, WatchRefused

log = structlog.get_logger()

_EDITED_IN_PLACE = (".json", ".toml", ".md")
_RAISE_INOTIFY_LIMITS = "Raise fs.inotify.max_user_watches and fs.inotify.max_user_instances with sysctl"
_CHECK_FOLDERS = "Make sure that the memory folders and their disks can be read; bridged keeps trying"
_CHECK_LIMITS = "Check the limits on threads and open files with `ulimit -a`; bridged keeps trying"


@dataclass
class _Folder:
    path: str
    hints: Hints
    identity: tuple[int, int]
    with_writes: bool = False
    names: set[str] = field(default_factory=set)  # the entries that are expected
    roots: tuple[Root, ...] = ()  # those that follow its notes
    watch: Watch | None = None
    lost: bool = False

    def on_change(self, name: str, is_folder: bool) -> None:
        try:
            self._hint(name, is_folder)
        except Exception:  # it would end the thread that serves every watch
            log.exception("a file event failed")
            self.hints.anything()

    def _hint(self, name: str, is_folder: bool) -> None:
        if name.endswith(".jsonl") or is_folder:
            self.hints.transcript()
        if name in self.names or ANY in self.names:
            self.hints.anything()
        elif self.roots and not name.startswith("."):
            path = os.path.join(self.path, name)
            if is_note_name(name) and not is_folder:
                for root in self.roots:
                    self.hints.note(NoteFile(root, path))
            elif is_folder or os.path.islink(path):
                self.hints.anything()

    def on_lost(self) -> None:
        """The folder itself went, or events did."""
        if self.watch:
            self.lost = True
            self.hints.transcript()
            self.hints.anything()


class Watcher:
    """Used by the indexer's thread alone."""

    def __init__(self, backend: Backend, hints: Hints, health: Health, config_path: str) -> None:
        self.complete = True
        self._backend = backend
        self._hints = hints
        self._health = health
        self._config_path = config_path
        self._folders: dict[str, _Folder] = {}
        self._wanted: set[str] = set()
        self._expected: set[str] = set()
        self._walked: set[str] = set()
        self._followed: dict[str, tuple[Root, ...]] = {}
        self._refusal: WatchRefused | None = None

    def expect(self, path: str) -> None:
        if path in self._expected:
            return
        self._expected.add(path)
        parent, name = os.path.split(path)
        if not os.path.isdir(parent):
            self.expect(parent)
        with self._noting_refusal():
            folder, watch = self._watch(parent, with_writes=name.lower().endswith(_EDITED_IN_PLACE))
            folder.names.add(name)
            watch.expect(name)
        self._expect_links(parent)
        with contextlib.suppress(OSError):  # it is no link
            self.expect(os.path.normpath(os.path.join(real_path(parent), os.readlink(path))))

    def _expect_links(self, folder: str) -> None:
        """Any link on the way to a folder may be pointed elsewhere, which is silent on the folder itself."""
        while folder not in self._walked:
            self._walked.add(folder)
            if os.path.islink(folder):
                self.expect(folder)
            folder = os.path.dirname(folder)

    def follow(self, root: Root, folder: str) -> None:
        with self._noting_refusal():
            watched, watch = self._watch(folder, with_writes=True)
            watched.roots = self._followed[folder] = (*self._followed.get(folder, ()), root)
            watch.follow()
        self._expect_links(folder)

    def sweep(self) -> None:
        self.expect(self._config_path)
        for path in self._folders.keys() - self._wanted:
            self._release(self._folders.pop(path))
        self._backend.sweep()
        self._wanted, self._expected, self._walked, self._followed = set(), set(), set(), {}
        refusal, self._refusal = self._refusal, None
        self.complete = refusal is None
        if refusal:
            self._health.report(
                "watches",
                f"Some folders can't be watched ({refusal.cause}), so changes take a few seconds to arrive",
                refusal.fix,
            )
            self._hints.transcript()  # they are polled for too
        else:
            self._health.clear("watches")

    def close(self) -> None:
        self._backend.close()

    @contextlib.contextmanager
    def _noting_refusal(self) -> Iterator[None]:
        try:
            yield
        except WatchRefused as refusal:
            self._refusal = refusal
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EMFILE) and sys.platform == "linux":
                self._refusal = WatchRefused(str(error.strerror), _RAISE_INOTIFY_LIMITS)
            elif error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG):
                self._refusal = WatchRefused(error.strerror or str(error), _CHECK_FOLDERS)
        except (RuntimeError, SystemError) as error:  # as when there is no thread to be had
            self._refusal = WatchRefused(str(error), _CHECK_LIMITS)

    def _watch(self, path: str, *, with_writes: bool) -> tuple[_Folder, Watch]:
        found = os.stat(path)
        old = self._folders.get(path)
        self._wanted.add(path)
        same = old and old.identity == (found.st_dev, found.st_ino) and not old.lost
        if old and same and old.with_writes >= with_writes and old.watch and old.watch.alive:
            return old, old.watch
        folder = _Folder(path, self._hints, (found.st_dev, found.st_ino), with_writes)
        if old:
            folder.names, folder.roots = old.names, old.roots
            folder.with_writes |= old.with_writes
        watch = folder.watch = self._backend.watch(path, folder, with_writes=folder.with_writes)
        self._folders[path] = folder
        if old:
            self._release(old)
        return folder, watch

    def _release(self, folder: _Folder) -> None:
        watch, folder.watch = folder.watch, None
        if watch:
            watch.cancel()

"""Watching on macOS, where FSEvents gives a process a few streams, and each reports everything below its folder.

So any number of folders share a stream: there is one for the folder of projects, and one for each memory folder outside
it. What no stream covers is polled: settings, links, and paths that don't exist yet. Streams and polled entries last
from one sweep to the next only if they are asked for again.

The usual volume ignores case and Unicode form, so an event may spell a path otherwise than we do.
"""

import os
import time
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from bridged.notes.note_files import is_note_name
from bridged.notes.watching.contract import ANY, Subscriber, WatchRefused
from bridged.notes.watching.poller import Poller

if TYPE_CHECKING:
    from bridged.notes.watching.fsevents import Emitter, Event

MAX_STREAMS = 12  # each holds several descriptors, of the 256 that a process starts with
_RETRY_SECONDS = 30.0
_MAX_REMEMBERED = 4096


def _fold(path: str) -> str:
    return path.lower() if path.isascii() else unicodedata.normalize("NFD", path).casefold()


def _is_within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder + "/")


def _identity(path: str) -> tuple[int, int]:
    found = os.stat(path)
    return found.st_dev, found.st_ino


def _holds_home(folder: str) -> bool:
    return folder == "/" or _is_within(_fold(os.path.realpath(os.path.expanduser("~"))), _fold(folder))


@dataclass(eq=False)
class _Stream:
    path: str
    key: str
    identity: tuple[int, int]
    emitter: "Emitter | None" = None
    failure: tuple[str, str] | None = None  # the cause and the remedy
    retry_at: float = 0.0
    moved: bool = False
    wanted: bool = True

    def covers(self, watch: "_Watch") -> bool:
        if self.moved or not _is_within(watch.key, self.key) or watch.identity[0] != self.identity[0]:
            return False
        if _is_within(watch.real, self.path):
            return True
        try:  # on a volume that minds case, it is another folder
            return _identity("/".join(watch.real.split("/")[: self.path.count("/") + 1])) == self.identity
        except OSError:
            return False

    def fail(self, error: Exception) -> None:
        fix = "Close other programs that watch many files, and run `bridgectl doctor --live`; bridged keeps trying"
        if isinstance(error, ImportError):
            fix = "Reinstall bridged, so that the watchdog package has its module for FSEvents"
        elif isinstance(error, UnicodeError):
            fix = "Rename the memory folder whose path is not valid UTF-8"
        self.retry_at = time.monotonic() + _RETRY_SECONDS
        self.failure = f"FSEvents: {str(error).partition('. ')[0].rstrip('.')}", fix

    def close(self) -> None:
        if self.emitter:
            self.emitter.close()


class _Watch:
    alive = True  # its stream is looked for afresh in each pass

    def __init__(self, streams: "Streams", folder: str, listener: Subscriber, with_writes: bool) -> None:
        self.folder, self.listener, self.with_writes = folder, listener, with_writes
        self.real = os.path.realpath(folder)
        self.key, self.identity = _fold(self.real), _identity(folder)
        self.spellings: dict[str, str] = {}
        self._streams = streams

    def expect(self, name: str) -> None:
        self.spellings[_fold(name)] = name
        self._streams.cover(self, name, lambda: name == ANY)

    def follow(self) -> None:
        def deserves_stream() -> bool:  # a repository's builds would flood it
            return self._streams.has_room and not os.path.lexists(os.path.join(self.real, ".git"))

        self._streams.cover(self, ANY, deserves_stream)

    def cancel(self) -> None:
        self._streams.forget(self)


class Streams:
    """The indexer's thread makes every change. The streams' threads only read `_watches`, whose values are replaced."""

    def __init__(self) -> None:
        self._streams: list[_Stream] = []  # the outermost first
        self._watches: dict[str, tuple[_Watch, ...]] = {}
        self._made: dict[str, int | None] = {}
        self._poller = Poller()

    @property
    def has_room(self) -> bool:
        return len(self._streams) < MAX_STREAMS

    def watch(self, folder: str, listener: Subscriber, *, with_writes: bool) -> _Watch:
        watch = _Watch(self, folder, listener, with_writes)
        self._watches[watch.key] = (*self._watches.get(watch.key, ()), watch)
        return watch

    def forget(self, watch: _Watch) -> None:
        if others := tuple(each for each in self._watches[watch.key] if each is not watch):
            self._watches[watch.key] = others
        else:
            del self._watches[watch.key]

    def cover(self, watch: _Watch, name: str, deserves_stream: Callable[[], bool]) -> None:
        stream = self._stream_over(watch)
        if stream and stream.key == watch.key and name == ANY:
            if stream.identity != watch.identity or (stream.failure and time.monotonic() > stream.retry_at):
                self._streams.remove(stream)
                stream.close()
                stream = self._open(watch)
            stream.wanted = True
        elif not stream and deserves_stream() and not _holds_home(watch.real):
            stream = self._open(watch)
        if not stream:
            self._poller.add(watch.folder, name, watch.listener)
        elif stream.failure:
            raise WatchRefused(*stream.failure)

    def sweep(self) -> None:
        self._poller.sweep()
        released = [stream for stream in self._streams if stream.moved or not stream.wanted]
        self._streams = [stream for stream in self._streams if stream not in released]
        for stream in self._streams:
            stream.wanted = False
        for stream in released:
            stream.close()
            for watch in self._within(stream.key):
                if not self._stream_over(watch):  # it may have relied on that one
                    watch.listener.on_lost()

    def close(self) -> None:
        self._poller.close()
        for stream in self._streams:
            stream.close()

    def _stream_over(self, watch: _Watch) -> _Stream | None:
        return next((stream for stream in self._streams if stream.covers(watch)), None)

    def _open(self, watch: _Watch) -> _Stream:
        stream = _Stream(watch.real, watch.key, watch.identity)
        self._streams = sorted([*self._streams, stream], key=lambda each: len(each.key))

        def on_failure(error: Exception) -> None:
            stream.fail(error)
            self._lose(stream.key)

        try:
            from bridged.notes.watching.fsevents import Emitter

            stream.emitter = Emitter(stream.path, lambda events: self._hear(stream, events), on_failure)
            stream.emitter.start()
        except Exception as error:  # RuntimeError and SystemError are the usual ones
            stream.fail(error)
        return stream

    # In the streams' threads

    def _within(self, key: str) -> list[_Watch]:
        return [watch for each, watches in self._watches.copy().items() if _is_within(each, key) for watch in watches]

    def _lose(self, key: str) -> None:
        for watch in self._within(key):
            watch.listener.on_lost()

    def _hear(self, stream: _Stream, events: "list[Event]") -> None:
        listing, lost = cache(_listing), False
        for event in events:
            key = _fold(event.path).rstrip("/")
            stream.moved |= event.is_root_changed
            if _is_gap(event) or not _is_within(key, stream.key):
                lost = True
                continue
            if event.is_directory and event.is_renamed:
                self._lose(key)
            elif event.is_directory and not (event.is_created and not event.is_removed):
                for watch in self._watches.get(key, ()):
                    watch.listener.on_lost()
            folder, _, folded_name = key.rpartition("/")
            if not (watches := self._watches.get(folder)):
                continue
            name, comes_or_goes = os.path.basename(event.path), self._comes_or_goes(key, event)
            for watch in watches:
                if watch.with_writes and is_note_name(name) and _is_misspelt(watch.folder, name, listing):
                    watch.listener.on_lost()
                elif comes_or_goes or watch.with_writes or event.is_directory:
                    watch.listener.on_change(watch.spellings.get(folded_name, name), event.is_directory)
        if lost:
            self._lose(stream.key)

    def _comes_or_goes(self, key: str, event: "Event") -> bool:
        """FSEvents goes on saying "created" of a new file each time that it is appended to."""
        if event.is_removed or event.is_renamed:
            self._made.pop(key, None)
            return True
        if not event.is_created or self._made.get(key, -1) == event.inode:
            return False
        if len(self._made) >= _MAX_REMEMBERED:
            self._made.clear()
        self._made[key] = event.inode
        return True


def _is_gap(event: "Event") -> bool:
    dropped = event.must_scan_subdirs or event.is_user_dropped or event.is_kernel_dropped
    return dropped or event.is_root_changed or event.is_mount or event.is_unmount


def _listing(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except OSError:
        return frozenset()


def _is_misspelt(folder: str, name: str, listing: Callable[[str], frozenset[str]]) -> bool:
    """Whether the note may be known by another spelling, so that a hint under this one would double it or miss it."""
    return (not name.isascii() or os.path.lexists(os.path.join(folder, name))) and name not in listing(folder)

"""Two ways to have watchdog watch one folder.

watchdog's Observer spends a thread on each watch, which is a thousand threads for 500 projects. So on Linux we use the
inotify layer beneath it, where two threads serve any number. Listeners only enqueue: an exception would kill either.
"""

import contextlib
import errno
import os
import sys
from typing import TYPE_CHECKING, Protocol

from watchdog import events
from watchdog.observers import Observer

if TYPE_CHECKING:
    from watchdog.observers.api import BaseObserver
    from watchdog.observers.inotify_c import InotifyEvent, InotifyFD, WatchDescriptor


class Listener(Protocol):
    def on_change(self, name: str, is_folder: bool) -> None: ...
    def on_lost(self) -> None: ...


class Inotify:
    def __init__(self) -> None:
        self._instance: InotifyFD | None = None

    def watch(self, folder: str, listener: Listener, *, with_writes: bool) -> "Watch":
        from watchdog.observers.inotify_c import InotifyFD

        if not (self._instance and self._instance.is_alive()):
            self._instance = InotifyFD()
            self._instance.start()
        return _InotifyWatch(self._instance, folder, listener, with_writes)

    def close(self) -> None:
        if self._instance:
            self._instance.stop()


class _InotifyWatch:
    def __init__(self, instance: "InotifyFD", folder: str, listener: Listener, with_writes: bool) -> None:
        from watchdog.observers.inotify_c import CallbackId, Mask
        from watchdog.observers.inotify_c import InotifyConstants as In

        if not os.access(folder, os.R_OK):  # watchdog would take this refusal for a success
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        mask = In.IN_CREATE | In.IN_DELETE | In.IN_MOVE | In.IN_ATTRIB | In.IN_DELETE_SELF | In.IN_MOVE_SELF
        mask |= In.IN_ONLYDIR | In.IN_MASK_ADD | (In.IN_MODIFY | In.IN_CLOSE_WRITE if with_writes else 0)
        self._instance, self._listener, self._id = instance, listener, CallbackId(id(self))
        self._deleted = False
        self._descriptor = instance.add_callback(os.fsencode(folder), Mask(mask), self, self._id)

    @property
    def alive(self) -> bool:
        return not self._deleted and self._instance.is_alive()

    def cancel(self) -> None:
        if self.alive:
            self._instance.remove_callbacks([(self._descriptor, self._id)])

    def on_event(self, event: "InotifyEvent") -> None:
        if event.name:
            self._listener.on_change(os.fsdecode(event.name), event.is_directory)
        else:
            self._listener.on_lost()

    def on_watch_deleted(self, wd: "WatchDescriptor") -> None:
        self._deleted = True
        self._listener.on_lost()

    def on_queue_overflow(self) -> None:
        pass  # on_events_lost follows

    def on_events_lost(self) -> None:
        self._listener.on_lost()


class Portable:
    def __init__(self) -> None:
        self._observer = Observer()

    def watch(self, folder: str, listener: Listener, *, with_writes: bool) -> "Watch":
        if not self._observer.is_alive():
            self._observer = Observer()
            self._observer.start()
        return _PortableWatch(self._observer, os.path.realpath(folder), listener)

    def close(self) -> None:
        self._observer.stop()


_CHANGES: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileDeletedEvent, events.FileMovedEvent, events.FileModifiedEvent),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent),
    *(events.FileAttribEvent, events.EventsLostEvent),
]


class _PortableWatch(events.FileSystemEventHandler):
    def __init__(self, observer: "BaseObserver", folder: str, listener: Listener) -> None:
        self._observer, self._folder, self._listener = observer, folder, listener
        for emitter in list(observer.emitters):  # scheduling on a dead emitter would do nothing
            if emitter.watch.path == folder and not emitter.is_alive():
                observer.unschedule(emitter.watch)
        self._watch = observer.schedule(self, folder, event_filter=_CHANGES)
        self._emitter = next(emitter for emitter in observer.emitters if emitter.watch == self._watch)

    @property
    def alive(self) -> bool:
        return self._observer.is_alive() and self._emitter.is_alive()

    def cancel(self) -> None:
        with contextlib.suppress(KeyError):
            self._observer.remove_handler_for_watch(self, self._watch)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            if path == self._folder or isinstance(event, events.EventsLostEvent):
                self._listener.on_lost()
            elif os.path.dirname(path) == self._folder:
                self._listener.on_change(os.path.basename(path), event.is_directory)


Backend = Inotify | Portable
Watch = _InotifyWatch | _PortableWatch


def native_backend() -> Backend:
    return Inotify() if sys.platform == "linux" else Portable()

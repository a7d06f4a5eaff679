"""The backend for this system, and the one for Linux. That for macOS is in `streams.py`.

watchdog's Observer spends a thread on each watch, which is a thousand threads for 500 projects. So on Linux we use the
inotify layer beneath it, where two threads serve any number.
"""

import errno
import os
import sys
from typing import TYPE_CHECKING

from bridged.notes.watching.contract import Backend, Subscriber, Watch
from bridged.notes.watching.streams import Streams

if TYPE_CHECKING:
    from watchdog.observers.inotify_c import InotifyEvent, InotifyFD, WatchDescriptor


class Inotify:
    def __init__(self) -> None:
        self._instance: InotifyFD | None = None

    def watch(self, folder: str, listener: Subscriber, *, with_writes: bool) -> Watch:
        from watchdog.observers.inotify_c import InotifyFD

        if not (self._instance and self._instance.is_alive()):
            self._instance = InotifyFD()
            self._instance.start()
        return _InotifyWatch(self._instance, folder, listener, with_writes)

    def sweep(self) -> None:
        pass  # each watch is cancelled by itself

    def close(self) -> None:
        if self._instance:
            self._instance.stop()


class _InotifyWatch:
    def __init__(self, instance: "InotifyFD", folder: str, listener: Subscriber, with_writes: bool) -> None:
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

    def expect(self, name: str) -> None:
        pass  # every entry is heard of already

    def follow(self) -> None:
        pass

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


def native_backend() -> Backend:
    return Inotify() if sys.platform == "linux" else Streams()

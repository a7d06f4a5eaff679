"""Looks at the entries that no stream covers. That costs a `stat` each, and starts a pass only when one changes."""

import contextlib
import os
import stat
import threading
import time
from dataclasses import dataclass

from bridged.notes.watching.contract import ANY, Subscriber

_SECONDS = 1.0
_REST = 200  # times the CPU that a round took, so that polling takes at most 0.5% of a core

Stamps = dict[str, tuple[int, ...]]  # by name; the mode comes first


def _stamps(folder: str, name: str) -> Stamps:
    stamps: Stamps = {}
    with contextlib.suppress(OSError):
        for each in os.listdir(folder) if name == ANY else (name,):
            try:
                found = os.lstat(f"{folder}/{each}")
            except OSError:
                continue
            content = () if stat.S_ISDIR(found.st_mode) else (found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            stamps[each] = (found.st_mode, found.st_dev, found.st_ino, *content)
    return stamps


@dataclass
class _Polled:
    listener: Subscriber
    stamps: Stamps
    wanted: bool = True


class Poller:
    def __init__(self) -> None:
        self._polled: dict[tuple[str, str], _Polled] = {}
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def add(self, folder: str, name: str, listener: Subscriber) -> None:
        if polled := self._polled.get((folder, name)):
            polled.listener, polled.wanted = listener, True
        else:
            self._polled[folder, name] = _Polled(listener, _stamps(folder, name))
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._run, name="poller", daemon=True)
            self._thread.start()

    def sweep(self) -> None:
        self._polled = {key: polled for key, polled in self._polled.items() if polled.wanted}
        for polled in self._polled.values():
            polled.wanted = False

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        spent = 0.0
        while not self._closed.wait(max(_SECONDS, spent * _REST)):
            began = time.thread_time()
            for (folder, name), polled in self._polled.copy().items():
                if (now := _stamps(folder, name)) != (before := polled.stamps):
                    polled.stamps = now
                    for each, stamp in (before | now).items():
                        if before.get(each) != now.get(each):
                            polled.listener.on_change(each, stat.S_ISDIR(stamp[0]))
            spent = time.thread_time() - began

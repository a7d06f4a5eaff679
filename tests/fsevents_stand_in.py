"""A stand-in for `_watchdog_fsevents`, written from watchdog 7.1.1's watchdog_fsevents.c, and fed by inotify.

As on macOS, a stream reports everything below its folder, an item keeps the flags of what lately happened to it, and a
process gets only so many streams. Files in the folder given to `install` steer it:

    limit     how many streams may run
    refuse    every stream fails to be created
    respell   paths are reported in NFD, with the stream's folder in capitals
    drop      events are replaced by one with the flags of this number
    end       the run loop ends at the next event, as when the callback fails

`streams/` there has a file for each running stream, which holds its folder.
"""

import contextlib
import ctypes
import os
import select
import struct
import sys
import types
import unicodedata
from pathlib import Path

FLAGS = {
    "must_scan_subdirs": 0x1,
    "is_user_dropped": 0x2,
    "is_kernel_dropped": 0x4,
    "is_root_changed": 0x20,
    "is_mount": 0x40,
    "is_unmount": 0x80,
    "is_created": 0x100,
    "is_removed": 0x200,
    "is_inode_meta_mod": 0x400,
    "is_renamed": 0x800,
    "is_modified": 0x1000,
    "is_owner_change": 0x4000,
    "is_xattr_mod": 0x8000,
    "is_file": 0x10000,
    "is_directory": 0x20000,
}
_FROM_INOTIFY = {
    0x2: "is_modified",
    0x4: "is_inode_meta_mod",
    0x40: "is_renamed",
    0x80: "is_renamed",
    0x100: "is_created",
    0x200: "is_removed",
}
_ARRIVES, _LEAVES, _SELF_GONE, _OVERFLOW, _IS_FOLDER = 0x180, 0x240, 0xC00, 0x4000, 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)
_control = Path()


class NativeEvent:
    def __init__(self, path, inode, flags, id):
        self.path, self.inode, self.flags, self.event_id = path, inode, flags, id


for _name, _bit in FLAGS.items():
    setattr(NativeEvent, _name, property(lambda self, bit=_bit: bool(self.flags & bit)))


class Stream:
    def __init__(self, paths, latency=0.01):
        [path] = paths
        path.encode()
        self.latency, self._root, self._stopped, self._wake = latency, os.path.realpath(path), False, None
        self._folders, self._inodes, self._history = {}, {}, {}

    def stop(self):
        self._stopped = True
        if self._wake:
            with contextlib.suppress(OSError, ValueError):
                self._wake.write(b"x")

    def run(self, callback, started=None):
        if (_control / "refuse").exists():
            raise RuntimeError("Failed creating fsevent stream.")
        if len(os.listdir(_control / "streams")) >= int((_control / "limit").read_text()):
            raise SystemError("Cannot start fsevents stream. Use a kqueue or polling observer instead.")
        (record := _control / "streams" / str(id(self))).write_text(self._root)
        self._fd, (woken, wake) = _libc.inotify_init1(os.O_CLOEXEC), os.pipe()
        try:
            with open(wake, "wb", buffering=0) as self._wake:
                self._above = {self._add(path, _SELF_GONE) for path in (self._root, *Path(self._root).parents)}
                list(self._enter(self._root))
                if started:
                    started()
                while not self._stopped and woken not in select.select([self._fd, woken], [], [])[0]:
                    if (_control / "end").exists():
                        return
                    if events := self._steered(list(self._read())):
                        callback(*map(list, zip(*events, strict=True)), list(range(len(events))))
                    select.select([woken], [], [], self.latency)
        finally:
            record.unlink()
            os.close(self._fd)
            os.close(woken)

    def _add(self, folder, mask):
        return _libc.inotify_add_watch(self._fd, os.fsencode(folder), mask)

    def _enter(self, folder):
        """Watches a tree, and yields what is in it already."""
        self._folders[self._add(folder, sum(_FROM_INOTIFY) | _SELF_GONE)] = folder
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(folder)):
                is_folder = entry.is_dir(follow_symlinks=False)
                self._inodes[entry.path] = entry.inode()
                yield entry.path, entry.inode(), FLAGS["is_created"] | FLAGS["is_directory" if is_folder else "is_file"]
                if is_folder:
                    yield from self._enter(entry.path)

    def _read(self):
        data, at = os.read(self._fd, 1 << 20), 0
        while at < len(data):
            watch, mask, _, size = struct.unpack_from("iIII", data, at)
            name, at = os.fsdecode(data[at + 16 : at + 16 + size].rstrip(b"\0")), at + 16 + size
            if mask & _OVERFLOW:
                yield self._root, None, FLAGS["must_scan_subdirs"] | FLAGS["is_kernel_dropped"]
            elif mask & _SELF_GONE and watch in self._above:
                yield self._root, None, FLAGS["is_root_changed"]
            elif name and watch in self._folders:
                yield from self._translated(f"{self._folders[watch]}/{name}", mask)

    def _translated(self, path, mask):
        if mask & _ARRIVES:
            with contextlib.suppress(OSError):
                self._inodes[path] = os.lstat(path).st_ino
        flags = self._history.pop(path, 0) | FLAGS["is_directory" if mask & _IS_FOLDER else "is_file"]
        flags |= sum(FLAGS[name] for bit, name in _FROM_INOTIFY.items() if mask & bit)
        if not mask & _LEAVES:
            self._history[path] = flags
        yield path, self._inodes.get(path), flags
        if mask & _IS_FOLDER and mask & _LEAVES:
            self._folders = {key: each for key, each in self._folders.items() if not f"{each}/".startswith(f"{path}/")}
        elif mask & _IS_FOLDER and mask & _ARRIVES:
            inside = list(self._enter(path))
            yield from inside if flags & FLAGS["is_created"] else ()  # what a moved folder holds is not reported

    def _steered(self, events):
        if events and (_control / "drop").exists():
            return [(self._root + "/", None, int((_control / "drop").read_text()))]
        if (_control / "respell").exists():
            capitals, size = self._root.upper(), len(self._root)
            return [(unicodedata.normalize("NFD", capitals + path[size:]), *rest) for path, *rest in events]
        return events


def install(control):
    """Has the daemon of this process watch as it does on macOS."""
    global _control
    _control = Path(control)
    sys.modules["_watchdog_fsevents"] = sys.modules[__name__]
    from watchdog import observers
    from watchdog.observers.fsevents import FSEventsObserver

    observers.Observer = FSEventsObserver
    from bridged.notes.watching import backends

    backends.sys = types.SimpleNamespace(platform="darwin")

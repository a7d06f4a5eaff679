"""One FSEvents stream, on watchdog's emitter. This can be imported on macOS only.

Events are taken as they come. watchdog's own translation drops the flags that say that events were lost, looks at
every file that is written, and remembers every inode.
"""

from collections.abc import Callable
from typing import Any, Protocol

from watchdog.observers.api import EventQueue, ObservedWatch
from watchdog.observers.fsevents import FSEventsEmitter

_JOIN_SECONDS = 2.0


class Event(Protocol):
    path: str
    inode: int | None
    is_directory: bool
    is_created: bool
    is_removed: bool
    is_renamed: bool
    is_root_changed: bool
    is_mount: bool
    is_unmount: bool
    is_user_dropped: bool
    is_kernel_dropped: bool
    must_scan_subdirs: bool


class Emitter(FSEventsEmitter):
    """`start` raises if the stream is refused. `on_failure` hears of what goes wrong later."""

    def __init__(
        self, folder: str, on_events: Callable[[list[Event]], None], on_failure: Callable[[Exception], None]
    ) -> None:
        super().__init__(EventQueue(), ObservedWatch(folder, recursive=True))
        self._on_events, self._on_failure = on_events, on_failure

    def queue_events(self, timeout: float, events: list[Any]) -> None:  # type: ignore[override]
        try:
            self._on_events(events)
        except Exception as error:  # watchdog would only log it, and the events would be lost
            self._on_failure(error)
            raise

    def run(self) -> None:
        super().run()
        if self.should_keep_running():
            self._on_failure(RuntimeError("the stream stopped by itself"))

    def close(self) -> None:
        self.stop()
        if self.is_alive():
            self.join(_JOIN_SECONDS)

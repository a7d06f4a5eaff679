"""What the watcher and its backends ask of each other."""

from typing import Protocol

ANY = "*"  # in place of a name: every entry of the folder


class WatchRefused(Exception):
    """The system won't watch a folder."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause)
        self.cause, self.fix = cause, fix


class Subscriber(Protocol):
    """Called in a backend's threads. It only enqueues: an exception would end them."""

    def on_change(self, name: str, is_folder: bool) -> None: ...
    def on_lost(self) -> None: ...


class Watch(Protocol):
    """Each pass says again what it needs of the folder, before it looks there. That may be refused."""

    @property
    def alive(self) -> bool: ...
    def expect(self, name: str) -> None: ...
    def follow(self) -> None: ...
    def cancel(self) -> None: ...


class Backend(Protocol):
    def watch(self, folder: str, listener: Subscriber, *, with_writes: bool) -> Watch: ...
    def sweep(self) -> None: ...
    def close(self) -> None: ...

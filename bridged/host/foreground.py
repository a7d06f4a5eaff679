"""Lets background work give way to requests."""

import contextlib
import threading
from collections.abc import Callable, Iterator

_MAX_WAIT_SECONDS = 0.05  # so that a stream of requests slows background work without stopping it


class Foreground:
    """`with foreground:` around a request; `give_way()` between slices of background work."""

    def __init__(self) -> None:
        self._requests: set[int] = set()  # their threads
        self._interruptions: set[Callable[[], None]] = set()
        self._changed = threading.Condition()

    def __enter__(self) -> None:
        with self._changed:
            self._requests.add(threading.get_ident())
            for interrupt in self._interruptions:
                interrupt()

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._requests.discard(threading.get_ident())
            if not self._requests:
                self._changed.notify_all()

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """Around a request's wait for background work, which would otherwise give way to it."""
        if is_request := threading.get_ident() in self._requests:
            self.__exit__()
        try:
            yield
        finally:
            if is_request:
                self.__enter__()

    @contextlib.contextmanager
    def interrupting(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Around background work that can't be sliced. A request that arrives meanwhile calls `interrupt`."""
        with self._changed:
            self._interruptions.add(interrupt)
        try:
            yield
        finally:
            with self._changed:
                self._interruptions.remove(interrupt)

    @property
    def is_crowded(self) -> bool:
        return len(self._requests) > 1

    def give_way(self) -> None:
        if self._requests:
            with self._changed:
                self._changed.wait_for(lambda: not self._requests, _MAX_WAIT_SECONDS)

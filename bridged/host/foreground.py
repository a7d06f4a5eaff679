"""Lets background work give way to requests."""

import contextlib
import threading
from collections.abc import Iterator

_MAX_WAIT_SECONDS = 0.05  # so that a stream of requests slows background work without stopping it


class Foreground:
    """`with foreground:` around a request; `give_way()` between slices of background work."""

    def __init__(self) -> None:
        self.served = 0
        self._requests: set[int] = set()  # their threads
        self._changed = threading.Condition()

    def __enter__(self) -> None:
        with self._changed:
            self._requests.add(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._requests.discard(threading.get_ident())
            self.served += 1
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

    @property
    def is_crowded(self) -> bool:
        return len(self._requests) > 1

    def give_way(self) -> None:
        if self._requests:
            with self._changed:
                self._changed.wait_for(lambda: not self._requests, _MAX_WAIT_SECONDS)

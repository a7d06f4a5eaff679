"""Many readers at once, or one writer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Access:
    """A waiting writer goes before new readers, or a stream of searches would keep every save out."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._readers = 0
        self._wanted = False

    def enter(self) -> None:
        with self._changed:
            while self._wanted:
                self._changed.wait()
            self._readers += 1

    def leave(self) -> None:
        with self._changed:
            self._readers -= 1
            if self._wanted and not self._readers:
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """For one writer at a time, which is not also reading."""
        with self._changed:
            self._wanted = True
            self._changed.wait_for(lambda: not self._readers)
        try:
            yield
        finally:
            with self._changed:
                self._wanted = False
                self._changed.notify_all()

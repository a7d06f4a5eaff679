"""Lets background work give way to requests."""

import threading

_MAX_WAIT_SECONDS = 0.05  # so that a stream of requests slows background work without stopping it


class Foreground:
    """`with foreground:` around a request; `give_way()` between slices of background work."""

    def __init__(self) -> None:
        self.served = 0
        self._requests = 0
        self._changed = threading.Condition()

    def __enter__(self) -> None:
        with self._changed:
            self._requests += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._requests -= 1
            self.served += 1
            if not self._requests:
                self._changed.notify_all()

    @property
    def is_crowded(self) -> bool:
        return self._requests > 1

    def give_way(self) -> None:
        if self._requests:
            with self._changed:
                self._changed.wait_for(lambda: not self._requests, _MAX_WAIT_SECONDS)

"""How far the daemon has got, and the waits that make an answer better."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from bridged.embedding.loader import ModelLoader
from bridged.index.embedding_queue import Backlog
from bridged.notes.hints import Hints
from bridged.wire.errors import Unavailable

_WARM_UP_SECONDS = 1.5  # a daemon that has just started answers better for this short a wait
_CATCH_UP_SECONDS = 3
_POLL_SECONDS = 0.02


@dataclass(eq=False)
class Readiness:
    _hints: Hints
    _model: ModelLoader
    _backlog: Backlog
    _stopping: threading.Event

    def __post_init__(self) -> None:
        self.started = time.time()
        self.first_pass = self._hints.first_pass
        self._warm_at = time.monotonic() + _WARM_UP_SECONDS

    @property
    def busy(self) -> bool:
        return self._hints.busy or self._model.state in ("loading", "downloading") or self._backlog.busy

    @property
    def stage(self) -> tuple[object, ...]:
        """What an answer may depend on. Unlike `busy`, it does not change for a pass that finds nothing."""
        return self.first_pass.is_set(), self._model.state, self._backlog.busy

    def warm_up(self, *, model: bool) -> None:
        if time.monotonic() < self._warm_at:
            self.first_pass.wait(self._warm_at - time.monotonic())
            if model:
                self._model.wait_while_loading(self._warm_at - time.monotonic())

    def catch_up(self) -> None:
        """After many memories have changed: returns once keywords find them all, and meaning does if that is quick."""
        self._hints.rescan().result()
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        self.wait_until(lambda: not self._backlog.busy, lambda: time.monotonic() > deadline)

    def wait_until(self, condition: Callable[[], bool], gives_up: Callable[[], bool]) -> bool:
        while not condition():
            if self._stopping.wait(_POLL_SECONDS):
                raise Unavailable("the daemon is stopping; the work will go on when it next starts")
            if gives_up():
                return False
        return True

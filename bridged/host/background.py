"""Background work: the daemon's threads, and the one loop of those that sleep until there is something to do.

A worker is made before the part whose work it runs, so that any other part can be handed its `wake` when it is built.
"""

import threading
import time
from collections.abc import Callable, Set
from concurrent.futures import Future
from typing import Generic, Literal, TypeVar

import structlog

from bridged.host.foreground import Foreground
from bridged.host.health import Health
from bridged.wire.errors import BridgedError

log = structlog.get_logger()

T = TypeVar("T")
Reason = Literal["start", "asked", "retry", "change", "note", "distrust"]

_RESTART_SECONDS = 1
_JOIN_SECONDS = 5


class Background:
    def __init__(self, foreground: Foreground) -> None:
        self.stopping = threading.Event()
        self._foreground = foreground
        self._threads: list[threading.Thread] = []

    def spawn(self, name: str, work: Callable[[], None]) -> None:
        """A thread that is started again if it dies."""

        def supervised() -> None:
            while not self.stopping.is_set():
                try:
                    return work()
                except Exception:
                    log.exception("restarting a thread", thread=name)
                    self.stopping.wait(_RESTART_SECONDS)
            return None

        self._threads.append(threading.Thread(target=supervised, name=name, daemon=True))
        self._threads[-1].start()

    def keep_going(self) -> bool:
        """Asked between slices of work, so that requests go first."""
        self._foreground.give_way()
        return not self.stopping.is_set()

    def join(self) -> None:
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in self._threads:
            if thread.name != "server":
                thread.join(max(deadline - time.monotonic(), 0))


class Worker(Generic[T]):
    """A burst of wakes is one turn: it starts `quiet` seconds after the last, or `longest` after the first."""

    def __init__(self, quiet: float, longest: float = 0, *, at_start: bool = False) -> None:
        self.changed = threading.Condition()
        self.reasons: set[Reason] = {"start"} if at_start else set()  # for the next turn
        self.first_pass = threading.Event()
        self.is_working = self.is_stopping = False
        self._quiet, self._longest = quiet, longest or quiet
        self._woken = 0.0
        self._waiting: list[Future[T]] = []

    @property
    def busy(self) -> bool:
        with self.changed:
            return self.is_working or bool(self.reasons)

    @property
    def is_quiet(self) -> bool:
        return time.monotonic() - self._woken > self._quiet

    def wake(self, reason: Reason = "change") -> None:
        with self.changed:
            self.reasons.add(reason)
            self._woken = time.monotonic()
            self.changed.notify_all()

    def ask(self, *reasons: Reason) -> Future[T]:
        """The result of a turn that starts after this call, and without delay."""
        with self.changed:
            self.reasons.update(("asked", *reasons))
            self._waiting.append(done := Future[T]())
            self.changed.notify_all()
        return done

    def stop(self) -> None:
        self.is_stopping = True
        self.wake()

    def rest(self, seconds: float) -> None:
        with self.changed:
            self.changed.wait_for(self._is_hurried, seconds)

    def run(
        self,
        turn: Callable[[Set[Reason]], T],
        *,
        poll: Callable[[], float | None] = lambda: None,
        has_news: Callable[[], bool] = lambda: True,
        retry: float = _RESTART_SECONDS,
    ) -> None:
        """After `poll` seconds with no wake, `has_news` decides on a turn. One that raises BridgedError is retried."""
        while True:
            with self.changed:
                while not (self.reasons or self.is_stopping):
                    if not self.changed.wait(poll()) and has_news():
                        self.reasons.add("change")
                latest = time.monotonic() + self._longest
                while (pause := min(self._woken + self._quiet, latest) - time.monotonic()) > 0:
                    if self.changed.wait_for(self._is_hurried, pause):
                        break
                if self.is_stopping:
                    return
                reasons, waiting = self.reasons, self._waiting
                self.reasons, self._waiting, self.is_working = set(), [], True
            try:
                try:
                    result = turn(reasons)
                finally:  # before anyone is answered, who may then ask for the status
                    self.is_working = False
                    self.first_pass.set()
            except BridgedError as error:
                for done in waiting:
                    done.set_exception(error)
                self.rest(retry)
                self.wake("retry")
            else:
                for done in waiting:
                    done.set_result(result)

    def _is_hurried(self) -> bool:
        return self.is_stopping or not self.reasons.isdisjoint(("start", "asked"))


def failed(health: Health, topic: str, what: str) -> BridgedError:
    """Reports a turn that could not write, and returns what it is to raise."""
    fix = "Make sure that the state folder's disk is writable and has room; bridged keeps trying"
    health.report(topic, what, fix)
    return BridgedError(f"{what}. {fix}")

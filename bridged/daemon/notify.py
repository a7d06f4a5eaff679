"""Tells systemd that the daemon is ready, and, for as long as it is true, that the daemon still works."""

import contextlib
import os
import socket
import threading
from dataclasses import dataclass
from typing import Self

from bridged.wire.errors import BridgedError

_VITAL_THREADS = frozenset({"server", "indexer", "model", "embedder-0"})
_CHECKS_PER_PERIOD = 4  # so that one slow answer is not fatal


@dataclass(frozen=True)
class Notifier:
    address: str | None = None
    watchdog_seconds: float = 0

    @classmethod
    def from_environment(cls) -> Self:
        """Takes the variables out, so that no child speaks for us."""
        address, period, pid = (os.environ.pop(name, "") for name in ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"))
        if not address:
            return cls()
        watched = period.isdecimal() and pid in ("", str(os.getpid()))
        return cls("\0" + address[1:] if address.startswith("@") else address, int(period) / 1e6 if watched else 0)

    def send(self, message: str) -> None:
        if self.address:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto(message.encode(), socket.MSG_DONTWAIT, self.address)

    def keep_watch(self, stopping: threading.Event) -> None:
        """A degraded daemon counts as working: a restart brings back neither a model nor disk space."""
        import structlog

        interval = self.watchdog_seconds / _CHECKS_PER_PERIOD
        while not stopping.wait(interval):
            if not (fault := find_fault(interval)):
                self.send("WATCHDOG=1")
            elif not stopping.is_set():
                structlog.get_logger().error("failed the watchdog's check", fault=fault)


def find_fault(seconds: float) -> str | None:
    """Asks for the status as any client would, which takes the socket, a new thread and the index's lock."""
    from bridged.client import Client
    from bridged.host.paths import Paths

    if dead := _VITAL_THREADS - {thread.name for thread in threading.enumerate()}:
        return f"threads have ended: {', '.join(sorted(dead))}"
    if not os.path.exists(Paths().socket):  # the client would wait for it
        return "the socket has been removed"
    try:
        with Client(autostart=False, timeout=seconds) as client:
            client.status()
    except BridgedError as error:
        return error.message
    return None

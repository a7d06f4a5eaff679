"""The socket. Each connection has a thread, so a slow client delays nobody else."""

import contextlib
import os
import select
import signal
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable

import structlog

from bridged.wire import protocol
from bridged.wire.errors import BadRequest, BridgedError, Unavailable
from bridged.wire.protocol import Message

log = structlog.get_logger()

MAX_CONNECTIONS = 200  # under macOS's default of 256 descriptors
FRAME_SECONDS = 10  # to finish sending a request once it has begun, and to take its reply
IDLE_SECONDS = 600
_CHECK_SECONDS = 1

_serving = threading.local()


def caller_has_left() -> bool:
    """For a handler that waits a long time. A caller that has only finished sending is still there."""
    if not hasattr(_serving, "connection"):  # it is an event that was kept while the daemon was down
        return True
    poller = select.poll()
    # macOS reports a hang-up only for the direction asked about, and takes POLLHUP alone to mean the reading one.
    poller.register(_serving.connection, select.POLLOUT)
    return any(events & (select.POLLHUP | select.POLLERR) for _, events in poller.poll(0))


def error_reply(error: BridgedError) -> Message:
    return {"ok": False, "error": {"code": error.code, "message": error.message}}


RESTARTING = error_reply(BridgedError("the daemon is restarting and did nothing; send that again", "restarting"))


class Listener:
    def __init__(
        self, path: str, answer: Callable[[bytes], Message], holds_lock: Callable[[], bool], on_tick: Callable[[], None]
    ) -> None:
        self._holds_lock = holds_lock
        self._on_tick = on_tick
        self._path = path
        self._answer = answer
        self._changed = threading.Condition()
        self._connections: dict[socket.socket, float | None] = {}  # since when each is idle; None while answered
        self._closed = False
        self._listener = self._listen()

    def _listen(self) -> socket.socket:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._path)  # we hold the lock, so it is a dead daemon's
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(self._path)
        os.chmod(self._path, 0o600)
        listener.listen(1024)
        listener.settimeout(_CHECK_SECONDS)
        return listener

    def _stay_reachable(self) -> None:
        """A daemon whose state folder has been deleted would be an orphan, and one whose socket has, a hermit."""
        if not self._holds_lock():
            os.kill(os.getpid(), signal.SIGTERM)
        elif not os.path.exists(self._path) and not self._closed:
            os.makedirs(os.path.dirname(self._path), 0o700, exist_ok=True)
            self._listener, old = self._listen(), self._listener
            old.close()

    def run(self) -> None:
        while not self._closed:
            try:
                connection, _ = self._listener.accept()
            except TimeoutError:
                self._stay_reachable()
                self._on_tick()
                continue
            except OSError:
                time.sleep(0.05)  # out of descriptors, or closed
                continue
            try:
                if _peer_uid(connection) != os.getuid():
                    raise Unavailable("this daemon serves another user")
                self._admit(connection)
                threading.Thread(target=self._serve, args=(connection,), name="client", daemon=True).start()
            except (Unavailable, OSError, RuntimeError) as error:
                with self._changed, connection, contextlib.suppress(OSError):
                    self._connections.pop(connection, None)
                    connection.sendall(protocol.encode(error_reply(Unavailable(str(error)))))

    def close(self, grace: float) -> None:
        """Takes no more requests, and gives those under way a moment to be answered."""
        self._closed = True
        if self._holds_lock():  # or the socket may be another daemon's
            with contextlib.suppress(OSError):
                os.unlink(self._path)
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        with self._changed:
            self._changed.wait_for(lambda: None not in self._connections.values(), grace)

    def _admit(self, connection: socket.socket) -> None:
        """At the limit, the longest idle connection makes room, so that leaked ones lock nobody out."""
        with self._changed:
            if len(self._connections) >= MAX_CONNECTIONS:
                idle = {other: since for other, since in self._connections.items() if since is not None}
                if not idle:
                    raise Unavailable(f"the daemon is busy with {MAX_CONNECTIONS} requests; try again")
                oldest = min(idle, key=idle.__getitem__)
                del self._connections[oldest]
                with contextlib.suppress(OSError):
                    oldest.shutdown(socket.SHUT_RDWR)
            self._connections[connection] = time.monotonic()

    def _serve(self, connection: socket.socket) -> None:
        frames = protocol.FrameReader(protocol.MAX_REQUEST_BYTES)
        _serving.connection = connection
        with connection, contextlib.suppress(OSError):
            try:
                while (body := _next_request(connection, frames)) is not None:
                    reply = protocol.encode(self._answer(body) if self._mark(connection, None) else RESTARTING)
                    connection.settimeout(FRAME_SECONDS)
                    connection.sendall(reply)
                    self._mark(connection, time.monotonic())
            except BadRequest as error:
                connection.settimeout(FRAME_SECONDS)
                connection.sendall(protocol.encode(error_reply(error)))
            finally:
                with self._changed:
                    self._connections.pop(connection, None)
                    self._changed.notify_all()

    def _mark(self, connection: socket.socket, idle_since: float | None) -> bool:
        with self._changed:
            if self._closed:
                self._connections.pop(connection, None)
                self._changed.notify_all()
            if connection in self._connections:
                self._connections[connection] = idle_since
            return connection in self._connections


def _next_request(connection: socket.socket, frames: protocol.FrameReader) -> bytes | None:
    """None when the client has finished."""
    deadline = None
    while (body := frames.next_body()) is None:
        if frames.partial and deadline is None:
            deadline = time.monotonic() + FRAME_SECONDS
        connection.settimeout(IDLE_SECONDS if deadline is None else max(deadline - time.monotonic(), 0.001))
        try:
            data = connection.recv(1 << 16)
        except TimeoutError:
            data = b""
        if not data or (deadline and time.monotonic() > deadline):
            if frames.partial:
                raise BadRequest(f"the frame was cut short; send all of it within {FRAME_SECONDS} s")
            return None
        frames.feed(data)
    return body


def _peer_uid(connection: socket.socket) -> int:
    """Linux's ucred and macOS's xucred both hold the user as their second number."""
    if sys.platform == "linux":
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    else:
        credentials = connection.getsockopt(0, 1, 76)  # SOL_LOCAL, LOCAL_PEERCRED
    return int(struct.unpack_from("II", credentials)[1])

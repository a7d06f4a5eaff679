"""The socket client."""

import contextlib
import os
import socket
import threading
import time
from typing import Any, Self

from bridged.agents.roster import readers
from bridged.host import environment, service
from bridged.host.origin import project_name, this_build
from bridged.host.paths import Paths
from bridged.wire import errors, protocol
from bridged.wire.errors import BadRequest, BridgedError, Unavailable
from bridged.wire.protocol import Message


class Client:
    """A connection to the daemon, opened on first use and again after the daemon restarts. Safe to share.

    `home` stands in for `BRIDGED_HOME`. `cwd` says which project the caller is in, and defaults to this process's
    working directory. Every method returns the operation's result as a dict, or raises a `BridgedError`.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        cwd: str | os.PathLike[str] | None = None,
        timeout: float | None = 60.0,
        autostart: bool = True,
    ) -> None:
        self._paths = Paths(home)
        self._cwd = os.path.abspath(cwd) if cwd else None
        self._context: Message = {"project_name": project_name() or None, "readers": readers() or None}
        self._context["headless"] = environment.is_headless() or None
        self._timeout = timeout
        self._autostart = autostart
        self._connection: socket.socket | None = None
        self._lock = threading.Lock()

    def status(self) -> Message:
        return self.call("status")

    def search(self, query: str, limit: int = 10, **options: Any) -> Message:
        """Options: project, kind, source, mode, since, until, hops, explain."""
        return self.call("search", query=query, limit=limit, **options)

    def show(self, id: str) -> Message:
        return self.call("show", id=id)

    def related(self, id: str, **options: Any) -> Message:
        return self.call("related", id=id, **options)

    def list(self, **options: Any) -> Message:
        """Options: project, kind, source, since, until, limit, offset."""
        return self.call("list", **options)

    def import_(self, **options: Any) -> Message:
        """Reconciles now and waits for the vectors. Options: all_projects, project, force, wait."""
        return self._exchange("import", options, None)

    def remember(self, kind: str, **fields: Any) -> Message:
        """Stores a "pattern", an "episode" or a "skill". It is on disk when this returns."""
        return self.call("remember", kind=kind, **fields)

    def agentdb_pattern_store(self, content: str, metadata: Message | None = None, **fields: Any) -> Message:
        return self.remember("pattern", content=content, metadata=metadata, **fields)

    def agentdb_reflexion_store(
        self,
        sessionId: str | None = None,
        task: str | None = None,
        input: str | None = None,
        output: str | None = None,
        critique: str | None = None,
        reward: float | None = None,
        success: bool | None = None,
        **fields: Any,
    ) -> Message:
        """Only task, reward and success are required."""
        story = {"sessionId": sessionId, "task": task, "input": input, "output": output, "critique": critique}
        return self.remember("episode", reward=reward, success=success, **story, **fields)

    def agentdb_skill_create(
        self,
        name: str,
        description: str | None = None,
        precondition: str | None = None,
        action: str | None = None,
        outcome: str | None = None,
        **fields: Any,
    ) -> Message:
        steps = {"description": description, "precondition": precondition, "action": action, "outcome": outcome}
        return self.remember("skill", name=name, **steps, **fields)

    def lessons(self, task: str, **options: Any) -> Message:
        return self.call("lessons", task=task, **options)

    def feedback(self, id: str, helpful: bool) -> Message:
        return self.call("feedback", id=id, helpful=helpful)

    def forget(self, id: str) -> Message:
        return self.call("forget", id=id)

    def call(self, op: str, /, **args: Any) -> Message:
        """Any operation, by its name on the wire. Arguments that are None are left out."""
        return self._exchange(op, args, self._timeout)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exchange(self, op: str, args: Message, timeout: float | None) -> Message:
        if "cwd" not in args:
            with contextlib.suppress(FileNotFoundError):  # the working directory may have been deleted
                args["cwd"] = self._cwd or os.getcwd()
        given = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in (self._context | args).items()
            if value is not None
        }
        frame = protocol.encode({"v": protocol.VERSION, "op": op, "args": given, "client": this_build()})
        if len(frame) - protocol.HEADER_BYTES > protocol.MAX_REQUEST_BYTES:
            raise BadRequest(protocol.TOO_LARGE)
        deadline = time.monotonic() + service.START_SECONDS
        while True:
            try:
                return self._send(frame, timeout)
            except BridgedError as error:
                if error.code != "restarting" or time.monotonic() > deadline:
                    raise
            # The request was not carried out, so it is safe to send again, once that daemon has let go of the socket.
            with self._lock:
                self.close()
            time.sleep(0.3)

    def _send(self, frame: bytes, timeout: float | None) -> Message:
        with self._lock:
            try:
                connection = self._connect()
                connection.settimeout(timeout)
                with contextlib.suppress(BrokenPipeError):  # a daemon that turns us away has said why
                    connection.sendall(frame)
                reply = _receive(connection, timeout)
            except BaseException as error:
                self.close()  # a late reply must not be taken for the next request's
                if isinstance(error, OSError | BadRequest):
                    raise Unavailable(f"the daemon did not answer ({error}); try `bridgectl restart`") from None
                raise
        match reply:
            case {"ok": True, "result": dict(result)}:
                return result
            case {"error": {"code": str(code), "message": str(message)}}:
                raise errors.from_wire(code, message)
        raise Unavailable("the daemon's reply makes no sense; try `bridgectl restart`")

    def _connect(self) -> socket.socket:
        if self._connection and _is_open(self._connection):
            return self._connection
        self.close()
        try:
            self._connection = service.connect(self._paths, self._timeout)
        except OSError:
            if self._autostart:
                service.start(self._paths, insist=False)
            elif not service.comes_up(self._paths):
                raise Unavailable("bridged is not running; start it with `bridgectl start`", "not_running") from None
            self._connection = service.connect(self._paths, self._timeout)
        return self._connection


def _is_open(connection: socket.socket) -> bool:
    """Checked before sending, because a request that may have arrived is never sent twice."""
    connection.setblocking(False)
    try:
        connection.recv(1, socket.MSG_PEEK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _receive(connection: socket.socket, timeout: float | None) -> Message:
    frames = protocol.FrameReader(protocol.MAX_REPLY_BYTES)
    started = time.monotonic()
    while (body := frames.next_body()) is None:
        if timeout is not None and time.monotonic() - started > timeout:
            raise TimeoutError("timed out")
        if not (data := connection.recv(1 << 16)):
            raise ConnectionError("it closed the connection")
        frames.feed(data)
    return protocol.decode(body, trusted=True)

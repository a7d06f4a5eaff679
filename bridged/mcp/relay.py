"""`bridgectl mcp`: passes one window's messages to the shared server, and its replies back.

Every window runs one, so it imports little. A client opens each session in the same words, and the SDK's replies to
those are kept: a window that calls no tool never has the SDK loaded. If the server goes, the next message starts
another, which is told the opening again.
"""

import contextlib
import json
import os
import socket
import sys
import threading
import zlib

from bridged.host import environment
from bridged.host.origin import AGENT_VARIABLE, project_name, this_build
from bridged.host.paths import Paths, head_of
from bridged.mcp import rendezvous

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bridged.wire.protocol import Message

_OPENING = ("initialize", "initialized", "discover", "list")  # how the names of its methods end
_MAX_OPENING = 8  # messages
_MAX_KEPT = 24  # replies
_AGAIN = "said-again-"  # starts the id of a request whose reply the window has had
_NO_SUCH_METHOD, _INTERNAL_ERROR = -32601, -32603


class _Relay:
    def __init__(self) -> None:
        self._paths, self._build, self._window = Paths(), _build(), _window()
        self._lock = threading.Lock()
        self._server: socket.socket | None = None
        self._listening: threading.Thread | None = None
        self._opening: list[Message] = []
        self._is_opening = True
        self._waiting: dict[str, str | None] = {}  # by each request's id as JSON: the key to keep its reply under

    def hear(self, line: bytes) -> None:
        message = _parsed(line)
        is_request = "id" in message and "method" in message
        with self._lock:
            earlier, key = [*self._opening], self._note_opening(message)
            if key and not self._server:
                if not is_request:
                    return
                if reply := self._kept().get(key):
                    _say(_line(reply | {"id": message["id"]}))
                    return
            if is_request:
                self._waiting[json.dumps(message["id"])] = key
            try:
                if not self._server:
                    line = self._connect(earlier) + line
            except OSError as error:
                self._fail(f"could not start ({error})")
            server = self._server
        if server:
            with contextlib.suppress(OSError):  # `_listen` finds that it has gone
                server.sendall(line)

    def finish(self) -> None:
        """Waits for the last replies."""
        with self._lock, contextlib.suppress(OSError):
            if self._server:
                self._server.shutdown(socket.SHUT_WR)
        if self._listening:
            self._listening.join()

    def _note_opening(self, message: "Message") -> str | None:
        """If the message is part of the opening, a key for it and all before it, since those decide the reply."""
        self._is_opening &= str(message.get("method")).endswith(_OPENING) and len(self._opening) < _MAX_OPENING
        if not self._is_opening:
            return None
        self._opening.append(message)
        return json.dumps([self._build, *([each["method"], each.get("params")] for each in self._opening)])

    def _connect(self, opening: "list[Message]") -> bytes:
        """Returns what the server must be told first."""
        self._server = rendezvous.connect(self._paths, self._build)
        self._listening = threading.Thread(target=self._listen, args=(self._server,), daemon=True)
        self._listening.start()
        again = (each | {"id": f"{_AGAIN}{at}"} if "id" in each else each for at, each in enumerate(opening))
        return b"".join(map(_line, (self._window, *again)))

    def _listen(self, server: socket.socket) -> None:
        with contextlib.suppress(OSError), server.makefile("rb") as lines:
            for line in lines:
                if not (message := _parsed(line)) or str(message.get("id")).startswith(_AGAIN):
                    continue
                with self._lock:
                    key = None if "method" in message else self._waiting.pop(json.dumps(message.get("id")), None)
                    if key and ("result" in message or message["error"]["code"] == _NO_SUCH_METHOD):
                        self._keep(key, message)
                    _say(line)
        with self._lock, server:
            self._server = None
            self._fail(f"stopped ({rendezvous.last_words(self._paths) or 'it gave no reason'})")

    def _fail(self, what: str) -> None:
        """A request that may have arrived is never sent twice."""
        error = {
            "code": _INTERNAL_ERROR,
            "message": f"bridged's MCP server {what}; try again, or run `bridgectl doctor`",
        }
        for id in self._waiting:
            _say(_line({"jsonrpc": "2.0", "id": json.loads(id), "error": error}))
        self._waiting.clear()

    def _kept(self) -> "Message":
        return _parsed(head_of(self._paths.mcp_replies))

    def _keep(self, key: str, reply: "Message") -> None:
        from pathlib import Path

        from bridged.host import atomic_file

        kept = dict([*self._kept().items(), (key, reply)][-_MAX_KEPT:])
        with contextlib.suppress(OSError):
            atomic_file.save(Path(self._paths.mcp_replies), _line(kept))


def _window() -> "Message":
    """Claude Code says where the session was launched, which its server's own folder may not."""
    agent, folder = os.environ.get(AGENT_VARIABLE) or "claude", None
    with contextlib.suppress(FileNotFoundError):  # the working directory may have been deleted
        folder = os.path.abspath((agent == "claude" and os.environ.get("CLAUDE_PROJECT_DIR")) or ".")
    return {"cwd": folder, "readers": [agent], "project_name": project_name(), "headless": environment.is_headless()}


def _build() -> str:
    """It changes with the code that declares the tools, also in a clone whose version stays the same."""
    package, changed = os.path.dirname(os.path.dirname(__file__)), []
    names = (
        f"{subject}/{name}.py"
        for subject in os.listdir(package)
        for name in ("operations", "records", "server", "tools")
    )
    for name in sorted(names):
        with contextlib.suppress(OSError):
            changed.append(os.stat(f"{package}/{name}").st_mtime_ns)
    return f"{zlib.crc32(ascii([this_build(), changed]).encode()):08x}"


def _parsed(line: bytes) -> "Message":
    """Nothing, unless it is a JSON object. It is for the SDK to say what is wrong with a request."""
    try:
        message = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _line(message: "Message") -> bytes:
    return json.dumps(message).encode() + b"\n"


def _say(line: bytes) -> None:
    try:
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()
    except OSError:  # the window has gone
        os._exit(0)


def run() -> None:
    """Exits when stdin closes."""
    relay = _Relay()
    for line in sys.stdin.buffer:
        relay.hear(line)
    relay.finish()
    os._exit(0)

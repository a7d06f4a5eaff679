"""How a relay finds the shared server, or starts it."""

import contextlib
import fcntl
import os
import socket
import sys

from bridged.host import environment
from bridged.host.paths import Paths, fingerprint, head_of

_LOADING_SECONDS = 20


def connect(paths: Paths, build: str) -> socket.socket:
    """The socket is made here and handed to the server, so that others can connect while that is still loading.

    Without a state folder the window gets a server of its own, whose tools then say what is wrong with the folder.
    """
    name = fingerprint(f"/{build} {sorted(environment.places(paths).items())}")
    address = os.path.join(os.path.dirname(paths.socket), f"{name}.mcp")
    with contextlib.suppress(OSError):
        paths.create()
        with open(paths.mcp_lock, "ab", opener=_private) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if connection := _welcomed(address):
                return connection
            with contextlib.suppress(FileNotFoundError):
                os.unlink(address)  # a dead server's
            with socket.socket(socket.AF_UNIX) as listener, open(paths.mcp_log, "wb", opener=_private) as log:
                listener.bind(address)
                os.chmod(address, 0o600)
                listener.listen()
                return _start(paths, log.fileno(), listener.fileno())
    return _start(paths, None)


def last_words(paths: Paths) -> str:
    return head_of(paths.mcp_log).decode(errors="replace").strip().rpartition("\n")[2]


def _welcomed(address: str) -> socket.socket | None:
    """A server that is on its way out can still be connected to, so one that stays says so with a byte."""
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_LOADING_SECONDS)
        connection.connect(address)
        if connection.recv(1):
            connection.settimeout(None)
            return connection.dup()
    return None


def _start(paths: Paths, log: int | None, *listener: int) -> socket.socket:
    """It outlives this window, so it keeps nothing of it: no folder, pipe, terminal or credential."""
    import subprocess

    ours, theirs = socket.socketpair()
    descriptors = [theirs.fileno(), *listener]
    flags = "-P" if environment.needs_python_variables() else "-EP"
    with theirs:
        subprocess.Popen(
            [sys.executable, flags, "-m", "bridged.mcp", *map(str, descriptors)],
            env=environment.for_daemon(paths) | environment.library_paths(),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            pass_fds=descriptors,
            start_new_session=True,
        )
    return ours


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)

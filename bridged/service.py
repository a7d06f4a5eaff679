"""Starting and stopping the daemon.

The daemon holds an flock on the lock file for as long as it lives. The pid written there means nothing unless the
lock is held, so a stale file never gets an unrelated process signalled.
"""

import fcntl
import os
import signal
import socket
import sys
import time

from bridged.errors import Unavailable
from bridged.paths import Paths

EXIT_ALREADY_RUNNING = 75  # EX_TEMPFAIL
START_SECONDS = 60.0
STOP_SECONDS = 10.0
_POLL_SECONDS = 0.01


def running_pid(paths: Paths) -> int | None:
    """The daemon's pid; 0 if it holds the lock but has not signed it yet; None if there is no daemon."""
    try:
        with open(paths.lock, "rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                signed = lock.read().strip()
                return int(signed) if signed.isdigit() else 0
    except OSError:
        pass
    return None


def connect(paths: Paths, timeout: float | None) -> socket.socket:
    """A connection to the daemon. Raises OSError if none is listening."""
    if os.stat(paths.socket).st_uid != os.getuid():
        raise Unavailable(f"{paths.socket} belongs to another user; set BRIDGED_HOME to a folder of your own")
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(paths.socket)
    except OSError:
        connection.close()
        raise
    return connection


def spawn(paths: Paths) -> int:
    """Launches a process that detaches a daemon and exits. It shares no output with ours."""
    return os.posix_spawn(
        sys.executable,
        [sys.executable, "-P", "-m", "bridged", "--detach"],
        {**os.environ, **paths.environment()},
        file_actions=[(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)],
        setsid=True,
    )


def start(paths: Paths) -> bool:
    """Returns once the socket answers: True if we started the daemon, False if it was running."""
    launched = False
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        try:
            connect(paths, 1).close()
            return launched
        except OSError:
            pass
        if running_pid(paths) is None:
            if launched:
                raise Unavailable(f"the daemon could not start: {_last_words(paths)}")
            try:
                paths.create()
            except OSError as error:
                raise Unavailable(f"the state folder can't be used: {error}") from None
            launched = os.waitstatus_to_exitcode(os.waitpid(spawn(paths), 0)[1]) != EXIT_ALREADY_RUNNING
        time.sleep(_POLL_SECONDS)
    raise Unavailable(f"the daemon did not answer within {START_SECONDS:.0f} s; try `bridgectl restart`")


def _last_words(paths: Paths) -> str:
    try:
        with open(paths.stderr, errors="replace") as stderr:
            lines = stderr.read().strip().splitlines()
    except OSError:
        lines = []
    return lines[-1].removeprefix("bridged: ") if lines else "run `bridged` in a terminal to see why"


def stop(paths: Paths) -> bool:
    """Returns once the process is gone: True if there was one."""
    deadline = time.monotonic() + STOP_SECONDS
    while (pid := running_pid(paths)) == 0 and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    if not pid:
        return False
    for ending in (signal.SIGTERM, signal.SIGKILL):
        try:
            os.kill(pid, ending)
            os.kill(pid, signal.SIGCONT)
        except ProcessLookupError:
            return True
        deadline = time.monotonic() + STOP_SECONDS
        while time.monotonic() < deadline:
            if _has_exited(pid) and running_pid(paths) != pid:
                return True
            time.sleep(_POLL_SECONDS)
    raise Unavailable(f"the daemon (pid {pid}) survived SIGKILL; it may be stuck on an unreachable disk")


def _has_exited(pid: int) -> bool:
    try:
        if not os.path.exists("/proc/self"):
            os.kill(pid, 0)
            return False
        with open(f"/proc/{pid}/stat", "rb") as stat:  # a container may have nobody to reap a zombie
            return stat.read().rpartition(b") ")[2].startswith(b"Z")
    except OSError:
        return True

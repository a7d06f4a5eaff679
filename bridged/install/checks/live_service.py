"""Whether the login service really runs the daemon, and brings it back when it is killed."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bridged.host import login_service, service
from bridged.host.login_service import LoginService
from bridged.host.paths import Paths
from bridged.wire.errors import BridgedError
from bridged.wire.records import Check

_RETURN_SECONDS = 45.0  # launchd waits ten seconds between two starts
_LOOK_SECONDS = 0.1


def examine(paths: Paths) -> Iterator[Check]:
    if not (login := login_service.installed(paths)):
        yield Check("service", "warning", "None is installed, so none was tried", "Run `bridgectl install`")
        return
    if not login.manager_answers():
        yield Check("service", "failed", f"{login.kind} does not answer", "Run this in your own login session")
        return
    was_running = service.running_pid(paths) is not None
    fix = f"Please report this, with all that is printed here, and by `{login.inspect_command}` and `bridgectl logs`"
    try:
        try:
            yield from _try(paths, login, fix)
        finally:
            (service.start if was_running else service.stop)(paths)
    except (BridgedError, OSError) as error:
        yield Check("service", "failed", f"The trial could not be finished: {error}", fix)


def _try(paths: Paths, login: LoginService, fix: str) -> Iterator[Check]:
    service.stop(paths)
    service.start(paths)
    if not (first := _served_pid(paths, login)):
        yield Check("service", "failed", f"{login.kind} did not start the daemon, which was started on demand", fix)
        return
    yield Check("service", "ok", f"{login.kind} started the daemon (pid {first})")
    os.kill(first, signal.SIGKILL)
    began = time.monotonic()
    while (waited := time.monotonic() - began) < _RETURN_SECONDS:
        if (second := _served_pid(paths, login)) not in (None, first):
            yield Check("service", "ok", f"Killed, it was back in {waited:.1f} s (pid {second})")
            return
        time.sleep(_LOOK_SECONDS)
    yield Check("service", "failed", f"Killed, it was not brought back within {_RETURN_SECONDS:.0f} s", fix)


def _served_pid(paths: Paths, login: LoginService) -> int | None:
    """That of a daemon which listens, and was given the flag that only the service passes."""
    with contextlib.suppress(OSError):
        service.connect(paths, 1).close()
        if (pid := service.running_pid(paths)) and f"--service {login.kind}".encode() in _command_line(pid):
            return pid
    return None


def _command_line(pid: int) -> bytes:
    if os.path.exists("/proc/self"):
        return Path(f"/proc/{pid}/cmdline").read_bytes().replace(b"\0", b" ")
    return subprocess.run(["/bin/ps", "-ww", "-o", "command=", "-p", str(pid)], capture_output=True, check=False).stdout

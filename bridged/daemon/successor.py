"""Hands over to a newer bridged when its client calls. The process stays, and with it the lock and the service.

A working daemon never gives way to one that doesn't work. The newer one must first pass `bridged --check` in a process
of its own, and if it then fails on the real state folder, it hands back. That flag and the two variables here pass
between different versions, so they never change.
"""

import json
import os
import signal
import subprocess
import threading
import time
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from bridged import __version__
from bridged.host.origin import this_build

if TYPE_CHECKING:
    from bridged.host.health import Health

RESTART = signal.SIGUSR1
_PREDECESSOR = "BRIDGED_PREDECESSOR"
_HANDED_BACK = "BRIDGED_HANDED_BACK"
_CHECK_SECONDS = 30  # half of what a client waits
_FIRST_RETRY_SECONDS = 2.0  # an installer may only be half-way through
_LAST_RETRY_SECONDS = 600.0


class Build(NamedTuple):
    version: str
    python: str
    code: str

    def command(self, *flags: str) -> list[str]:
        return [self.python, "-P", "-m", "bridged", *flags]

    def fault(self) -> str | None:
        """Why it should not take over."""
        try:
            done = subprocess.run(
                self.command("--check"),
                env=os.environ | {"PYTHONPATH": self.code},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_CHECK_SECONDS,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            return str(error)
        if done.returncode:
            last_words = done.stderr.strip().rpartition("\n")[2].removeprefix("bridged: ")
            return last_words or f"it exited with {done.returncode}"
        return None if done.stdout.split()[-1:] == [self.version] else "it is not that version"

    def take_over(self, lock: int, environment: dict[str, str], flags: list[str]) -> NoReturn:
        if list(self) != this_build():
            environment = environment | {"PYTHONPATH": self.code}
        os.set_inheritable(lock, True)
        os.execve(self.python, self.command("--lock", str(lock), *flags), environment)


def _is_newer(version: str) -> bool:
    from packaging.version import Version  # not at the top: `bridged --wake` needs only the standard library

    try:
        return Version(version) > Version(__version__)
    except ValueError:
        return False


def take_predecessor() -> Build | None:
    """The build that handed over to this one. It is taken out of the environment, so that it counts once."""
    found = os.environ.pop(_PREDECESSOR, None)
    return Build(*json.loads(found)) if found else None


def hand_back(to: Build, error: Exception, lock: int, environment: dict[str, str], flags: list[str]) -> NoReturn:
    to.take_over(lock, environment | {_HANDED_BACK: json.dumps([this_build(), str(error)])}, flags)


class Successor:
    """What to run next: this same code, until a newer build has passed its check."""

    def __init__(self, health: "Health") -> None:
        self._health = health
        self._lock = threading.Lock()
        self._next = self._this = Build(*this_build())
        self._checking: Build | None = None
        self._refused: dict[Build, tuple[float, float]] = {}  # when, and for how long
        if handed_back := os.environ.get(_HANDED_BACK):  # to try that one again would cost another restart
            build, fault = json.loads(handed_back)
            if _is_newer(build[0]):
                self._refuse(Build(*build), fault, float("inf"))

    def consider(self, client: object) -> bool:
        """True if the daemon expects to restart as that client's build. An older client changes nothing."""
        match client:
            case [str(version), str(python), str(code)] if version != __version__ and _is_newer(version):
                build = Build(version, python, code)
            case _:
                return False
        with self._lock:
            when, seconds = self._refused.get(build, (0.0, 0.0))
            if not self._checking and time.monotonic() - when >= seconds:
                self._checking = build
                threading.Thread(target=self._check, args=(build, seconds), name="successor", daemon=True).start()
            return build not in self._refused

    def take_over(self, lock: int, environment: dict[str, str], flags: list[str]) -> NoReturn:
        way_back = {} if self._next == self._this else {_PREDECESSOR: json.dumps(self._this)}
        self._next.take_over(lock, environment | way_back, flags)

    def _check(self, build: Build, waited: float) -> None:
        fault = build.fault()
        with self._lock:
            if fault:
                self._refuse(build, fault, min(2 * waited or _FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS))
                self._checking = None
            else:
                self._next = build
                os.kill(os.getpid(), RESTART)

    def _refuse(self, build: Build, fault: str, seconds: float) -> None:
        self._refused[build] = time.monotonic(), seconds
        self._health.report(
            "upgrade",
            f"Version {build.version} in {build.code} can't start ({fault[:300]}), so {__version__} keeps running",
            "Mend or remove that installation, then run `bridgectl restart`",
        )

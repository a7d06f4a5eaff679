"""Hands over to a newer bridged when its client calls. The process stays, and with it the lock and the service."""

import os
import re
import signal
import sys
from dataclasses import dataclass
from typing import NoReturn

from bridged import __version__

RESTART = signal.SIGUSR1
_TRIED = "BRIDGED_HANDED_OVER_FOR"


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", version.partition("+")[0])[:3]]


@dataclass
class Successor:
    """What to run next. With nothing set, that is this same code."""

    python: str = sys.executable
    code: str | None = None
    version: str | None = None

    def consider(self, client: object) -> bool:
        """True if that client is newer, and the daemon is now restarting as it. An older client changes nothing."""
        match client:
            case [str(version), str(python), str(code)] if version != __version__:
                # Once for each version: if that ended in no upgrade, trying again would only loop.
                tried = _numbers(os.environ.get(_TRIED, ""))
                if _numbers(version) > max(_numbers(__version__), tried) and os.access(python, os.X_OK):
                    if self.version is None:
                        self.python, self.code, self.version = python, code, version
                        os.kill(os.getpid(), RESTART)
                    return True
        return False

    def take_over(self, lock: int, environment: dict[str, str], flags: list[str]) -> NoReturn:
        if self.code and self.version:
            environment = environment | {"PYTHONPATH": self.code, _TRIED: self.version}
        os.set_inheritable(lock, True)
        os.execve(self.python, [self.python, "-P", "-m", "bridged", "--lock", str(lock), *flags], environment)

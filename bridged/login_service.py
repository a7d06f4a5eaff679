"""The systemd or launchd service that keeps the daemon up: one for each state folder.

A service's file is always under the home folder, whatever XDG_CONFIG_HOME says, so that the hook and a shell agree on
whether there is one. This module is on the hook's path, which only looks at that file.
"""

import os
import zlib
from abc import ABC, abstractmethod

from bridged.paths import Paths

_ASK_SECONDS = 5.0
_WORK_SECONDS = 60.0


class LoginService(ABC):
    """Methods that change something return the manager's complaint, or None if it agreed."""

    kind: str
    name: str
    path: str
    inspect_command: str

    @property
    def is_installed(self) -> bool:
        """Another program may have a service of this name. Only ours passes the daemon `--service`."""
        if not os.path.isfile(self.path):
            return False
        try:
            with open(self.path, "rb") as file:
                words = file.read().replace(b"<string>", b" ").replace(b"</string>", b" ").split()
        except OSError:
            return True  # `doctor` says that it can't be read
        return b"--service " + self.kind.encode() in b" ".join(words)

    @abstractmethod
    def manager_answers(self) -> bool: ...

    @abstractmethod
    def is_enabled(self) -> bool: ...

    @abstractmethod
    def is_active(self) -> bool: ...

    @abstractmethod
    def enable(self) -> str | None: ...

    @abstractmethod
    def disable(self) -> str | None: ...

    @abstractmethod
    def reload(self) -> str | None:
        """After the file has changed or gone."""

    @abstractmethod
    def start(self) -> str | None: ...

    @abstractmethod
    def stop(self) -> str | None:
        """Also calls off a restart that the manager has planned."""


class Systemd(LoginService):
    kind = "systemd"

    def __init__(self, paths: Paths) -> None:
        self.name = f"bridged{_suffix(paths)}.service"
        self.path = os.path.expanduser(f"~/.config/systemd/user/{self.name}")
        self.inspect_command = f"systemctl --user status {self.name}"

    def _systemctl(self, *args: str, seconds: float = _WORK_SECONDS) -> str | None:
        # cron and su lack the variable, and would otherwise start a second kind of daemon beside the service.
        defaults = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}"} if self.is_installed else {}
        return _run(["systemctl", "--user", *args], seconds, defaults)

    def manager_answers(self) -> bool:
        return self._systemctl("show", "--property=Version", seconds=_ASK_SECONDS) is None

    def is_enabled(self) -> bool:
        return self._systemctl("is-enabled", self.name, seconds=_ASK_SECONDS) is None

    def is_active(self) -> bool:
        return self._systemctl("is-active", self.name, seconds=_ASK_SECONDS) is None

    def enable(self) -> str | None:
        return self._systemctl("enable", self.path)  # by path, so that a manager which looks elsewhere links to it

    def disable(self) -> str | None:
        return self._systemctl("disable", self.name)

    def reload(self) -> str | None:
        return self._systemctl("daemon-reload")

    def start(self) -> str | None:
        self._systemctl("reset-failed", self.name)  # or the limit on restarts would refuse a user's start too
        return self._systemctl("start", self.name)

    def stop(self) -> str | None:
        return self._systemctl("stop", self.name)


class Launchd(LoginService):
    kind = "launchd"

    def __init__(self, paths: Paths) -> None:
        self.name = f"local.bridged{_suffix(paths)}"
        self.path = os.path.expanduser(f"~/Library/LaunchAgents/{self.name}.plist")
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self.name}"
        self.inspect_command = f"launchctl print {self._target}"

    def _launchctl(self, *args: str, seconds: float = _WORK_SECONDS) -> str | None:
        return _run(["launchctl", *args], seconds, {})

    def manager_answers(self) -> bool:
        return self._launchctl("print", self._domain, seconds=_ASK_SECONDS) is None

    def is_enabled(self) -> bool:
        return self.is_installed  # launchd loads the whole folder at login

    def is_active(self) -> bool:
        """Only whether it is loaded: what `print` says beyond that is no stable interface."""
        return self._launchctl("print", self._target, seconds=_ASK_SECONDS) is None

    def enable(self) -> str | None:
        return self._launchctl("enable", self._target)

    def disable(self) -> str | None:
        return None  # `launchctl disable` would outlive the file; removing that is enough

    def reload(self) -> str | None:
        return None  # `stop` unloads the job, and `start` reads the file again

    def start(self) -> str | None:
        if not self.is_active() and self._launchctl("bootstrap", self._domain, self.path) is None:
            return None
        return self._launchctl("kickstart", self._target)  # also when another client has only just loaded it

    def stop(self) -> str | None:
        return self._launchctl("bootout", self._target) if self.is_active() else None


def installed(paths: Paths) -> LoginService | None:
    return next((each for each in (Systemd(paths), Launchd(paths)) if each.is_installed), None)


def in_charge(paths: Paths) -> LoginService | None:
    """The service that starts and stops must go through, if there is one."""
    found = installed(paths)
    return found if found and found.manager_answers() else None


def available(paths: Paths) -> LoginService | None:
    """The service that could be installed here."""
    return next((each for each in (Systemd(paths), Launchd(paths)) if each.manager_answers()), None)


def _suffix(paths: Paths) -> str:
    if not paths.chosen_home:
        name = os.path.basename(paths.state)
        return "" if name == "default" else f"-{name}"
    return f"-{zlib.crc32(os.fsencode(os.path.realpath(paths.state))):08x}"


def _run(command: list[str], seconds: float, defaults: dict[str, str]) -> str | None:
    import subprocess

    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, env=defaults | dict(os.environ)
        )
    except OSError as error:
        return f"{command[0]} can't be run: {error.strerror}"
    except subprocess.TimeoutExpired:
        return f"{command[0]} did not answer within {seconds:.0f} s"
    if done.returncode == 0:
        return None
    return " ".join(done.stderr.decode(errors="replace").split()) or f"{command[0]} exited with {done.returncode}"

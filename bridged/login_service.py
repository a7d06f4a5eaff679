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
    _commands: dict[str, list[str]]  # by verb, for those that this manager has a use for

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

    def manager_answers(self) -> bool:
        return self.tell("answer", _ASK_SECONDS) is None

    def is_enabled(self) -> bool:
        return self.tell("is-enabled", _ASK_SECONDS) is None

    def is_active(self) -> bool:
        return self.tell("is-active", _ASK_SECONDS) is None

    def tell(self, verb: str, seconds: float = _WORK_SECONDS) -> str | None:
        """To "enable" or "disable" the service, or to "reload" after its file has changed or gone."""
        # cron and su lack the variable, and would otherwise start a second kind of daemon beside systemd's.
        needs_it = self.kind == "systemd" and self.is_installed
        defaults = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}"} if needs_it else {}
        return _run(self._commands[verb], seconds, defaults) if verb in self._commands else None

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
        by_name = ("is-enabled", "is-active", "disable", "reset-failed", "start", "stop")
        arguments = {verb: [verb, self.name] for verb in by_name} | {
            "answer": ["show", "--property=Version"],
            "enable": ["enable", self.path],  # by path, so that a manager which looks elsewhere links to it
            "reload": ["daemon-reload"],
        }
        self._commands = {verb: ["systemctl", "--user", *words] for verb, words in arguments.items()}

    def start(self) -> str | None:
        self.tell("reset-failed")  # or the limit on restarts would refuse a user's start too
        return self.tell("start")

    def stop(self) -> str | None:
        return self.tell("stop")


class Launchd(LoginService):
    """It gets no "disable", which would outlive the file, and no "reload": a start reads the file again."""

    kind = "launchd"

    def __init__(self, paths: Paths) -> None:
        self.name = f"local.bridged{_suffix(paths)}"
        self.path = os.path.expanduser(f"~/Library/LaunchAgents/{self.name}.plist")
        domain = f"gui/{os.getuid()}"
        target = f"{domain}/{self.name}"
        self.inspect_command = f"launchctl print {target}"
        self._commands = {verb: ["launchctl", verb, target] for verb in ("enable", "kickstart", "bootout")} | {
            "answer": ["launchctl", "print", domain],
            "is-active": ["launchctl", "print", target],  # only whether it is loaded: the rest is no stable interface
            "bootstrap": ["launchctl", "bootstrap", domain, self.path],
        }

    def is_enabled(self) -> bool:
        return self.is_installed  # launchd loads the whole folder at login

    def start(self) -> str | None:
        if not self.is_active() and self.tell("bootstrap") is None:
            return None
        return self.tell("kickstart")  # also when another client has only just loaded it

    def stop(self) -> str | None:
        return self.tell("bootout") if self.is_active() else None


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

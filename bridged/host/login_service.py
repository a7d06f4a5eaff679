"""The systemd or launchd service that keeps the daemon up: one for each state folder.

A service's file is always under the home folder, whatever XDG_CONFIG_HOME says, so that the hook and a shell agree on
whether there is one. This module is on the hook's path, which only looks at that file.
"""

import os
import time
from abc import ABC, abstractmethod

from bridged.host.paths import Paths, fingerprint

EXIT_ALREADY_RUNNING = 75  # EX_TEMPFAIL
EXIT_NEEDS_THE_USER = 78  # EX_CONFIG: starting again would fail again
_ASK_SECONDS = 5.0
_WORK_SECONDS = 60.0
_LINGER_SECONDS = 10.0  # launchd has been seen to keep a label for 5 s after `bootout`
_RETRY_SECONDS = 0.25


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

    def has_failed(self) -> bool:
        return "is-failed" in self._commands and self.tell("is-failed", _ASK_SECONDS) is None

    def tell(self, verb: str, seconds: float = _WORK_SECONDS) -> str | None:
        """To "enable" or "disable" the service, or to "reload" after its file has changed or gone."""
        return self._ask(verb, seconds)[0]

    def _ask(self, verb: str, seconds: float) -> tuple[str | None, str]:
        """The complaint, and the output."""
        # cron and su lack the variable, and would otherwise start a second kind of daemon beside systemd's.
        needs_it = self.kind == "systemd" and self.is_installed
        defaults = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}"} if needs_it else {}
        return _run(self._commands[verb], seconds, defaults) if verb in self._commands else (None, "")

    def abandoned_pid(self) -> int | None:
        """If the manager has given up restarting the service, the last process that it tried."""
        return None

    @abstractmethod
    def start(self, *, afresh: bool) -> str | None:
        """`afresh` has the manager forget the crashes that it has counted so far."""

    @abstractmethod
    def stop(self) -> str | None:
        """Also calls off a restart that the manager has planned."""


class Systemd(LoginService):
    kind = "systemd"

    def __init__(self, paths: Paths) -> None:
        self.name = f"bridged{_suffix(paths)}.service"
        self.path = os.path.expanduser(f"~/.config/systemd/user/{self.name}")
        self.inspect_command = f"systemctl --user status {self.name}"
        by_name = ("is-enabled", "is-active", "is-failed", "disable", "reset-failed", "start", "stop")
        arguments = {verb: [verb, self.name] for verb in by_name} | {
            "answer": ["show", "--property=Version"],
            "enable": ["enable", self.path],  # by path, so that a manager which looks elsewhere links to it
            "reload": ["daemon-reload"],
            "outcome": ["show", "--property=ActiveState,NRestarts,ExecMainPID,ExecMainStatus", self.name],
        }
        self._commands = {verb: ["systemctl", "--user", *words] for verb, words in arguments.items()}

    def abandoned_pid(self) -> int | None:
        """`Result` can't tell: at the limit on restarts, it still names the last crash."""
        unit = dict(line.partition("=")[::2] for line in self._ask("outcome", _ASK_SECONDS)[1].splitlines())
        has_looped = unit.get("ActiveState") == "failed" and unit.get("NRestarts", "0") != "0"
        has_crashed = int(unit.get("ExecMainStatus", 0)) not in (0, EXIT_ALREADY_RUNNING, EXIT_NEEDS_THE_USER)
        return int(unit["ExecMainPID"]) if has_looped and has_crashed else None

    def start(self, *, afresh: bool) -> str | None:
        if afresh:
            self.tell("reset-failed")
        return self.tell("start")

    def stop(self) -> str | None:
        complaint = self.tell("stop")
        self.tell("reset-failed")  # the limit counts every start, and one that follows a stop is no crash
        return complaint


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

    def start(self, *, afresh: bool) -> str | None:
        """While a label lingers, launchd refuses both to load it and to run it."""
        deadline = time.monotonic() + _LINGER_SECONDS
        while True:
            if not self.is_active() and self.tell("bootstrap") is None:
                return None
            complaint = self.tell("kickstart")  # also when another client has only just loaded it
            if complaint is None or time.monotonic() > deadline:
                return complaint
            time.sleep(_RETRY_SECONDS)

    def stop(self) -> str | None:
        """Waits for the label to go, or the next start would take the job for loaded."""
        if not self.is_active():
            return None
        complaint, deadline = self.tell("bootout"), time.monotonic() + _LINGER_SECONDS
        while self.is_active() and time.monotonic() < deadline:
            time.sleep(_RETRY_SECONDS)
        return complaint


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
    return f"-{fingerprint(paths.state)}"


def _run(command: list[str], seconds: float, defaults: dict[str, str]) -> tuple[str | None, str]:
    import subprocess

    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, env=defaults | dict(os.environ)
        )
    except OSError as error:
        return f"{command[0]} can't be run: {error.strerror}", ""
    except subprocess.TimeoutExpired:
        return f"{command[0]} did not answer within {seconds:.0f} s", ""
    if done.returncode == 0:
        return None, done.stdout.decode(errors="replace")
    complaint = " ".join(done.stderr.decode(errors="replace").split())
    return complaint or f"{command[0]} exited with {done.returncode}", ""

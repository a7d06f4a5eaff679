"""Runs git so that it executes nothing that the repository configures, fetches nothing and writes nothing.

Only plumbing is run, which has no pager, aliases, signature checks or `log.*` settings, and only for names and ids, so
no diff driver or filter is called. What is left, the file monitor and a partial clone's fetch, is turned off here.
"""

import contextlib
import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Plumbing = Literal["for-each-ref", "rev-parse", "rev-list", "merge-base", "ls-tree", "diff-tree", "check-ignore"]

_SECONDS = 15
_LOOK_SECONDS = 0.2
_MAX_BYTES = 32 << 20
_OPTIONS = ("--no-pager", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
_INHERITED = ("PATH", "HOME", "XDG_CONFIG_HOME")  # the user's own config says which folders are safe
_ENVIRONMENT = {
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",  # for a git that is too old to know the former; no config can override it
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_INDEX_FILE": "",  # so the index is not read, and nothing is set off by reading it
    "LC_ALL": "C",
}


class Unfinished(Exception):
    """git is missing, or there is no more time for it."""


@dataclass(frozen=True)
class Output:
    text: str
    code: int | None  # None if it was cut short

    @property
    def records(self) -> list[str]:
        """The complete ones, of a command that was given -z."""
        return self.text.split("\0")[:-1]


@dataclass(frozen=True)
class Git:
    root: str
    keep_going: Callable[[], bool] = lambda: True

    def __call__(self, command: Plumbing, *args: str, given: str = "") -> Output:
        if not self.keep_going():
            raise Unfinished("out of time")
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        ceiling = {"GIT_CEILING_DIRECTORIES": os.path.dirname(self.root)}
        try:
            with tempfile.TemporaryFile() as stdin:
                stdin.write(os.fsencode(given))
                stdin.seek(0)
                process = subprocess.Popen(
                    ["git", "-C", self.root, *_OPTIONS, command, *args],
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    env=inherited | _ENVIRONMENT | ceiling,
                    start_new_session=True,
                )
        except OSError as error:
            raise Unfinished(str(error)) from error
        with process:
            data, is_whole = self._read(process)
            if not is_whole:
                with contextlib.suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
        if not (is_whole or self.keep_going()):
            raise Unfinished("out of time")
        return Output(os.fsdecode(data), process.returncode if is_whole else None)

    def _read(self, process: "subprocess.Popen[bytes]") -> tuple[bytes, bool]:
        assert process.stdout
        data, deadline = bytearray(), time.monotonic() + _SECONDS
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            while len(data) < _MAX_BYTES and time.monotonic() < deadline and self.keep_going():
                if selector.select(_LOOK_SECONDS):
                    if not (more := os.read(process.stdout.fileno(), 1 << 16)):
                        return bytes(data), True
                    data += more
        return bytes(data), False

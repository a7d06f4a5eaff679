"""How other programs and the login service run ours: by absolute paths, since their PATH is not the shell's."""

import os
import plistlib
import re
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from bridged.agents.agent import Footprint
from bridged.host import environment
from bridged.host.login_service import LoginService
from bridged.host.paths import Paths, head_of
from bridged.install.files import SetupError

_WITHOUT_SITE = b"# It can run under -S."  # plugin/scripts/find.sh looks for this too
_IMPORTS = {"bridge-hook": b"from bridged.hook import", "bridgectl": b"from bridged.cli.main import"}


def install_command(footprint: Footprint) -> str:
    return f"bridgectl install --agent {footprint.agent}" if footprint.agent else "bridgectl install"


def python_flags() -> list[str]:
    """-E ignores the PYTHONPATH and the like of whoever runs it. -P keeps their folder off `sys.path`."""
    return ["-P"] if environment.needs_python_variables() else ["-E", "-P"]


def command_for(script: str) -> list[str]:
    """Python is named, because a shebang breaks on a space."""
    folders = (sysconfig.get_path("scripts"), os.path.dirname(sys.executable), os.path.dirname(sys.argv[0]))
    user = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    for folder in filter(os.path.isabs, (*folders, user)):
        if os.path.isfile(path := os.path.join(folder, script)):
            is_quick = _WITHOUT_SITE in head_of(path, 4096)  # a clone's script may be older than its code
            return [sys.executable, *python_flags(), *["-S"] * is_quick, path]
    raise SetupError(f"{script} is missing from {folders[0]}", "install the bridged package again")


def runs(script: str, words: Sequence[str]) -> bool:
    """Whether the command is our script, of any installation, and not another program's with the same name.

    The script says so itself. One that is gone is ours only if it is run in the way that `command_for` gives.
    """
    if not words or os.path.basename(words[-1]) != script:
        return False
    *python, name = words
    if python and not (
        os.path.basename(python[0]).lower().startswith("python") and all(flag[:1] == "-" for flag in python[1:])
    ):
        return False
    path = os.path.expandvars(os.path.expanduser(name)) if "/" in name else shutil.which(name) or ""
    if os.path.isfile(path):
        return _IMPORTS[script] in head_of(path, 4096)
    if not (python and os.path.isabs(python[0]) and os.path.isabs(name)):
        return False
    return "-P" in python or os.path.dirname(python[0]) == os.path.dirname(name)


def _template(name: str) -> bytes:
    here = Path(__file__).parent
    in_wheel, in_checkout = here / name, here.parent.parent / name
    return (in_wheel if in_wheel.exists() else in_checkout).read_bytes()


def _command(login: LoginService) -> list[str]:
    return [sys.executable, *python_flags(), "-m", "bridged", "--service", login.kind]


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _exec_start(login: LoginService) -> str:
    python, *args = _command(login)
    if re.search(r"""['"\\$]""", python):  # systemd allows these in an argument, but not in a program's path
        return f"ExecStart=/usr/bin/env {_quoted(python.replace('$', '$$'))} {' '.join(args)}"
    return f"ExecStart={_quoted(python)} {' '.join(args)}"


def service_file(login: LoginService, paths: Paths) -> bytes:
    """Made from the templates in systemd/ and launchd/."""
    variables = environment.places(paths)  # a service gets none of the shell's
    for value in (sys.executable, paths.state, *variables.values()):
        if re.search(r"[\x00-\x1f\ud800-\udfff]", value):
            raise SetupError(f"a service's file can't hold the path {value!r}", "rename it, or pass --no-service")
    if login.kind == "launchd":
        filled = {"Label": login.name, "ProgramArguments": _command(login), "EnvironmentVariables": variables}
        filled["StandardErrorPath"] = paths.launchd_log
        return plistlib.dumps(plistlib.loads(_template("launchd/bridged.plist")) | filled)
    lines = [_exec_start(login), *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items())]
    unit = _template("systemd/bridged.service").decode()
    return re.sub(r"(?m)^ExecStart=.*$", lambda _: "\n".join(lines), unit).encode()


def runs_this_installation(login: LoginService, content: bytes) -> bool:
    if login.kind == "launchd":
        return plistlib.dumps(sys.executable).splitlines()[-2] in content
    return _exec_start(login).rpartition('"')[0].encode() + b'"' in content  # whatever its flags

"""The login service's file, made from the templates in systemd/ and launchd/."""

import plistlib
import re
import sys
from pathlib import Path

from bridged.host import environment
from bridged.host.login_service import LoginService
from bridged.host.paths import Paths
from bridged.install.files import SetupError
from bridged.install.programs import python_flags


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


def render(login: LoginService, paths: Paths) -> bytes:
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

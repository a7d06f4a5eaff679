"""How other programs run ours: by absolute paths, since their PATH is not the shell's."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence

from bridged.agents.agent import Footprint
from bridged.host.paths import head_of
from bridged.install.files import SetupError

_IMPORTS = {"bridge-hook": b"from bridged.hook import", "bridgectl": b"from bridged.cli.main import"}


def install_command(footprint: Footprint) -> str:
    return f"bridgectl install --agent {footprint.agent}" if footprint.agent else "bridgectl install"


def python_flags() -> list[str]:
    """-E ignores the PYTHONPATH and the like of whoever runs it. -P keeps their folder off `sys.path`."""
    may_need_them = os.environ.get("PYTHONPATH") or os.environ.get("PYTHONHOME")
    return ["-P"] if may_need_them else ["-E", "-P"]


def command_for(script: str) -> list[str]:
    """Python is named, because a shebang breaks on a space."""
    folders = (sysconfig.get_path("scripts"), os.path.dirname(sys.executable), os.path.dirname(sys.argv[0]))
    user = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    for folder in filter(os.path.isabs, (*folders, user)):
        if os.path.isfile(path := os.path.join(folder, script)):
            return [sys.executable, *python_flags(), path]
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

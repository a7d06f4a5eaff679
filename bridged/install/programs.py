"""How other programs run ours: by absolute paths, since their PATH is not the shell's."""

import os
import sys
import sysconfig

from bridged.install.files import SetupError


def command_for(script: str) -> list[str]:
    """Python is named, because a shebang breaks on a space. -P keeps the script's folder off `sys.path`."""
    folders = (sysconfig.get_path("scripts"), os.path.dirname(sys.executable), os.path.dirname(sys.argv[0]))
    user = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    for folder in filter(os.path.isabs, (*folders, user)):
        if os.path.isfile(path := os.path.join(folder, script)):
            return [sys.executable, "-P", path]
    raise SetupError(f"{script} is missing from {folders[0]}; install the bridged package again")

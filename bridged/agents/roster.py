"""The agents that there are: each folder beside this file is one.

Every command asks, so only each folder's `__init__.py` is loaded. It gives the agent's NAME, and its SHELL_MARKS: the
variables of which it sets one for the commands that it runs.
"""

import os
from glob import glob
from importlib import import_module

_FOLDERS = sorted(map(os.path.dirname, glob("*/__init__.py", root_dir=os.path.dirname(__file__))))
PACKAGES = {package.NAME: package for package in (import_module(f"{__package__}.{name}") for name in _FOLDERS)}


def readers() -> list[str]:
    """The agents that will read what this process prints. One agent may have been started by another."""
    return [name for name, package in PACKAGES.items() if any(map(os.environ.get, package.SHELL_MARKS))]

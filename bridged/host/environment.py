"""The variables that the daemon is given.

It is started from whichever shell comes first, serves them all and outlives them. So it gets only what it reads by
design: not that shell's credentials, nor settings for Python and its libraries that were meant for another program.
"""

import os
import sys

from bridged.host.origin import this_build
from bridged.host.paths import Paths

# These decide where the config and the model are.
_FOLDERS = (
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
    "HUGGINGFACE_HUB_CACHE",
    "HF_ASSETS_CACHE",
    "HUGGINGFACE_ASSETS_CACHE",
)
_SESSION = ("HOME", "USER", "LOGNAME", "PATH", "TMPDIR", "TZ", "DBUS_SESSION_BUS_ADDRESS")
_PYTHON = ("PYTHONUSERBASE", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX")
_NETWORK = (
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "TRANSFORMERS_OFFLINE",
)
_FAMILIES = ("XDG_", "HF_", "HUGGING", "PG", "KRB5")  # the last two are libpq's
_LIBRARY_PATHS = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH")


def is_headless() -> bool:
    return os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")


def folder(name: str) -> str | None:
    """As an absolute path, since the daemon has a working directory of its own."""
    value = os.environ.get(name)
    return os.path.abspath(os.path.expandvars(os.path.expanduser(value))) if value else None


def _own_python_path() -> dict[str, str]:
    """If PYTHONPATH is how bridged is found, that one entry of it."""
    code = this_build()[2]
    entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return {"PYTHONPATH": code} if os.path.realpath(code) in map(os.path.realpath, entries) else {}


def places(paths: Paths) -> dict[str, str]:
    """What a process needs, to find the same code, state, config and model as this one."""
    return paths.environment() | {name: path for name in _FOLDERS if (path := folder(name))} | _own_python_path()


def for_daemon(paths: Paths) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in _SESSION + _PYTHON + _NETWORK or name.startswith(_FAMILIES)
    }
    return kept | places(paths) | {"PYTHONUTF8": "1"}  # Claude Code's file names are UTF-8 in every locale


def library_paths() -> dict[str, str]:
    """For a second try. Some systems supply libraries through these; on the rest they can only bring in a wrong one."""
    return {name: os.environ[name] for name in _LIBRARY_PATHS if os.environ.get(name)}


def needs_python_variables() -> bool:
    """Whether this Python may owe its standard library, or bridged, to its environment."""
    return not sys.flags.ignore_environment and bool(os.environ.get("PYTHONHOME") or _own_python_path())

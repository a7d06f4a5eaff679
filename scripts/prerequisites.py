"""What pip would fail on obscurely. Any Python 3 can run this, to be told that it is the wrong one.

Usage: PYTHON scripts/prerequisites.py python|compiler
"""

import os
import platform
import shlex
import subprocess
import sys
import sysconfig

OLDEST, NEWEST = (3, 11), (3, 14)  # as in pyproject.toml
NEWEST_ON_OLDER_MACS = (3, 13)  # onnxruntime's later wheels need Apple silicon and macOS 14


def wrong_python():
    macos = platform.mac_ver()[0]
    is_older_mac = macos and (platform.machine() != "arm64" or int(macos.split(".")[0]) < 14)
    newest = NEWEST_ON_OLDER_MACS if is_older_mac else NEWEST
    if OLDEST <= sys.version_info[:2] <= newest:
        return None
    first, last, this = (".".join(map(str, each)) for each in (OLDEST, newest, sys.version_info[:2]))
    where = " on an Intel Mac or macOS 13" if is_older_mac else ""
    return (
        f"bridged needs Python {first} to {last}{where}, and this is {this}. "
        f"Give `uv tool install` or pipx `--python python{last}`"
    )


def missing_compiler():
    if not _runs(os.environ.get("CXX") or "c++"):
        return (
            "hnswlib is built from source and needs a C++ compiler. Debian or Ubuntu: sudo apt install g++ "
            "python3-dev. Fedora: sudo dnf install gcc-c++ python3-devel. macOS: xcode-select --install"
        )
    if not os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h")):
        return (
            "hnswlib needs Python's headers. Debian or Ubuntu: sudo apt install python3-dev. "
            "Fedora: sudo dnf install python3-devel"
        )
    return None


def _runs(compiler):
    """Being on PATH is not enough: without Apple's tools, a Mac's c++ only offers to install them."""
    try:
        return subprocess.run([*shlex.split(compiler), "--version"], capture_output=True).returncode == 0
    except OSError:
        return False


if __name__ == "__main__":
    sys.exit({"python": wrong_python, "compiler": missing_compiler}[sys.argv[1]]())

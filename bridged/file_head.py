"""The start of a file that may not be there. This module is on the hook's path."""

import os


def head_of(path: str | os.PathLike[str], size: int = -1) -> bytes:
    """Nothing, unless it is a regular file that can be read: opening a pipe would wait for ever."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(size)
    except OSError:
        pass
    return b""

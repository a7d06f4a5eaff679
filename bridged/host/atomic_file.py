"""Writes a file whole or not at all."""

import contextlib
import fcntl
import os
import stat
import tempfile
from pathlib import Path

DRAFT_PREFIX = ".bridged-draft-"


def flush_to_disk(descriptor: int) -> None:
    """macOS's fsync leaves the data in the drive's cache. Some file systems there, such as SMB, have nothing better."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)


def save(path: Path, content: bytes, *, keep_permissions: bool = False) -> None:
    """The result is its owner's alone, unless it keeps the permissions of the file that it replaces."""
    descriptor, draft = tempfile.mkstemp(prefix=DRAFT_PREFIX, dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            if keep_permissions:
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    old = path.stat()
                    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
                    os.fchown(descriptor, old.st_uid, old.st_gid)
            file.write(content)
            file.flush()
            flush_to_disk(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)

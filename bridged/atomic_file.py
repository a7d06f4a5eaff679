"""Writes a file whole or not at all."""

import contextlib
import os
import stat
import tempfile
from pathlib import Path

DRAFT_PREFIX = ".bridged-draft-"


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
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)

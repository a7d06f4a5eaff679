"""Changes to the user's files. All are worked out and checked before the first is made."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from bridged.host.atomic_file import save
from bridged.wire.errors import BridgedError
from bridged.wire.records import Check


class SetupError(BridgedError):
    code = "setup_failed"

    def __init__(self, what: str, fix: str = "") -> None:
        super().__init__(f"{what}; {fix}" if fix else what)
        self.what, self.fix = what, fix

    def as_check(self, name: str, usual_fix: str) -> Check:
        return Check(name, "failed", self.what, self.fix[:1].upper() + self.fix[1:] or usual_fix)


@dataclass(frozen=True)
class FileChange:
    """`before` and `after` are None where there is no file. `details` is what a dry run shows."""

    part: str
    path: Path
    before: bytes | None
    after: bytes | None
    what: str
    details: tuple[str, ...] = ()

    @property
    def is_needed(self) -> bool:
        return self.before != self.after

    def check(self) -> None:
        target = real(self.path)
        folder = next(parent for parent in target.parents if os.path.lexists(parent))
        if not folder.is_dir():
            raise SetupError(f"{self.path} can't be written, because {folder} is not a folder", "move that away")
        for needed in (folder, *([target] if target.exists() else [])):
            if not os.access(needed, os.W_OK):
                raise SetupError(f"{needed} is read-only", "make it writable, then run this again")

    def apply(self) -> None:
        if read(self.path) != self.before:
            raise SetupError(f"another program has just changed {self.path}", "run this again")
        write(self.path, self.after)


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def read(path: Path) -> bytes | None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise SetupError(f"{path} is not a regular file", "move it away")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise SetupError(f"{path} can't be read ({error.strerror})", "check its owner and permissions") from None


def write(path: Path, content: bytes | None) -> None:
    """All or nothing, through a symlink, keeping the mode. A new file is for its owner alone; None removes it."""
    target = real(path)
    try:
        if content is None:
            target.unlink(missing_ok=True)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        save(target, content, keep_permissions=True)
    except OSError as error:
        raise SetupError(f"{path} can't be written ({error.strerror})", "mend that, then run this again") from None

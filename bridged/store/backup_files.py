"""What the copies of memory.db are called, and which of them is the newest."""

import calendar
import re
import time
from pathlib import Path

_TIME = "%Y%m%d-%H%M%S"
# The last part is a serial number, since the clock may be set back. In 0.1.0 it was three digits of milliseconds.
_NAME = re.compile(r"memory-(\d{8}-\d{6})-(?:\d{3}|(\d{6,}))\.db")


def is_ours(path: Path) -> bool:
    """As opposed to a copy that the user has put there, which is never deleted."""
    return bool(_NAME.fullmatch(path.name))


def _serial(path: Path) -> int:
    return int(named[2] or 0) if (named := _NAME.fullmatch(path.name)) else -1


def existing(folder: str) -> list[Path]:
    """The newest first, and the user's own copies last."""
    return sorted(Path(folder).glob("memory-*.db"), key=lambda path: (_serial(path), path), reverse=True)


def next_path(folder: str) -> Path:
    serial = max([0, *map(_serial, existing(folder))]) + 1
    return Path(folder, f"memory-{time.strftime(_TIME, time.gmtime())}-{serial:06}.db")


def taken(backup: Path) -> float:
    """From its name, since forgetting a memory rewrites every backup."""
    named = _NAME.fullmatch(backup.name)
    return calendar.timegm(time.strptime(named[1], _TIME)) if named else backup.stat().st_mtime

"""Values out of cells. Neither SQLite nor JSON enforces a type, so any cell can hold anything."""

import json
import math
import re
from datetime import UTC, datetime
from typing import Any

from bridged.host.charsets import decode
from bridged.index.document import LATEST_TIME

MAX_DEPTH = 16
TOO_DEEP = "(nested too deeply)"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # JavaScript cuts text in the middle of a surrogate pair
_FIRST_MILLISECONDS = 1e11  # 1973 in milliseconds, the year 5138 in seconds


def text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bytes):
        cell = decode(cell)
    if not isinstance(cell, str):
        return json.dumps(plain(cell), ensure_ascii=False, separators=(",", ":"))
    return _UNSTORABLE.sub("\ufffd", cell).replace("\r\n", "\n").replace("\r", "\n").strip()


def plain(value: object, depth: int = 0) -> Any:
    """The value as both strict JSON and the socket can carry it."""
    if isinstance(value, dict | list) and depth >= MAX_DEPTH:
        return TOO_DEEP
    if isinstance(value, dict):
        return {text(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, str | bytes):
        return text(value)
    if (isinstance(value, float) and not math.isfinite(value)) or (isinstance(value, int) and abs(value) >> 63):
        return str(value)
    return value


def parsed(cell: object) -> Any:
    """What a cell holds as JSON, or else its text."""
    if not isinstance(cell, str | bytes):
        return plain(cell)
    written = text(cell)
    try:
        return plain(json.loads(written))
    except (ValueError, RecursionError):
        return written


def number(cell: object) -> float | None:
    if not isinstance(cell, int | float | str):
        return None
    try:
        value = float(cell)
    except (ValueError, OverflowError):
        return None
    return value if math.isfinite(value) else None


def flag(cell: object) -> bool | None:
    if (value := number(cell)) is not None:
        return value != 0
    return {"true": True, "false": False}.get(text(cell).lower())


def moment(cell: object) -> float | None:
    """Epoch seconds, from seconds, milliseconds or an ISO date. SQLite's own dates are UTC and don't say so."""
    if (value := number(cell)) is None:
        try:
            date = datetime.fromisoformat(text(cell))
            value = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return None
    elif value >= _FIRST_MILLISECONDS:
        value /= 1000
    return value if 0 < value < LATEST_TIME else None

"""A project's name: that of its folder under Claude Code's `projects/`. A slug is never decoded."""

import os
import re
import struct

from bridged.host.repositories import root_of

_MAX_SLUG = 200
_CHOSEN_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[\w-]{1,64}", re.ASCII | re.IGNORECASE)
_BASE36 = "0123456789abcdefghijklmnopqrstuvwxyz"


def slug_of(path: str) -> str:
    """The name of a path's folder under `projects/`. Claude Code is JavaScript, so this counts UTF-16 units."""
    slug = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", path)
    if len(slug) <= _MAX_SLUG:
        return slug
    hashed = 0
    for (unit,) in struct.iter_unpack("<H", path.encode("utf-16-le", "surrogatepass")):
        hashed = (31 * hashed + unit) & 0xFFFFFFFF
    magnitude = (1 << 32) - hashed if hashed >> 31 else hashed
    digits = _BASE36[magnitude % 36]
    while magnitude := magnitude // 36:
        digits = _BASE36[magnitude % 36] + digits
    return f"{slug[:_MAX_SLUG]}-{digits}"


def chosen_slug(name: str) -> str | None:
    """CLAUDE_CODE_PROJECT_DIR_NAME, unless Claude Code ignores it, as it does the names of Windows' devices."""
    return name if _CHOSEN_NAME.fullmatch(name) else None


def projects_folder(claude: str) -> str:
    return os.path.join(claude, "projects")


def memory_folder(claude: str, slug: str) -> str:
    return os.path.join(claude, "projects", slug, "memory")


def slug_at(path: str, claude: str) -> str:
    """Of a working directory, or of a folder under `projects/`."""
    inside = os.path.relpath(path, projects_folder(claude)).split("/")[0]
    return inside if inside not in (".", "..") else slug_of(root_of(path))

"""The ways in which a note names a file."""

import re
from collections import Counter
from functools import lru_cache
from typing import Literal

Way = Literal["path", "name", "stem", "folder"]

_REACH = 300  # characters of a path, before the part that is looked for
_MAX_FOUND = 40
_FOLDERS = re.compile(r"[\w.@+~/-]*\Z")
# Many folders have one of these, so the name alone says little about which.
_COMMON = frozenset("index main mod lib __init__ utils types test tests readme config app page route".split())  # noqa: SIM905
# Nearly every repository has these, and notes cite them as a source or an example.
_CITED = re.compile(r"(?:readme|claude|agents|gemini|changelog|contributing|licen[cs]e)(?:\.\w+)*|\.\w+ignore", re.I)
_COMPOUND = re.compile(r"[a-z0-9][A-Z_-]\w|[A-Z]_[A-Z]")


def names_of(path: str) -> dict[Way, str]:
    """What to look for. A stem or a folder counts only if it could not be an ordinary word."""
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    names: dict[Way, str] = {"name": name}
    if _COMPOUND.search(stem) and stem != name and stem.lower() not in _COMMON:
        names["stem"] = stem
    if len(folders) > 1 or (folders and _COMPOUND.search(folders[-1])):
        names["folder"] = "/".join(folders[-2:])
    return names


def is_often_cited(path: str) -> bool:
    """Then its bare name in a note's text does not make the note about it."""
    return bool(_CITED.fullmatch(path.rpartition("/")[2]))


def mentions(text: str, path: str) -> Counter[Way]:
    """A file of the same name in another folder is not a mention. `path` is from the repository's root."""
    found: Counter[Way] = Counter()
    for way, name in names_of(path).items():
        for _, match in zip(range(_MAX_FOUND), _pattern(way, name).finditer(text), strict=False):
            start = match.start()
            if re.match(r"[\w.-]", text[start - 1 : start] if start else ""):
                continue
            before = _FOLDERS.search(text[max(start - _REACH, 0) : start]) if text[start - 1 : start] == "/" else None
            said = f"/{before[0].rpartition('../')[2].removeprefix('./').lstrip('/') if before else ''}{name}"
            whole = f"/{path[: path.rfind(name) + len(name)]}"
            if not (whole.endswith(said) or (said.endswith(whole) and whole.count("/") > 1)):
                continue
            if way == "name" and (said.count("/") > 1 or "/" not in path):
                found["path"] += 1
            elif way != "name" or name.partition(".")[0].lower() not in _COMMON:
                found[way] += 1
    return found


@lru_cache(maxsize=16)
def _pattern(way: Way, name: str) -> re.Pattern[str]:
    return re.compile(re.escape(name) + (r"(?![\w-]|/[\w.-]|\.\w)" if way == "folder" else r"(?![\w/-]|\.\w)"))

"""The ways in which a note names a file."""

import re
from collections import Counter
from functools import lru_cache
from typing import Literal

from bridged.cues.globs import needles_of, path_glob
from bridged.text.terms import STOP_WORDS
from bridged.text.words import stem as word_stem

Way = Literal["path", "name", "stem", "folder"]

_REACH = 300  # characters of a path, before the part that is looked for
_MAX_FOUND = 40
_FOLDERS = re.compile(r"[\w.@+~/-]*\Z")
# Many folders have one of these, so the name alone says little about which.
_COMMON = frozenset("index main mod lib __init__ utils types test tests readme config app page route".split())  # noqa: SIM905
# Nearly every repository has these, and notes cite them as a source or an example.
_CITED = re.compile(
    r"(?:readme|claude|agents|gemini|changelog|contributing|licen[cs]e)(?:\.\w+)*|\.\w+ignore"
    r"|package\.json|pyproject\.toml|cargo\.toml|go\.mod",
    re.I,
)
_COMPOUND = re.compile(r"[a-z0-9][A-Z_-]\w|[A-Z]_[A-Z]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_PATH_LIKE = re.compile(r"/|\w\.\w")
_GLOB = re.compile(r"(?<![\w./*-])(?:[\w.-]+/)+(?:\*\*/)?\*\.\w+")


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
            if way == "name" and _is_only_a_word(match):
                continue
            before = _FOLDERS.search(text[max(start - _REACH, 0) : start]) if text[start - 1 : start] == "/" else None
            said = f"/{before[0].rpartition('../')[2].removeprefix('./').lstrip('/') if before else ''}{name}"
            whole = f"/{path[: path.rfind(name) + len(name)]}"
            if not (whole.endswith(said) or (said.endswith(whole) and whole.count("/") > 1)):
                continue
            if way == "name" and (said.count("/") > 1 or "/" not in path):
                found["path"] += 1
            elif way != "name" or not _is_common(name):
                found[way] += 1
    return found


def _is_only_a_word(match: re.Match[str]) -> bool:
    """A file may be called `plan` or `build`. That names it only after a slash, or when it stands alone as code."""
    name, before, after = match[0], match.string[match.start() - 1 : match.start()], match.string[match.end() :][:1]
    return name.isalpha() and name == name.lower() and before != "/" and not before == after == "`"


def _is_common(name: str) -> bool:
    """A name in capitals, such as TEST.md, is one document's."""
    stem = name.partition(".")[0]
    return stem.lower() in _COMMON and (is_often_cited(name) or not stem.isupper())


def subject_of(path: str) -> set[str]:
    """The stemmed words of the file's name. Empty if they would say little about which file it is."""
    stem = path.rpartition("/")[2].partition(".")[0]
    words = {word.lower() for word in _WORD.findall(stem)} - STOP_WORDS if stem.isascii() else set()
    return set(map(word_stem, words)) if any(word.isalpha() and len(word) > 3 for word in words - _COMMON) else set()


def alludes(description: str, text: str, path: str) -> bool:
    """Whether a note has a glob that covers the file, or its name as words: `RateLimiter`, "the rate limiter"."""
    globs = (glob for glob in _GLOB.findall(text)[:_MAX_FOUND] if all(word in path for word in needles_of(glob)))
    if any(covers(path) for glob in globs if (covers := path_glob(f"**/{glob}"))):
        return True
    if not (subject := subject_of(path)):
        return False
    if is_often_cited(path):  # "CHANGELOG" is the file, but "Claude" is not
        return path.rpartition("/")[2].partition(".")[0] in _WORD.findall(description) and "/" not in path
    if len(subject - _COMMON) < 2:  # on the tuning moments, one word only ever brought the wrong note
        return False
    if subject <= set(_prose(description)):
        return True
    words = _prose(text)
    return any(word in subject and set(words[at : at + len(subject)]) == subject for at, word in enumerate(words))


def _prose(text: str) -> list[str]:
    """Its stemmed words, without those of paths, which are other files'."""
    tokens = (token for token in text.split() if not _PATH_LIKE.search(token))
    return [word_stem(word) for word in _WORD.findall(" ".join(tokens)) if word.lower() not in STOP_WORDS]


@lru_cache(maxsize=16)
def _pattern(way: Way, name: str) -> re.Pattern[str]:
    return re.compile(re.escape(name) + (r"(?![\w-]|/[\w.-]|\.\w)" if way == "folder" else r"(?![\w/-]|\.\w)"))

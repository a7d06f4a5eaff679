"""Whatever in a note could be a path. Most of it is not, and only a repository's history can tell."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

_MAX_CHARACTERS, _MAX_PATH, _MAX_PATHS, _MAX_PLACES = 200_000, 400, 2000, 20
_URL = re.compile(r"://\S*")
_QUOTED = re.compile(r"`([^`\n]+)`|\"([^\"\n]+)\"")
_WORD = re.compile(r"(?:(?!\]\()[^\s`\"'<>|,;=*“”‘’«»—–→…\u3000-\u303f\uff01-\uff1f])+")
_PLACE_IN_FILE = re.compile(r"[:#].*|\(\d*\)?$")
_PATH_LIKE = re.compile(r"/|\.\w+$")
_PAIRS = ("()", "[]", "{}")

_REACH = 160  # characters on each side of a path, within its sentence
_STATEMENT_END = re.compile(r"。|[.!?][*_)]*\s|\n\s*(?:\n|[-*+|#]|\d+\.\s|\w+: )")
_DONE = (
    r"(?:removed|deleted|renamed|moved|relocated|dropped|retired|replaced|superseded|gone|extracted|split|merged|"
    r"folded|consolidated|migrated|archived)"
)
_SAID_GONE = re.compile(
    rf"\b(?:was|were|been|got|now|since|later|then|we|i|and|all|both)\s+(?:\w+ly\s+|also\s+)?{_DONE}\b"
    rf"|(?<! is )(?<! are )(?<! be )\b{_DONE}\s+(?:in|on|from|to|into|by|with|as|entirely)\b"
    rf"|`\s+(?:is|are)\s+{_DONE}\b|\b{_DONE}\s*[):]|\b(?:is|are)\s+gone\b"
    r"|\bno longer (?:exists?|there|lives?|ha[sv]e?)|(?:\bnot|n't|\bnever) exist|\bformerly\b|\bpreviously\b"
    r"|\bused to (?:be|live|have)\b|\bnon-?existent\b|削除|删除|刪除|삭제",
    re.IGNORECASE,
)
_JUST_BEFORE = re.compile(
    rf"\b(?:{_DONE}|replaces|supersedes|old|former|was|no|(?<=\()then|deletion of|removal of|git (?:rm|mv))"
    r"(?:\s+(?:the|old|file|folder|directory|at|in))*[\s`*\"(]*\Z",
    re.IGNORECASE,
)
_JUST_AFTER = re.compile(rf"[\s`*\")(—–:,-]*(?:(?:is|are)\s+)?(?:{_DONE}|became)\b", re.IGNORECASE)
_SAID_NEXT = re.compile(
    rf"\s*(?:both|it|they|these|that file)\s+(?:(?:was|were|has|have|been|since|now)\s+)+{_DONE}", re.I
)
_OWNED = re.compile(r"(?<!\brepo)(?<!\brepository)(?<!\bproject)(?<!\bit)(?<!\bthat)['’]s\s+(?:\w+ed\s+)?[`*]*\Z")


@dataclass(frozen=True)
class Named:
    path: str  # as it is written, without a line number
    start: int
    end: int


def named_paths(text: str) -> dict[str, list[Named]]:
    """Each path, with the places where it stands, in the order of the text."""
    found: dict[str, list[Named]] = {}
    for named in sorted(_candidates(text[:_MAX_CHARACTERS]), key=lambda named: named.start):
        if named.path in found or len(found) < _MAX_PATHS:
            places = found.setdefault(named.path, [])
            places += [named] * (len(places) < _MAX_PLACES)
    return found


def _candidates(text: str) -> Iterator[Named]:
    text = _URL.sub(lambda url: ":" + " " * (len(url[0]) - 1), text)
    for match in _QUOTED.finditer(text):  # only here can a name hold a space or a comma
        start, end = match.span(match.lastindex or 0)
        for path in {text[start:end], _PLACE_IN_FILE.sub("", text[start:end])} if end - start <= _MAX_PATH else ():
            if _PATH_LIKE.search(path) and "\0" not in path:
                yield Named(path, start, end)
    for match in _WORD.finditer(text):
        if len(word := match[0]) <= _MAX_PATH and ("/" in word or "." in word) and "\0" not in word:
            path = _trimmed(_PLACE_IN_FILE.sub("", _trimmed(word)))
            if _PATH_LIKE.search(path):
                yield Named(unquote(path) if "%20" in path and "%00" not in path else path, *match.span())


def _trimmed(word: str) -> str:
    """Without the sentence's punctuation. The brackets of `app/(shop)/[id].tsx` stay."""
    while True:
        before, word = word, word.rstrip(".:!?").removeprefix("@").removeprefix("$PWD/")
        for opening, closing in map(tuple, _PAIRS):
            excess = word.count(opening) - word.count(closing)
            if word.startswith(opening) and (excess > 0 or word.endswith(closing)):
                word = word[1:]
            elif word.endswith(closing) and excess < 0:
                word = word[:-1]
        if word == before:
            return word


def is_said_to_be_gone(text: str, named: Named) -> bool:
    """Whether its own sentence tells of a removal or a move."""
    before = _STATEMENT_END.split(text[max(named.start - _REACH, 0) : named.start])[-1]
    end = named.end - (text[named.end - 1] in ".!?")
    after, following, *_ = (*_STATEMENT_END.split(text[end : end + _REACH]), "")
    is_beside = _JUST_BEFORE.search(before) or _JUST_AFTER.match(after)
    return bool(is_beside or _SAID_GONE.search(f"{before} … {after}") or _SAID_NEXT.match(following))


def is_anothers(text: str, named: Named) -> bool:
    """As in "the plugin's `setup.sh`"."""
    return bool(_OWNED.search(text[max(named.start - _REACH, 0) : named.start]))

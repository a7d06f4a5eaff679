"""Text that someone else wrote, made fit to stand in a prompt: it hides nothing, and closes no quote and no tag."""

import json
import re
import time
from collections.abc import Iterable

import regex
from anyascii import anyascii

from bridged.text.words import cleaned, without_colours

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]+")
_JOINERS = ("\u200c", "\u200d", "\ufe0f", "\ufe0f\u200d")  # Persian and emoji are spelled with these
_BEYOND_ASCII = r"[^\x00-\x7f]"

# Ours, and those that Claude Code and its model give a meaning to: the start of each name, without its punctuation.
_TAGS = ("recalled", "systemreminder", "functioncall", "functionresult", "antml")
_BRACKET = re.compile(rf"<|&(?:lt|#0*60|#x0*3c);|{_BEYOND_ASCII}", re.IGNORECASE)
_NAME = re.compile(rf"(?:[\W_]*+[^\W_]){{1,{2 * max(map(len, _TAGS))}}}")
_LETTER = re.compile(r"[^\W_]")
_UPRIGHT = "il1"
_QUOTE = re.compile(rf'["\\]|{_BEYOND_ASCII}')
_MAX_BARE_WORDS = 4
_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600))
OPENING, CLOSING = "<recalled-notes>", "</recalled-notes>"


def defused(text: str) -> str:
    text = _INVISIBLE.sub(_if_spelling, _CONTROL.sub(" ", without_colours(text)), concurrent=False)
    return _BRACKET.sub(lambda found: "[" if _opens_tag(found) else found[0], text)


def _if_spelling(found: "regex.Match[str]") -> str:
    follows_ascii = found.string[max(found.start() - 1, 0) : found.start()].isascii()
    return found[0] if found[0] in _JOINERS and not follows_ascii else ""


def _opens_tag(found: re.Match[str]) -> bool:
    """Whatever looks like `<`, or stands before a slash, and is followed by what looks like the name of a tag."""
    text, end = found.string, found.end()
    if not (found[0].isascii() or "<" in anyascii(found[0]) or anyascii(text[end : end + 1]) == "/"):
        return False
    name = _NAME.match(text, end)
    letters = _LETTER.findall(cleaned(name[0])) if name else []
    return any(_looks_like(letters, tag) for tag in _TAGS)


def _looks_like(letters: list[str], tag: str) -> bool:
    """A letter of another alphabet may stand for any, so long as a third of them all read the same."""
    same = 0
    for letter, wanted in zip(letters, tag, strict=False):
        plain = anyascii(letter).lower()
        if plain == wanted or (plain in _UPRIGHT and wanted in _UPRIGHT and letter.isascii()):
            same += 1
        elif letter.isascii():
            return False
    return len(letters) >= len(tag) and same >= max(len(tag) / 3, 3)


def one_line(text: str) -> str:
    return defused(text.replace("\n", " "))


def in_quotes(text: str) -> str:
    """On one line. A quotation mark in it, or what looks like one, has a backslash before it."""
    return f'"{_QUOTE.sub(_escaped, one_line(text))}"'


def _escaped(found: re.Match[str]) -> str:
    return f"\\{found[0]}" if anyascii(found[0]) in ('"', "''", "\\") else found[0]


def as_name(name: str) -> str:
    """A path, a project or an id, which must be given exactly: bare, unless it could be read as more than a name."""
    if one_line(name) != name:
        return one_line(json.dumps(name).replace("<", "\\u003c"))
    wordy = any(len(part.split()) > _MAX_BARE_WORDS for part in name.split("/"))
    return in_quotes(name) if wordy or re.search(r'["<>]|[.:;!)] ', name) else name


def block_quote(text: str) -> str:
    """Each line after a line break and a `>`."""
    return "".join(f"\n> {line}".rstrip(" ") for line in defused(text).split("\n"))


def size(text: str) -> int:
    """As Claude Code counts it."""
    return len(text.encode("utf-16-le", "replace")) // 2


def ago(modified: float) -> str:
    if modified > time.time() + 86400:
        return "dated in the future"
    for unit, length in _UNITS:
        if (count := int((time.time() - modified) // length)) >= 1:
            return f"{count} {unit}{'s' * (count > 1)} ago"
    return "in the last hour"


def enclosed(lead: str, lines: Iterable[str]) -> str:
    return "\n".join((OPENING, lead, *lines, CLOSING))

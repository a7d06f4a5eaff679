"""Bytes to text."""

import codecs
from typing import NamedTuple

SPOILED = "\udc80"  # half a surrogate pair, which no valid file decodes to
_MARKED = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")  # UTF-32's BOM starts as UTF-16's does

codecs.register_error("bridged-spoiled", lambda error: (SPOILED, getattr(error, "end", 0)))


class Guess(NamedTuple):
    encoding: str
    line: int  # the first that is not UTF-8


def decode(data: bytes) -> str:
    return decode_with_guess(data)[0]


def decode_with_guess(data: bytes) -> tuple[str, Guess | None]:
    """For a note, which a person may have saved in any encoding. The text has `\\n` line ends.

    There is a guess unless the bytes are UTF-8 or what their BOM says. A byte that does not fit the guess is replaced,
    and does not overturn it: mostly the guess is UTF-8, and that byte a stray one.
    """
    before, spoiled, _ = decode_own(data).partition(SPOILED)
    if not spoiled:
        return before, None
    import cchardet

    try:
        encoding = codecs.lookup(cchardet.detect(data)["encoding"] or "utf-8").name
    except LookupError:  # it knows a few that Python doesn't
        encoding = "utf-8"
    return _with_plain_line_ends(data.decode(encoding, "replace")), Guess(encoding, before.count("\n") + 1)


def decode_own(data: bytes) -> str:
    """For bridged's own files, which are UTF-8 or what their BOM says. Bytes that are neither become SPOILED."""
    encoding = next((name for name in _MARKED if data.startswith("\ufeff".encode(name))), "utf-8")
    return _with_plain_line_ends(data.decode(encoding, "bridged-spoiled").removeprefix("\ufeff"))


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")

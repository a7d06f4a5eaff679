"""Bytes to text."""

import codecs
from typing import NamedTuple

SPOILED = "\udc80"  # half a surrogate pair, which no valid file decodes to

codecs.register_error("bridged-spoiled", lambda error: (SPOILED, getattr(error, "end", 0)))


class Guess(NamedTuple):
    encoding: str
    line: int  # the first that is not UTF-8


def decode(data: bytes) -> str:
    return decode_with_guess(data)[0]


def decode_with_guess(data: bytes) -> tuple[str, Guess | None]:
    """For a note, which a person may have saved in any encoding. The text has `\\n` line ends.

    There is a guess unless the bytes are UTF-8 or what their BOM says. One stray byte is enough for a wrong one.
    """
    before, spoiled, _ = decode_own(data).partition(SPOILED)
    if not spoiled:
        return before, None
    from bs4 import UnicodeDammit

    read = UnicodeDammit(data, user_encodings=["utf-8"])
    guess = Guess(read.original_encoding or "unknown", before.count("\n") + 1)
    return _with_plain_line_ends(read.unicode_markup or ""), guess


def decode_own(data: bytes) -> str:
    """For bridged's own files, which are UTF-8 or what their BOM says. Bytes that are neither become SPOILED."""
    encoding = None
    if not data[:4].isascii():  # few files can have a BOM, and the library stays in memory
        from bs4.dammit import EncodingDetector

        data, encoding = EncodingDetector.strip_byte_order_mark(data)
    return _with_plain_line_ends(data.decode(encoding or "utf-8", "bridged-spoiled"))


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")

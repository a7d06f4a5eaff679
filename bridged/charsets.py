"""Bytes to text."""

import codecs

SPOILED = "\udc80"  # half a surrogate pair, which no valid file decodes to

codecs.register_error("bridged-spoiled", lambda error: (SPOILED, getattr(error, "end", 0)))


def decode(data: bytes) -> str:
    """For a note, which a person may have saved in any encoding. The text has `\\n` line ends."""
    from bs4 import UnicodeDammit

    return _with_plain_line_ends((UnicodeDammit(data, user_encodings=["utf-8"]).unicode_markup or "") if data else "")


def decode_own(data: bytes) -> str:
    """For bridged's own files, which are UTF-8 or what their BOM says. Bytes that are neither become SPOILED."""
    from bs4.dammit import EncodingDetector

    data, encoding = EncodingDetector.strip_byte_order_mark(data)
    return _with_plain_line_ends(data.decode(encoding or "utf-8", "bridged-spoiled"))


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")

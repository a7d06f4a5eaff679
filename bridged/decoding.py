"""Bytes to text, for every file that a person may have saved."""


def decode(data: bytes) -> str:
    """The text, with `\\n` line ends."""
    from bs4 import UnicodeDammit

    text = (UnicodeDammit(data, user_encodings=["utf-8"]).unicode_markup or "") if data else ""
    return text.replace("\r\n", "\n").replace("\r", "\n")

"""JavaScript cuts strings in the middle of a character, and writes the half, which no path or database can hold."""

import re

_ESCAPE = re.compile(rb"\\(?:(\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|u[dD][89a-fA-F]\w\w)")


def without_halves(json: bytes) -> bytes:
    if b"\\ud" not in json and b"\\uD" not in json:
        return json
    return _ESCAPE.sub(lambda found: found[0] if found[1] else rb"\ufffd", json)

"""The comments that some clients allow in their JSON."""

import re

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|(//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z))')


def comments_in(text: str) -> list[str]:
    return list(filter(None, _STRING_OR_COMMENT.findall(text)))


def blanked(text: str) -> str:
    """Plain JSON, in which everything keeps its offset and its line."""
    return _STRING_OR_COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)

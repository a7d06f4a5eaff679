"""Where a value ends, with or without quotes."""

import re
import sys
from typing import NamedTuple

from bridged.secrets.looks import Look, Secret, look_of


class Value(NamedTuple):
    start: int
    end: int
    read_to: int  # past its closing quote or punctuation
    quoted: bool
    look: Look

    def as_finding(self, kind: str) -> Secret:
        return Secret(kind, self.start, self.end)


# A quote that one of these follows is a part of the value. Chinese and Japanese put no space after one.
_GOES_ON = "[A-Za-z0-9#$%@^~]"
_IN_QUOTES = "|".join(rf"(?<={quote})(?:[^{quote}\n]++|{quote}(?={_GOES_ON})){{0,9}}+" for quote in "\"'`")
_QUOTED = rf"""(?P<quote>"{{3}}|'{{3}}|["'`])(?![,;)]?\s)(?P<quoted>{_IN_QUOTES})(?P=quote)(?!{_GOES_ON})
    |[“‘„«「『]\ ?(?P<typeset>[^\n“”‘’«»「」『』]{{1,200}}?)\ ?[”’“»」』]
    |(?:<code>|<!\[CDATA\[|\*\*)(?P<tagged>\S{{1,500}}?)(?:</|\]\]>|\*\*(?!\w))"""
# Without quotes, a value ends at a space, a closing tag or the next `&name=`.
_BARE = r"""["']?(?P<bare>(?:(?![&;,]{}=|</\w+>|<br\b)[!#-&(-_a-~\u00c0-\u024f\u0370-\u052f]|(?<=\w)['"](?=\w\w))++)"""
_VALUE = re.compile(_QUOTED + "|" + _BARE.format(r"[A-Za-z][a-z_]{2,40}(?:\ ?[A-Z][a-z]++)*+"), re.VERBOSE)
_LISTED_VALUE = re.compile(_QUOTED + "|" + _BARE.format(r"[\w.-]{1,40}(?:\ [A-Z]\w++)?"), re.VERBOSE)


def value_at(text: str, start: int, *, listed: bool = False, limit: int = sys.maxsize) -> Value | None:
    """`listed` says that other `name=value` pairs may follow with no space, as in a query string."""
    if not (match := (_LISTED_VALUE if listed else _VALUE).match(text, start, min(len(text), start + limit))):
        return None
    group = match.lastgroup or 0
    value, quoted = match[group], group != "bare"
    look = look_of(value, quoted=quoted)
    if not quoted and look and (trimmed := value.rstrip(".,;:)]}>*_\\")) != value:
        value, look = trimmed, look_of(trimmed, quoted=False)
    if not quoted and len(value) > 24 and value[-1] == "?" and value[:-1].isalnum():  # a key that ends a question
        value, look = value[:-1], look_of(value[:-1])
    return Value(match.start(group), match.start(group) + len(value), match.end(), quoted, look)

"""What the rules find."""

from typing import Literal, NamedTuple

Personal = Literal["email", "phone", "card"]

NEARBY = 80  # how far to look around a value for its name or the end of its line


class Finding(NamedTuple):
    kind: str
    start: int
    end: int

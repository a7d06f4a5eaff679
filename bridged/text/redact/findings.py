"""What the rules find."""

from dataclasses import dataclass
from typing import Literal

Personal = Literal["email", "phone", "card"]

NEARBY = 80  # how far to look around a value for its name or the end of its line


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    start: int
    end: int

"""The result of one check."""

from dataclasses import dataclass
from typing import Literal, Self


@dataclass(frozen=True)
class Finding:
    """A warning is something that the user may have chosen, or that costs them little."""

    check: str
    state: Literal["ok", "warning", "failed"]
    what: str
    fix: str | None = None

    @classmethod
    def from_message(cls, check: str, message: str, fix: str) -> Self:
        """An error's message may end with its own remedy, after a semicolon."""
        what, separator, remedy = message.rpartition("; ")
        return (
            cls(check, "failed", what, remedy[:1].upper() + remedy[1:])
            if separator
            else cls(check, "failed", message, fix)
        )

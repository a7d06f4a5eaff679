"""What the readers give: a Record as a store holds it, and the Row that it becomes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bridged.wire.errors import BridgedError
from bridged.wire.records import StoredKind

Cells = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class ForeignRow:
    file: str
    where: str
    kind: StoredKind | None
    fields: dict[str, Any]
    created: float | None
    skipped: str | None  # worded the same for the same cause, so that a report can group by it


@dataclass(frozen=True, slots=True)
class RawRow:
    """Exports are given the table and column names of the database that they came from."""

    table: str
    number: int
    cells: Cells
    fault: str | None = None


class PassedOver(Exception):
    """The message is the reason why one row is left out."""


class BadStore(BridgedError):
    """A whole file is left out. The reason has no path in it."""


class NotAStore(BadStore):
    """Nothing says that ruflo or AgentDB wrote the file."""

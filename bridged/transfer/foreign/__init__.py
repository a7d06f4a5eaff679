"""The stores of ruflo and AgentDB, as rows to import. A source is only ever opened for reading."""

from bridged.transfer.foreign.rows import ForeignRow
from bridged.transfer.foreign.stores import read_stores

__all__ = ["ForeignRow", "read_stores"]

"""The model's vector for each token, read in place from its file. The `onnx` package would find it too, at 40 MB."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bridged.embedding.arrays import Floats

_NUMBER_TYPES = {1: "<f4", 2: "u1", 3: "i1", 10: "<f2"}  # ONNX's codes


@dataclass(frozen=True)
class TokenTable:
    name: str
    rows: Floats
    mapping: mmap.mmap


def find(model: Path) -> TokenTable | None:
    """The weight with the most rows."""
    with open(model, "rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    graph = next((value for field, value in _fields(data, range(len(data))) if field == 7), range(0))
    tables = []
    for field, tensor in _fields(data, graph):
        if field == 5:
            parts = list(_fields(data, tensor))
            shape, found = [value.start for number, value in parts if number == 1], dict(parts)
            if len(shape) == 2 and 9 in found and found[2].start in _NUMBER_TYPES:
                numbers = np.frombuffer(data, _NUMBER_TYPES[found[2].start], shape[0] * shape[1], found[9].start)
                tables.append(TokenTable(data[found[8].start : found[8].stop].decode(), numbers.reshape(shape), data))
    return max(tables, key=lambda table: len(table.rows), default=None)


def _fields(data: mmap.mmap, message: range) -> Iterator[tuple[int, range]]:
    """A protobuf message's fields: where the bytes of each are, or for a number, an empty range that starts at it."""
    at = message.start

    def number() -> int:
        nonlocal at
        value = shift = 0
        while data[(at := at + 1) - 1] & 0x80:
            value, shift = value | (data[at - 1] & 0x7F) << shift, shift + 7
        return value | data[at - 1] << shift

    while at < message.stop:
        field, wire_type = divmod(number(), 8)
        if wire_type == 0:
            yield field, range(value := number(), value)
        else:
            size = number() if wire_type == 2 else 8 if wire_type == 1 else 4
            yield field, range(at, at := at + size)

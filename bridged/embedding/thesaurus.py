"""Which words are near which, read off the model's own table of token vectors.

It lets "delete" in a query count "remove" in a note. It takes no model call, and does not depend on the user's notes.
"""

import contextlib
import mmap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import Stemmer
from numpy.typing import NDArray

from bridged.embedding.arrays import Floats, Ints
from bridged.embedding.model_files import ModelFiles
from bridged.text.terms import STOP_WORDS
from bridged.text.words import stem_all

# Tuned with benchmarks/tune.py's queries. All 384 dimensions rank no better than these.
_DIMENSIONS = 96
_NEIGHBOURS = 10
_MIN_COSINE = 0.5
_MAX_WORDS = 24_000
_VERSION = 1
_NUMBER_TYPES = {1: "<f4", 2: "u1", 3: "i1", 10: "<f2"}  # ONNX's codes

Neighbours = list[tuple[str, float]]


@dataclass(frozen=True)
class Thesaurus:
    stems: NDArray[np.bytes_]  # sorted; an array, since as many Python strings cost 2 MB
    neighbours: Ints  # for each stem, the places of the nearest others
    cosines: Floats  # 0 where it has no more

    def has(self, stem: str) -> bool:
        at = int(np.searchsorted(self.stems, key := stem.encode()))
        return at < len(self.stems) and bool(self.stems[at] == key)

    def near(self, stems: Sequence[str]) -> list[Neighbours]:
        if not len(self.stems):
            return []
        keys = np.array([key.encode() for key in stems], "S24")
        rows = np.searchsorted(self.stems, keys).clip(max=len(self.stems) - 1)
        cosines = self.cosines[rows] * (self.stems[rows] == keys)[:, None]
        return [
            [(key.decode(), cosine) for key, cosine in zip(*pair, strict=True) if cosine]
            for pair in zip(self.stems[self.neighbours[rows]].tolist(), cosines.tolist(), strict=True)
        ]


def load(files: ModelFiles, vocabulary: Callable[[], Mapping[str, int]], folders: Sequence[Path]) -> Thesaurus:
    """It takes a couple of seconds to work out, so it is kept in the first of these folders that can be written."""
    paths = [folder / f"thesaurus-{_VERSION}-{Stemmer.version()}-{files.checksum[:16]}.npz" for folder in folders]
    for path in paths:
        with contextlib.suppress(Exception), np.load(path) as saved:  # absent, or failing its checksum
            return Thesaurus(**saved)
    made = _work_out(files.model, vocabulary())
    for path in paths:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, **vars(made))
            break
    return made


def _work_out(model: Path, vocabulary: Mapping[str, int]) -> Thesaurus:
    marker = next((mark for mark in "▁Ġ" if f"{mark}the" in vocabulary), "")  # of a token that starts a word
    words = {token[len(marker) :]: id for token, id in vocabulary.items() if token.startswith(marker)}
    kept = [word for word in words if len(word) > 2 and word.isascii() and word.isalpha() and word not in STOP_WORDS]
    kept = sorted(kept, key=words.__getitem__)[:_MAX_WORDS][::-1]
    commonest = dict(sorted(dict(zip(stem_all(kept), kept, strict=True)).items()))
    vectors = _project(model, len(vocabulary), [words[word] for word in commonest.values()])
    neighbours, cosines = (
        np.zeros((len(vectors), _NEIGHBOURS), np.uint16),
        np.zeros((len(vectors), _NEIGHBOURS), np.float32),
    )
    for start in range(0, len(vectors), 128):
        for row, all_cosines in enumerate(vectors[start : start + 128] @ vectors.T, start):
            close = (all_cosines > _MIN_COSINE).nonzero()[0]
            close = close[np.argsort(-all_cosines[close])[1 : _NEIGHBOURS + 1]]
            neighbours[row, : len(close)], cosines[row, : len(close)] = close, all_cosines[close]
    return Thesaurus(np.array(list(commonest)[: len(vectors)], "S24"), neighbours, cosines)


def _project(model: Path, vocabulary_size: int, ids: list[int]) -> Floats:
    """These tokens' vectors, on their main axes. Empty if the model has no table that we can find."""
    with open(model, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        table = _token_table(data, vocabulary_size)
        rows = np.zeros((0, 0)) if table is None else table[ids]
        del table  # it points into the mapping
    if len(rows) < _DIMENSIONS:
        return np.zeros((0, _DIMENSIONS), np.float32)
    sample = rows[::3].astype(np.float32)
    centre = sample.mean(axis=0)
    sample -= centre
    sample /= np.linalg.norm(sample, axis=1, keepdims=True)
    axes = np.linalg.eigh(sample.T @ sample)[1][:, -_DIMENSIONS:].copy()
    vectors: Floats = np.concatenate([(piece - centre) @ axes for piece in np.array_split(rows, 16)])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def _token_table(data: mmap.mmap, vocabulary_size: int) -> Floats | None:
    """The weight with a row for each token. The `onnx` package would find it too, at 40 MB."""
    graph = next((value for field, value in _fields(data, range(len(data))) if field == 7), range(0))
    for field, tensor in _fields(data, graph):
        if field == 5:
            parts = list(_fields(data, tensor))
            shape, found = [value.start for number, value in parts if number == 1], dict(parts)
            if len(shape) == 2 and shape[0] >= vocabulary_size and 9 in found and found[2].start in _NUMBER_TYPES:
                return np.frombuffer(data, _NUMBER_TYPES[found[2].start], shape[0] * shape[1], found[9].start).reshape(
                    shape
                )
    return None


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

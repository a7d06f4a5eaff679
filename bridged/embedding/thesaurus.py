"""Which words are near which, read off the model's own table of token vectors.

It lets "delete" in a query count "remove" in a note. It takes no model call, and does not depend on the user's notes.
"""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import Stemmer
from numpy.typing import NDArray

from bridged.embedding import token_table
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
    table = token_table.find(model)
    rows = table.rows[ids] if table and len(table.rows) >= vocabulary_size else np.zeros((0, 0))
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

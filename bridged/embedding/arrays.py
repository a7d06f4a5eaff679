"""The NumPy shapes that are passed around."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
T = TypeVar("T", bound=np.generic)


def grown(array: NDArray[T], size: int) -> NDArray[T]:
    """The array, with room for `size` items along its last axis."""
    if size <= array.shape[-1]:
        return array
    larger = np.zeros((*array.shape[:-1], size + size // 4 + 64), array.dtype)
    larger[..., : array.shape[-1]] = array
    return larger


def best(scores: Floats, count: int) -> Ints:
    """Where the highest scores are, in no order."""
    return np.arange(len(scores)) if len(scores) <= count else np.argpartition(scores, -count)[-count:]

"""How likely it is that a memory bears on a prompt."""

import numpy as np

from bridged.store.catalog import Floats

THRESHOLD = 0.5
FAR_THRESHOLD = 0.8  # for another project's memory, and for a failed command, where nobody asked anything


def confidence(signals: dict[str, Floats], scores: Floats) -> Floats:
    odds = 12 * (scores - 0.68) - 10 * (scores.max() - scores)
    probabilities: Floats = 1 / (1 + np.exp(-odds))
    return probabilities


def relatedness(signals: dict[str, Floats]) -> Floats:
    """1 or more for an episode whose task is related."""
    return (signals["meaning"] + signals["keywords"]) / 0.6

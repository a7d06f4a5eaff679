"""The ranker: a pure function from named signals to what each adds to the score."""

import numpy as np

from bridged.operations import Mode
from bridged.store.catalog import Floats, Mask

WEIGHTS = {"meaning": 1.0, "keywords": 1.0, "identifiers": 0.5, "index_file": -0.12, "this_project": 0.1}
_RRF_K = 60
_MIN_MEANING = 0.15  # below this cosine, a memory that shares no word with the query is no hit


def contributions(signals: dict[str, Floats], mode: Mode) -> dict[str, Floats]:
    parts = {name: WEIGHTS[name] * values for name, values in signals.items() if name in WEIGHTS}
    if "learned" in signals:
        parts["learned"] = 0.1 * signals["learned"] * (parts["meaning"] + parts["keywords"])
    if mode == "rrf":
        priors = parts["index_file"] + parts["this_project"]
        return {name: _reciprocal_ranks(parts[name] + priors) * (signals[name] > 0) for name in ("meaning", "keywords")}
    return parts


def is_hit(signals: dict[str, Floats]) -> Mask:
    return (signals["keywords"] > 0) | (signals["meaning"] >= _MIN_MEANING)


def _reciprocal_ranks(scores: Floats) -> Floats:
    ranks: Floats = 1 / (_RRF_K + 1 + np.searchsorted(np.sort(-scores), -scores))
    return ranks

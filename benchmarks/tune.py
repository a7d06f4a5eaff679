"""Fits the ranker's weights on the tuning half of the queries, and prints them.

Then it scores the other half with each of the ranker's signals left out in turn and the rest fitted again.
"""

import numpy as np
from labelled import half
from rig import Rig, Row, parser, report, rig

from bridged.daemon.core import Core
from bridged.embedding import profile
from bridged.index.folds import Folded
from bridged.index.prepared import prepare
from bridged.notes.exclusions import Exclusions
from bridged.notes.note_files import Walk
from bridged.search.candidates import Candidates, gather
from bridged.search.query import Query, read_query

FITTED = ("meaning", "gist", "keywords", "passage", "coverage", "near_words", "length")
Example = tuple[dict[str, np.ndarray], np.ndarray]  # each candidate's signals, and whether it is relevant


class Bench:
    """The daemon's parts, in this process, so that the index can be refilled with smaller homes."""

    def __init__(self, made: Rig) -> None:
        made.settle()
        made.stop()
        self.relative = made.relative
        self.core = core = Core(made.paths)
        core.start()
        core.hints.rescan().result()
        core.model.wait_while_loading(60)
        core.hints.stop()
        walk = Walk(lambda _: Exclusions(()), set(), lambda *_: None, lambda _: None, {}, set(), set())
        notes = (note for root in core.notes.roots for note in walk.notes(root))
        self.notes = {str(made.relative(note.path)): prepare(note.read(core.notes.ages.date)[0]) for note in notes}
        self._read: dict[tuple[str, bool], Query] = {}

    def hold_only(self, paths: list[str]) -> None:
        self.core.index.apply(remove=[each.document.id for each in self.notes.values()])
        self.core.index.apply(put=[self.notes[path] for path in paths])

    def view(self, project: str | None) -> Folded:
        with self.core.index.read() as snapshot:
            catalog = snapshot.catalog
            return snapshot.folds.view(catalog.homes.among([project]) & ~catalog.is_index if project else catalog.alive)

    def candidates(self, text: str, view: Folded, limit: int, *, model: bool = True) -> Candidates | None:
        if (text, model) not in self._read:
            self._read[text, model] = read_query(text, self.core.model.embedder if model else None, self.core.index)
        with self.core.index.read() as snapshot:
            return gather(snapshot, self.core.standings, self._read[text, model], view, None, limit, set())

    def paths(self, found: Candidates) -> list[str | None]:
        with self.core.index.read() as snapshot:
            return [self.relative(snapshot.catalog.by_slot[slot].path) for slot in found.slots.tolist()]


def ranking_examples(bench: Bench, queries: list[Row]) -> list[Example]:
    found = ((bench.candidates(query["query"], bench.view(None), 10), query) for query in queries if query["relevant"])
    return [(each.signals, np.isin(bench.paths(each), query["relevant"])) for each, query in found if each]


def scores(signals: dict[str, np.ndarray], weights: dict[str, float]) -> np.ndarray:
    by_hand = {name: weight for name, weight in profile.RANKING.items() if name not in FITTED}
    return sum(weight * signals[name] for name, weight in (weights | by_hand).items())


def fit_ranking(examples: list[Example], names: tuple[str, ...]) -> dict[str, float]:
    """Makes the relevant notes as likely as possible under a softmax of the scores, by Newton's method."""
    weights = np.zeros(len(names))
    for _ in range(25):
        gradient, curvature = 2 * weights, 2 * np.eye(len(names))
        for signals, relevant in examples:
            if relevant.any():
                x = profile.SHARPNESS * np.array([signals[name] for name in names]).T
                odds = profile.SHARPNESS * scores(signals, dict(zip(names, weights, strict=True)))
                p = np.exp(odds - np.logaddexp.reduce(odds))
                gradient += (p - p * relevant / (p @ relevant)) @ x
                curvature += (x - p @ x).T * p @ (x - p @ x)
        weights -= 0.5 * np.linalg.solve(curvature, gradient)
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def hit_at_5(examples: list[Example], weights: dict[str, float]) -> float:
    return float(np.mean([relevant[np.argsort(-scores(signals, weights))[:5]].any() for signals, relevant in examples]))


def main() -> None:
    args = parser(__doc__).parse_args()
    with rig(args.corpus, args.cache) as made:
        bench = Bench(made)
        tuning, reporting = (ranking_examples(bench, half(name)) for name in ("tune", "report"))
        weights = fit_ranking(tuning, FITTED)
        print("WEIGHTS", weights)
        report("hit@5 on the other half, every signal", f"{hit_at_5(reporting, weights):.3f}")
        for left_out in FITTED:
            others = fit_ranking(tuning, tuple(name for name in FITTED if name != left_out))
            report(f"  without {left_out}", f"{hit_at_5(reporting, others):.3f}")
        bench.core.stop()


if __name__ == "__main__":
    main()

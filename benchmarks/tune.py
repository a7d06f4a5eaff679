"""Fits the ranker's and the gate's weights on the tuning half of the queries, and prints them.

Then it scores the other half with each of the ranker's signals left out in turn and the rest fitted again.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from labelled import elsewhere, for_the_hook, half
from rig import Rig, Row, parser, report, rig

from bridged.daemon.core import Core
from bridged.embedding import profile
from bridged.index.folds import Folded
from bridged.index.prepared import prepare
from bridged.notes.exclusions import Exclusions
from bridged.notes.note_files import Walk
from bridged.recall import choice, gate, prompts
from bridged.search.candidates import Candidates, gather
from bridged.search.query import Query, read_query
from bridged.text.prompts import gist_of

FITTED = ("meaning", "gist", "keywords", "passage", "coverage", "near_words", "length")
_SHARED = ("bias", "share", "lead", "coverage", "in_scope", "piece")
GATE = (*_SHARED, "keywords")
GATE_WITH_MEANING = (*_SHARED, "score", "gist", "crowd")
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

    def questions(self, text: str, view: Folded) -> list[str]:
        with self.core.index.read() as snapshot:
            return prompts.questions(snapshot, text, view.mask)

    def candidates(self, text: str, view: Folded, limit: int, *, model: bool = True) -> Candidates | None:
        if (text, model) not in self._read:
            self._read[text, model] = read_query(text, self.core.model.embedder if model else None, self.core.index)
        with self.core.index.read() as snapshot:
            return gather(snapshot, self.core.standings, self._read[text, model], view, None, limit, set())

    def labels(self, found: Candidates, query: Row) -> np.ndarray:
        with self.core.index.read() as snapshot:
            entries = [snapshot.catalog.by_slot[slot] for slot in found.slots.tolist()]
        return np.array([self.relative(entry.path) in query["relevant"] for entry in entries])


def ranking_examples(bench: Bench, queries: list[Row]) -> list[Example]:
    found = ((bench.candidates(query["query"], bench.view(None), 10), query) for query in queries if query["relevant"])
    return [(each.signals, bench.labels(each, query)) for each, query in found if each]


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


def homes(bench: Bench, queries: list[Row], sources: Path) -> Iterator[list[tuple[Row, str | None]]]:
    """Fills the index with one home after another, and gives the prompts for each with the project they come from."""
    asked: defaultdict[str, list[Row]] = defaultdict(list)
    wanted = for_the_hook(queries) + [query for query in queries if query["kind"] == "multilingual"]
    for query in wanted + [query for query in queries if query["kind"] == "none"]:
        asked[query["project"]].append(query)
    for query, project in zip(wanted, elsewhere(wanted, sources), strict=True):
        asked[project].append(query)
    yield [(query, project) for project, those in asked.items() for query in those]
    yield [(query, None) for query in queries[::2] if query["kind"] not in ("multihop", "identifier")]
    rng = random.Random(1)
    for project, those in asked.items():
        paths = [path for path in bench.notes if path.startswith(f"{project}/")]
        bench.hold_only(paths)
        yield [(query, project) for query in those]
        answered = [query for query in those if set(query["relevant"]) & set(paths)]
        if len(paths) > 8 and answered:
            needed = {min(set(query["relevant"]) & set(paths)) for query in rng.sample(answered, min(4, len(answered)))}
            bench.hold_only(sorted(needed) + rng.sample(sorted(set(paths) - needed), 5 - len(needed)))
            held = [query for query in those if needed & set(query["relevant"])]
            yield [(query, project) for query in held + rng.sample(those, min(8, len(those)))]


def gate_rows(bench: Bench, queries: list[Row], sources: Path) -> dict[bool, list[tuple[list[float], bool]]]:
    rows: dict[bool, list[tuple[list[float], bool]]] = {True: [], False: []}
    for asked in homes(bench, queries, sources):
        for query, project in asked:
            view = bench.view(project)
            if not (gist_of(query["query"]).says_something and view.mask.any()):
                continue
            for number, text in enumerate(bench.questions(query["query"], view)):
                for model, names in ((True, GATE_WITH_MEANING), (False, GATE)):
                    found = bench.candidates(text, view, choice.MAX_MEMORIES, model=model)
                    if found and not (model and found.trust.max() < 0.8):
                        values, labels = (
                            gate.features(found, int(view.mask.sum()), piece=number > 0),
                            bench.labels(found, query),
                        )
                        for at in np.argsort(-values["share"])[:3]:
                            rows[model].append(([values[name][at] for name in names], labels[at]))
    return rows


def fit_logistic(rows: list[tuple[list[float], bool]], names: tuple[str, ...]) -> dict[str, float]:
    x, y = np.array([row for row, _ in rows]), np.array([label for _, label in rows])
    weights = np.zeros(len(names))
    for _ in range(30):
        p = 1 / (1 + np.exp(-x @ weights))
        weights -= np.linalg.solve(x.T * (p * (1 - p)) @ x + 0.02 * np.eye(len(names)), (p - y) @ x + 0.02 * weights)
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("sources", type=Path, help="the corpus's SOURCES.tsv, which names each folder's repository")
    args = options.parse_args()
    with rig(args.corpus, args.cache) as made:
        bench = Bench(made)
        tuning, reporting = (ranking_examples(bench, half(name)) for name in ("tune", "report"))
        weights = fit_ranking(tuning, FITTED)
        print("WEIGHTS", weights)
        report("hit@5 on the other half, every signal", f"{hit_at_5(reporting, weights):.3f}")
        for left_out in FITTED:
            others = fit_ranking(tuning, tuple(name for name in FITTED if name != left_out))
            report(f"  without {left_out}", f"{hit_at_5(reporting, others):.3f}")
        profile.RANKING.update(weights)
        rows = gate_rows(bench, half("tune"), args.sources)
        print("WITH_MEANING", fit_logistic(rows[True], GATE_WITH_MEANING))
        print("KEYWORDS_ALONE", fit_logistic(rows[False], GATE))
        bench.core.stop()


if __name__ == "__main__":
    main()

"""Fits the gate's weights and prints them, and writes the table of the words that are common in prompts.

It learns from the tuning half of the written queries and moments, from real prompts beside other software's notes, and
from real prompts beside their own project's. LABELLED has projects/-home-dev-NAME/memory, with notes written from the
early conversations of the history NAME, and labels.jsonl: `history`, `at` (a later prompt's uuid), and the `relevant`
and `acceptable` notes.
"""

import json
import random
import shutil
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

import numpy as np
from labelled import for_the_hook, half
from moments import OURS
from quiet import facts
from replay import play
from rig import Rig, Row, parser, read_queries, rig
from tune import Bench

from bridged.agents.claude_code.prompts import typed_and_pasted
from bridged.agents.known import DEFAULT_AGENT, known_agents
from bridged.recall import choice, gate, prompts
from bridged.recall.past import LastTurn, last_turn
from bridged.search import keywords
from bridged.text.prompts import gist_of
from bridged.text.terms import query_terms

_SHARED = ("bias", "share", "uncommon")
FEATURES = {
    "GATE_WITH_MEANING": (*_SHARED, "lead", "score", "gist", "crowd", "keywords", "coverage", "piece"),
    "GATE_FOR_A_TURN": (*_SHARED, "score", "long"),
    "GATE_KEYWORDS_ALONE": (*_SHARED, "lead", "coverage", "in_scope", "piece", "long"),
}
_UNRELATED = 3  # how much a real prompt beside other software's notes counts
_SHIFT = 0.2  # in log odds; the most that keeps quotes rare in benchmarks/quiet.py at the default recall.min_confidence
_COUNTED_CHARACTERS = 1500  # of a prompt, or pasted plans would make every word common
_ROLES = ("user", "assistant")
Example = tuple[dict[str, float], bool, float]  # a candidate's features, whether it is relevant, and its weight


@dataclass(frozen=True)
class Case:
    text: str
    project: str
    relevant: Sequence[str] = ()
    acceptable: Sequence[str] = ()
    last: LastTurn = field(default_factory=LastTurn)
    weight: float = 1


def real_prompts(made: Rig, history: Path) -> dict[str, Case]:
    """By uuid, as asked in the history's own project."""
    agent, sent, cases = known_agents(made.paths)[DEFAULT_AGENT], list[Case | None](), {}

    def send(event: Row) -> str:
        typed = typed_and_pasted(event.get("prompt", ""))[0]
        last = typed and last_turn(agent, event["transcript_path"], lambda _: False)
        sent.append(Case(typed, f"-home-dev-{history.name}", last=last) if last else None)
        return ""

    for file in sorted(history.glob("*.jsonl")):
        sent.clear()
        keys = play(made, file, Path("/home/dev", history.name), 0, send).order
        cases |= {key: case for key, case in zip(keys, sent, strict=True) if case}
    shutil.rmtree(made.projects / f"-home-dev-{history.name}")
    return cases


def common_words(repositories: list[list[Case]]) -> dict[str, int]:
    """The median over repositories, so that no word of one project or one person is taken for a common one."""
    counts = [
        Counter(term.key for case in cases for term in query_terms(case.text[:_COUNTED_CHARACTERS]))
        for cases in repositories
    ]
    shares = {
        word: statistics.median_low(count[word] / len(cases) for count, cases in zip(counts, repositories, strict=True))
        for word in sorted(set().union(*counts))
    }
    return {word: round(100 * share) for word, share in shares.items() if share >= 0.01}


def written(moments: Path) -> Iterator[Case]:
    queries, given = half("tune"), read_queries(moments)
    for query in for_the_hook(queries) + [query for query in queries if query["kind"] in ("none", "multilingual")]:
        yield Case(query["query"], query["project"], query["relevant"])
    tuning = sorted({moment["project"] for moment in given})[::2]
    for moment in [each for each in given if each["project"] in tuning] + read_queries(OURS / "a.jsonl"):
        if moment["kind"] in ("prompt", "followup", "quiet-prompt"):
            said = {role: [each["text"] for each in moment["before"] if each["role"] == role] for role in _ROLES}
            last = LastTurn(tuple(said["user"][:-3:-1]), "".join(said["assistant"][-1:]))
            yield Case(moment["text"], moment["project"], moment["relevant"], moment["acceptable"], last, 1.5)


def in_homes(bench: Bench, labelled: list[Case], real: list[Case], corpus: Path) -> Iterator[Case]:
    """Fills the index with one home after another: the whole corpus, each project, five of its notes, its facts."""
    rng, asked, strangers = random.Random(1), defaultdict[str, list[Case]](list), facts(corpus)
    yield from labelled
    yield from (replace(case, project=rng.choice(list(strangers))) for case in real[::3])
    for case in labelled:
        asked[case.project].append(case)
    for project, cases in asked.items():
        paths = {path for path in bench.notes if path.startswith(f"{project}/")}
        bench.hold_only(sorted(paths))
        yield from cases
        answered = [case for case in cases if paths & set(case.relevant)]
        if len(paths) > 8 and answered:
            needed = {min(paths & set(case.relevant)) for case in rng.sample(answered, min(4, len(answered)))}
            bench.hold_only(sorted(needed) + rng.sample(sorted(paths - needed), 5 - len(needed)))
            yield from [case for case in cases if needed & set(case.relevant)] + rng.sample(cases, min(8, len(cases)))
    for at, (project, notes) in enumerate(strangers.items()):
        bench.hold_only(sorted(bench.notes.keys() & {str(note.relative_to(corpus / "projects")) for note in notes}))
        yield from (replace(case, project=project, weight=_UNRELATED) for case in real[at :: len(strangers)])


def examples(bench: Bench, case: Case) -> Iterator[tuple[str, Example]]:
    """The best few candidates of each question that the hook would ask, with the weights that they are for."""
    view, gist, asked = bench.view(case.project), gist_of(case.text), []
    if gist.says_something and view.mask.any():
        with bench.core.index.read() as snapshot:
            texts = prompts.questions(snapshot, case.text, snapshot.catalog.alive)
        asked += [(text, gate.Wording(len(case.text), is_piece=at > 0)) for at, text in enumerate(texts)]
    if gist.leans and case.last.answer and view.mask.any():
        asked.append((text := prompts.with_turn(case.last, case.text), gate.Wording(len(text), is_turn=True)))
    for (text, wording), model in product(asked, (True, False)):
        found = bench.candidates(text, view, choice.MAX_MEMORIES, model=model)
        if found and not (model and found.trust.max() < 0.8):
            values, paths = gate.features(found, int(view.mask.sum()), wording), bench.paths(found)
            kind = "GATE_FOR_A_TURN" if wording.is_turn else "GATE_WITH_MEANING"
            for at in np.argsort(-values["share"])[: choice.MAX_MEMORIES]:
                if paths[at] not in case.acceptable:
                    example = {name: each[at] for name, each in values.items()}, paths[at] in case.relevant, case.weight
                    yield kind if model else "GATE_KEYWORDS_ALONE", example


def fit_logistic(rows: list[Example], names: tuple[str, ...]) -> dict[str, float]:
    x = np.array([[values[name] for name in names] for values, _, _ in rows])
    y, worth = np.array([row[1:] for row in rows]).T
    weights = np.zeros(len(names))
    for _ in range(30):
        p = 1 / (1 + np.exp(-x @ weights))
        curvature = x.T * (worth * p * (1 - p)) @ x + 0.05 * np.eye(len(names))
        weights -= np.linalg.solve(curvature, (worth * (p - y)) @ x + 0.05 * weights)
    weights[names.index("bias")] += _SHIFT
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("moments", type=Path, help="the corpus's moments.jsonl")
    options.add_argument("labelled", type=Path)
    options.add_argument("histories", type=Path)
    options.add_argument("names", nargs="+", help="of the histories to fit on; commas join those of one repository")
    args = options.parse_args()
    with rig(args.corpus, args.cache) as made:
        repositories = [
            {key: case for name in names.split(",") for key, case in real_prompts(made, args.histories / name).items()}
            for names in args.names
        ]
        keywords.COMMON_WORDS = common_words([list(cases.values()) for cases in repositories])
        keywords.COMMON_FILE.write_text(json.dumps(keywords.COMMON_WORDS) + "\n")
        real = {key: case for cases in repositories for key, case in cases.items()}
        own = [
            replace(real[label["at"]], relevant=label["relevant"], acceptable=label["acceptable"], weight=0.5)
            for label in read_queries(args.labelled / "labels.jsonl")
            if label["at"] in real
        ]
        shutil.copytree(args.labelled / "projects", made.projects, dirs_exist_ok=True)
        bench, rows = Bench(made), defaultdict[str, list[Example]](list)
        for case in in_homes(bench, [*written(args.moments), *own], list(real.values()), args.corpus):
            for kind, example in examples(bench, case):
                rows[kind].append(example)
        for kind, names in FEATURES.items():
            print(kind, "=", fit_logistic(rows[kind], names))
        bench.core.stop()


if __name__ == "__main__":
    main()

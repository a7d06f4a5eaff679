"""One search, from a query to its hits."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from bridged.embedding.arrays import Mask
from bridged.feedback.standings import Standings
from bridged.index.catalog import Entry
from bridged.index.snapshot import Snapshot
from bridged.search import operations as ops
from bridged.search import ranking
from bridged.search.adjustments import follow_links, put_notes_before_indexes, put_superseded_behind
from bridged.search.candidates import Candidates
from bridged.search.pipeline import Match, Policy, recall
from bridged.search.query import Query
from bridged.search.ranking import Signals
from bridged.search.scope import Scope
from bridged.search.view import View, relations, summary_fields
from bridged.text.quotes import in_quotes
from bridged.text.snippets import Snippet, facts_snippet, needles, snippet
from bridged.wire.records import Mode

# For each signal, from the strongest: the least value, and what it then says.
_WORDS: dict[str, tuple[tuple[float, str], ...]] = {
    "names_it": ((4.5, "it is about this file by name"), (2, "it names this file"), (0, "it names this file's folder")),
    "alludes_to_it": ((0, "its words are those of this file's name"),),
    "meaning": (
        (0.6, "a passage is very close in meaning"),
        (0.42, "a passage is close in meaning"),
        (0.25, "a passage is somewhat alike in meaning"),
    ),
    "coverage": (
        (0.95, "it has all of the words"),
        (0.55, "it has most of the words that matter"),
        (0.25, "it has some of the words"),
        (0, "it has few of the words"),
    ),
    "identifiers": ((0, "it has an exact name, path or flag"),),
    "near_words": ((0.03, "it has words of like meaning"),),
    "voted_down": ((0, "it has been voted unhelpful"),),
    "learned": ((0.05, "it has been voted helpful, or confirmed"),),
    "outcomes": ((0, "the agent has made use of it before"),),
    "hops": ((0, "it is linked to a good hit"),),
    "superseded": ((0, "a newer note says otherwise"),),
}
_IF_NEGATIVE = {"outcomes": "the agent has passed over it before"}


def in_words(signals: Mapping[str, float], cue: str = "") -> list[str]:
    said = [f"its cue {in_quotes(cue)} matches"] if cue else []
    for name, steps in _WORDS.items():
        if (value := signals.get(name, 0)) > 0:
            said += [words for least, words in steps if value >= least][:1]
        elif value < 0 and name in _IF_NEGATIVE:
            said.append(_IF_NEGATIVE[name])
    return said or ["it is only faintly alike in meaning"]


def best_matches(
    snapshot: Snapshot,
    standings: Standings,
    query: Query,
    scope: Scope,
    limit: int,
    mode: Mode = "hybrid",
    hops: int = 0,
    muted_slots: Collection[int] = (),
) -> list[Match]:
    def score(found: Candidates) -> tuple[Signals, Mask]:
        return ranking.contributions(found.signals, mode), ranking.is_hit(found.signals, found.trust, mode)

    here = scope.caller.project
    adjustments = (partial(follow_links, hops=hops), put_notes_before_indexes, put_superseded_behind)
    view = snapshot.folds.view(scope.mask(snapshot.catalog, muted_slots), here)
    return recall(snapshot, standings, query, Policy(view, score, limit, limit, here, adjustments))


def search(view: View, query: Query, scope: Scope, args: ops.Search) -> list[ops.Hit]:
    with view.index.read() as snapshot:
        mutes = view.mutes()
        matches = best_matches(snapshot, view.standings, query, scope, args.limit, args.mode, args.hops, mutes)
        related = [relations(snapshot, match.entry) for match in matches]
    wanted = needles(query.terms)
    return [
        _hit(match, its, wanted, muted=match.entry.slot in mutes, explain=args.explain)
        for match, its in zip(matches, related, strict=True)
    ]


def _hit(match: Match, related: dict[str, Any], wanted: Sequence[str], *, muted: bool, explain: bool) -> ops.Hit:
    entry, route = match.entry, match.route
    shown, line = _snippet(entry, match.text, match.passage, match.span.line, wanted)
    return ops.Hit(
        **summary_fields(entry, muted=muted),
        **related,
        line=line if entry.path else None,
        snippet=shown.text,
        highlights=shown.highlights,
        score=round(match.score, 5),
        via=ops.Via(route.origin.id, route.origin.title, route.edge.why) if route else None,
        explain=explanation(match) if explain else None,
        reasons=in_words(match.signals | dict.fromkeys(match.adjustments, 1)) if explain else [],
    )


def explanation(match: Match) -> dict[str, ops.Signal]:
    signals = match.signals
    own = {name: ops.Signal(round(signals[name], 4), round(adds, 5)) for name, adds in match.parts.items()}
    return own | {name: ops.Signal(1, round(adds, 5)) for name, adds in match.adjustments.items()}


def _snippet(entry: Entry, text: str, passage: str, line: int, wanted: Sequence[str]) -> tuple[Snippet, int]:
    """From the body, unless the facts answer better, or only the description has the query's words."""
    shown = snippet(passage, wanted)
    if entry.facts and (factual := facts_snippet(entry.facts, passage, entry.description, wanted)):
        return factual, 1 + factual.lines_down
    if entry.description and not shown.highlights:
        described = snippet(entry.description, wanted)
        if described.highlights or not passage:
            return described, text.count("\n", 0, max(text.find("description", 0, 4096), 0)) + 1
    return shown, line + shown.lines_down

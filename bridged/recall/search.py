"""One search, from a query to its hits."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from bridged import operations as ops
from bridged.arrays import Mask
from bridged.index.catalog import Entry
from bridged.index.snapshot import Snapshot
from bridged.recall import ranking
from bridged.recall.adjustments import follow_links, put_notes_before_indexes
from bridged.recall.candidates import Candidates
from bridged.recall.library import Library, relations, summary_fields
from bridged.recall.pipeline import Match, Policy, recall
from bridged.recall.query import Query
from bridged.recall.ranking import Signals
from bridged.recall.reasons import in_words
from bridged.recall.scope import Scope
from bridged.recall.supersession import put_superseded_behind
from bridged.store.standings import Standings
from bridged.text.snippets import Snippet, facts_snippet, needles, snippet


def best_matches(
    snapshot: Snapshot,
    standings: Standings,
    query: Query,
    scope: Scope,
    limit: int,
    mode: ops.Mode = "hybrid",
    hops: int = 0,
    muted_slots: Collection[int] = (),
) -> list[Match]:
    def score(found: Candidates) -> tuple[Signals, Mask]:
        return ranking.contributions(found.signals, mode), ranking.is_hit(found.signals, found.trust, mode)

    here = scope.caller.project
    adjustments = (partial(follow_links, hops=hops), put_notes_before_indexes, put_superseded_behind)
    view = snapshot.folds.view(scope.mask(snapshot.catalog, muted_slots), here)
    return recall(snapshot, standings, query, Policy(view, score, limit, limit, here, adjustments))


def search(library: Library, query: Query, scope: Scope, args: ops.Search) -> list[ops.Hit]:
    with library.index.read() as snapshot:
        mutes = library.mutes(snapshot)
        matches = best_matches(snapshot, library.standings, query, scope, args.limit, args.mode, args.hops, mutes)
        related = [relations(snapshot, match.entry, scope.caller) for match in matches]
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

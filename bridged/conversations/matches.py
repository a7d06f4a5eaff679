"""A search of past conversations: one hit for each, at the exchange that matched."""

import math
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bridged.agents.known import Agents
from bridged.agents.step import ASKED, Step
from bridged.conversations import operations as ops
from bridged.conversations.pages import PROSE, file_id, page_number, placed_in, steps_of
from bridged.embedding import profile
from bridged.embedding.arrays import Mask
from bridged.feedback.standings import Standings
from bridged.index.catalog import Catalog, Entry
from bridged.index.document import Place, printable_time
from bridged.index.snapshot import Snapshot
from bridged.projects.callers import Window
from bridged.search import ranking
from bridged.search.candidates import Candidates
from bridged.search.hits import explanation, in_words
from bridged.search.operations import Search
from bridged.search.pipeline import Match, Policy, Pool, recall
from bridged.search.query import Query
from bridged.search.ranking import Signals
from bridged.search.scope import Scope
from bridged.search.view import summary_fields
from bridged.text import pull_requests
from bridged.text.excerpts import clipped
from bridged.text.snippets import found_in, needles, snippet
from bridged.text.terms import phrase_of
from bridged.wire.records import timestamp

_ROUNDS = 3  # a few long conversations may hold all the best pages, and then we look again without them
_MANY_VECTORS = 1000  # then the bar for a hit is at its highest, however they are counted
_EXCHANGE_CHARACTERS = 400
_MAX_NAMING = 200  # pages that are read for a pull request's number
_SHORT_WORDS = 2  # so few are a little like any short turn, even in a small index


def pages_in(scope: Scope, catalog: Catalog) -> Mask:
    """A worktree's conversations are its repository's, and are found under its own name too."""
    caller = scope.caller
    mask = replace(scope, project=None, namespaces=None, until=None).mask(catalog) & (catalog.words > 0)
    if until := scope.until:  # a page may run over several days
        mask[[page.slot for page in catalog.entries(mask) if page.bookmark and page.bookmark.opened >= until]] = False
    if not (project := scope.project):
        return mask
    root, is_named_after = (
        scope.root or (caller.root if project == caller.project else None),
        caller.projects.is_named_after,
    )

    slug = caller.projects.slug_of(root) if root else ""
    for start, end in caller.projects.workplaces.times_of_others(root) if root else ():
        mask &= (catalog.modified < start) | (catalog.modified >= end)

    def is_its(place: Place) -> bool:
        own = place.root or place.folder
        is_namesake = root and root not in (own, place.folder) and is_named_after(slug, own)
        return not is_namesake and (
            place.home == project or (is_named_after(project, place.folder) and root in (None, place.folder))
        )

    return mask & catalog.places.among(filter(is_its, catalog.places.counts))


def turn_id(entry: Entry, line: int) -> str:
    return f"{file_id(entry.id)}-{line}"


def is_subagents(entry: Entry) -> bool:
    return bool(entry.bookmark and entry.bookmark.is_subagent)


def parent_of(catalog: Catalog, within: Mask, entry: Entry) -> Entry:
    """The last page of the conversation itself, which has its title. This page if there is none, or none yet."""
    pages = catalog.entries(within & catalog.sessions.among([entry.session]))
    return max((page for page in pages if not is_subagents(page)), key=page_number, default=entry)


def is_on_disk(catalog: Catalog, within: Mask, entry: Entry) -> bool:
    """A deletion counts from the moment that it is made, before any pass has seen it."""
    return all(os.path.exists(each.path or "") for each in (entry, parent_of(catalog, within, entry)))


def whereabouts(agents: Agents, entry: Entry, step: Step, parent: Entry) -> dict[str, Any]:
    """What a hit and a reading both say of a turn."""
    mark = parent.bookmark
    assert mark
    command = shlex.join(agents[mark.agent].resuming(mark.session))
    # The client looks for a conversation under the path that it was launched at.
    folder, is_gone = shlex.quote(mark.cwd), bool(mark.cwd) and not os.path.isdir(mark.cwd)
    way = [f"mkdir -p {folder}"] * is_gone + [f"cd {folder}"] * bool(mark.cwd)
    return summary_fields(entry) | {
        "id": turn_id(entry, step.line),
        "title": parent.title or entry.title or "A conversation",
        "modified": timestamp(printable_time(step.time) or entry.modified),
        "type": step.kind,
        "line": step.line,
        "agent": mark.agent,
        "session": mark.session,
        "cwd": mark.cwd or None,
        "branch": step.branch or None,
        "resume": " && ".join([*way, command]),
        "folder_gone": is_gone,
    }


@dataclass(frozen=True)
class Located:
    match: Match
    steps: Sequence[Step]
    at: int
    passage: str

    @property
    def step(self) -> Step:
        return self.steps[self.at]

    @property
    def marks(self) -> set[tuple[str, object]]:
        """A resumed conversation repeats a step with its time, or with its reply's id."""
        reply = next((step.call for step in self.steps[self.at :] if step.call), "")
        return {(self.step.text, mark) for mark in (self.step.time, reply) if mark}


def search(
    collection: Window, standings: Standings, agents: Agents, query: Query, scope: Scope, args: Search
) -> list[ops.ConversationHit]:
    wanted, number = needles(query.terms), next(iter(pull_requests.numbers_in(args.query)), "")
    with collection.read() as snapshot:
        query = replace(query, words=query.words_in(snapshot))
        matches = _best_pages(snapshot, standings, query, scope, args, number)
        catalog = snapshot.catalog
        visible = catalog.alive
        found = [located(match, wanted, number) for match in matches if is_on_disk(catalog, visible, match.entry)]
        found = [each for each in found if scope.spans(each.step.time or each.match.entry.modified)]
        distinct = without_repeats(catalog, found)[: args.limit]
        parents = [parent_of(catalog, visible, each.match.entry) for each in distinct]
    return [_hit(agents, *each, wanted, explain=args.explain) for each in zip(distinct, parents, strict=True)]


def _best_pages(
    snapshot: Snapshot, standings: Standings, query: Query, scope: Scope, args: Search, number: str
) -> list[Match]:
    by_chance = profile.MIN_MEANING + profile.MEANING_PER_TENFOLD * math.log10(max(_passages(snapshot), 1))
    is_short = len(args.query.split()) <= _SHORT_WORDS
    least = profile.MIN_CONVERSATION_MEANING if is_short else min(by_chance, profile.MIN_CONVERSATION_MEANING)

    def score(found: Candidates) -> tuple[Signals, Mask]:
        parts = ranking.contributions(found.signals, args.mode, profile.CONVERSATIONS)
        return parts, ranking.is_hit(found.signals, found.trust, args.mode, least)

    catalog, room = snapshot.catalog, args.limit + 3  # some may be repeats
    mask, matches = pages_in(scope, catalog), list[Match]()
    adjustments = (partial(_lift_pull_request, number), _keep_one_page_of_each)
    for _ in range(_ROUNDS):
        policy = Policy(snapshot.folds.view(mask), score, room, room, scope.caller.project, adjustments)
        matches += (more := recall(snapshot, standings, query, policy))
        if not more or len(matches) >= args.limit:
            break
        mask = mask & ~catalog.sessions.among(match.entry.session for match in more)
    return sorted(matches, key=lambda match: -match.score)


def _passages(snapshot: Snapshot) -> int:
    """That are embedded. A typed sentence's own vector is of words that a passage has already."""
    pages = snapshot.catalog.entries(snapshot.catalog.alive) if snapshot.embedded < _MANY_VECTORS else []
    return snapshot.embedded - len({key for page in pages if page.bookmark for key in page.bookmark.sentences})


def best_of_each(snapshot: Snapshot, standings: Standings, query: Query, within: Mask, limit: int) -> list[Match]:
    """The best page of each of the best conversations, however poor."""

    def score(found: Candidates) -> tuple[Signals, Mask]:
        return ranking.contributions(found.signals, weights=profile.EARLIER), found.slots >= 0

    policy = Policy(snapshot.folds.view(within), score, limit, limit, adjustments=[_keep_one_page_of_each])
    return recall(snapshot, standings, query, policy)


def _lift_pull_request(number: str, pool: Pool) -> None:
    """To the model, one number is much like another. Of the pages that name this one, those that worked on it lead."""
    if not number:
        return
    snapshot, postings = pool.snapshot, pool.snapshot.postings([*map(phrase_of, pull_requests.spellings(number))])
    slots = {slot for each in postings for slot in each.slots.tolist() if pool.policy.view.mask[slot]}
    pages = sorted((snapshot.catalog.by_slot[slot] for slot in slots), key=lambda page: page.modified)[:_MAX_NAMING]
    pool.include({page.slot for page in pages})
    lifts, worked = {}, set[str]()
    for page, text in zip(pages, snapshot.texts(pages), strict=True):
        if kinds := {step.kind for step in steps_of(text) if number in pull_requests.numbers_in(step.text)}:
            is_first = "pull" in kinds and page.session not in worked  # the client repeats the address
            lifts[page.slot] = profile.GOOD_HIT * (4 if is_first else 1)
            worked |= {page.session} if is_first else set()
    pool.adjust("pull_request", lifts)


def _keep_one_page_of_each(pool: Pool) -> None:
    by_slot = pool.snapshot.catalog.by_slot
    best = {by_slot[slot].session: slot for slot in sorted(pool.scores, key=pool.scores.__getitem__)}
    pool.scores = {slot: pool.scores[slot] for slot in best.values()}


def located(match: Match, wanted: Sequence[str], number: str = "") -> Located:
    """A passage may run over several short steps. The one with the most of the query's words matched."""
    placed, span = placed_in(match.text), match.span
    parts = {
        at: each.step.text[max(span.start - each.start, 0) : span.end - each.start]
        for at, each in enumerate(placed)
        if each.step.text and each.start < span.end and span.start < each.start + len(each.step.text)
    }
    steps = [each.step for each in placed]
    naming = {
        at: step.text for at, step in enumerate(steps) if number and number in pull_requests.numbers_in(step.text)
    }
    parts = {at: text for at, text in naming.items() if steps[at].kind in PROSE} or naming or parts
    at = max(parts, key=lambda at: (len(found_in(parts[at], wanted)), len(parts[at])), default=0)
    return Located(match, steps, at, parts.get(at, ""))


def without_repeats(catalog: Catalog, found: list[Located]) -> list[Located]:
    """What a resumed conversation only repeats is credited to the one in which it was said, which ended first."""

    def ended(each: Located) -> float:
        return float(catalog.modified[catalog.sessions.among([each.match.entry.session])].max())

    kept: list[Located] = []
    for each in found:
        if (twin := next((at for at, other in enumerate(kept) if other.marks & each.marks), None)) is None:
            kept.append(each)
        else:
            first = min(kept[twin], each, key=ended)
            kept[twin] = replace(first, match=replace(first.match, score=kept[twin].match.score))
    return kept


def _hit(agents: Agents, found: Located, parent: Entry, wanted: Sequence[str], *, explain: bool) -> ops.ConversationHit:
    before, after = (
        [step for step in steps if step.is_subagent == found.step.is_subagent]  # old clients write subagents inline
        for steps in (found.steps[: found.at + 1], found.steps[found.at :])
    )
    prompt = next((step.text for step in reversed(before) if step.kind in ASKED), "")
    answer = next((step.text for step in after if step.kind == "answer"), "")
    shown = snippet(found.passage, wanted)
    return ops.ConversationHit(
        **whereabouts(agents, found.match.entry, found.step, parent),
        subagent=found.step.is_subagent or is_subagents(found.match.entry),
        snippet=shown.text,
        highlights=shown.highlights,
        score=round(found.match.score, 5),
        explain=explanation(found.match) if explain else None,
        reasons=in_words(found.match.signals) if explain else [],
        prompt=clipped(" ".join(prompt[:2000].split()), _EXCHANGE_CHARACTERS),
        answer=shown.text
        if found.step.kind == "answer"
        else clipped(" ".join(answer[:2000].split()), _EXCHANGE_CHARACTERS),
    )

"""A moment that is only tried, and why the memories that came nearest were not given. Nothing is recorded."""

from dataclasses import replace

from bridged.embedding import profile
from bridged.index.catalog import Entry
from bridged.recall import files
from bridged.recall.decision import Decision, crowded, joined, marked
from bridged.recall.moments import MomentKind, kind_of
from bridged.recall.occasion import Occasion, Rejection
from bridged.recall.sessions import Session
from bridged.search.hits import best_matches
from bridged.search.scope import Scope

_LATEST = "a new conversation gets it, but this project's latest"
_OWN, _OTHERS = 4, 2
_QUERY_CHARACTERS = 2000


def try_moment(occasion: Occasion, latest: Session | None) -> Decision:
    """What a conversation that has been given nothing would get. Its rejections are of the nearest of the rest."""
    kind = kind_of(occasion)
    if decision := kind.instead():
        return decision
    chosen = marked(occasion, kind.choose())
    decision = joined(occasion, kind.besides(chosen), kind.compose(chosen))
    rejections, named = [], {each.entry for each in decision.named}
    if latest:
        again = kind_of(replace(occasion, session=latest)).compose(chosen)
        missed = named - {each.entry for each in again.named}
        rejections += [
            replace(each, reason=f"{_LATEST} {each.reason}") for each in again.rejections if each.entry in missed
        ]
    rejections += [
        *decision.rejections,
        *_misses(kind, {each.entry.fingerprint for each in (*chosen.choices, *decision.listed)}),
    ]
    return replace(decision, rejections=list({each.entry: each for each in reversed(rejections)}.values())[::-1])


def _misses(kind: MomentKind, taken: set[bytes]) -> list[Rejection]:
    """Of those that were not chosen, the nearest first. A memory whose cue matches is nearer than any other."""
    occasion, moment, view = kind.at, kind.at.moment, kind.at.view
    path = moment.path and files.in_repository(moment.path, view.caller)
    text = occasion.asked[-1] if occasion.asked else moment.text or moment.command or path or moment.pasted
    query = view.query(text[:_QUERY_CHARACTERS].encode(errors="replace").decode())
    is_question = bool(occasion.asked or moment.command or moment.path)
    # Of several questions, the one by which a memory came nearest tells its fate.
    weighed = {each.entry: each for each in sorted(occasion.rejections, key=_nearness)}
    with view.index.read() as snapshot:
        with_cues = snapshot.catalog.entries(snapshot.catalog.is_cued)
        cued = list(filter(kind.cue_of, with_cues))[: _OWN + _OTHERS]
        excused = [each for each in with_cues if not kind.cue_of(each) and kind.exception_of(each)][:_OWN]
        own, anywhere = (
            best_matches(snapshot, view.standings, query, Scope(view.caller, project), limit)
            for project, limit in ((view.caller.project, _OWN), (None, _OTHERS))
        )
        reach = occasion.reach(snapshot, but_loaded=True)
    bar = min(own[0].score, profile.GOOD_HIT) if own else 0
    near = sorted(
        (*own, *(each for each in anywhere if each.score >= bar and is_question)), key=lambda each: -each.score
    )

    def fate(entry: Entry) -> Rejection:
        others_count = occasion.settings.scope == "all" and kind.is_for_any_project
        lacks_a_cue = moment.trigger in ("command", "edit") and entry not in cued  # then no scope would bring it
        found = next(reach.why_not(entry, others_count=others_count), None)
        if found and not (lacks_a_cue and found.cause == "elsewhere"):
            return found
        own = kind.why_not(entry)
        return crowded(entry) if entry in cued and own.cause != "off" else weighed.get(entry, own)

    entries = dict.fromkeys((*cued, *excused, *(each.entry for each in near)))
    return [fate(entry) for entry in entries if entry.fingerprint not in taken]


def _nearness(rejection: Rejection) -> float:
    return (rejection.confidence or 0) / rejection.needed if rejection.needed else 1

"""Which turn of an indexed conversation a past recall was made for."""

import math
from collections.abc import Sequence

from bridged.agents.step import ASKED, READS, Step
from bridged.conversations.archive import Archive
from bridged.conversations.matches import is_subagents, turn_id
from bridged.conversations.pages import page_number, steps_of
from bridged.index.catalog import Entry
from bridged.index.snapshot import Snapshot
from bridged.recall.sessions import PastRecall

_SAME_MOMENT_SECONDS = 10  # a prompt's row is dated by the client, just before or after its hook runs
_LONGEST_CALL_SECONDS = 3600  # a call's row is written when it begins, and a recall may come at its end

# The steps that a moment may be at, for one that has no call's id.
_KINDS = {
    "start": (*ASKED, "paste", "compaction"),
    "prompt": (*ASKED, "paste"),
    "subagent": ("task",),
    "command": ("command",),
    "edit": ("edit", "unmade"),
    "file": (*READS, "edit"),
    "failure": ("error", "result"),
    "output": ("error", "result"),
}

_Steps = list[tuple[Entry, Step]]


def causes(archive: Archive, recalls: Sequence[PastRecall]) -> list[str | None]:
    """A turn's id for each; None where the transcript has not been read that far."""
    if not (recalls and archive.is_open):
        return [None] * len(recalls)
    with archive.pages.read() as snapshot:
        return _causes(snapshot, recalls)


def _causes(snapshot: Snapshot, recalls: Sequence[PastRecall]) -> list[str | None]:
    catalog, steps = snapshot.catalog, dict[str, _Steps]()
    for past in sorted(recalls, key=lambda past: past.time):
        if past.session not in steps:
            pages = sorted(
                catalog.entries((catalog.words > 0) & catalog.sessions.among([past.session])), key=page_number
            )
            wanted = [page for page in pages if page.modified >= past.time - _LONGEST_CALL_SECONDS]
            steps[past.session] = [
                (page, step) for page in wanted for step in steps_of(snapshot.text(page), unsearched=True)
            ]
    found = (_cause(past, steps[past.session]) for past in recalls)
    return [turn_id(each[0], each[1].line) if each else None for each in found]


def _cause(past: PastRecall, steps: _Steps) -> tuple[Entry, Step] | None:
    if past.call:
        return _call(past.call, steps)
    # A conversation may stand open for long before its first prompt.
    latest = math.inf if past.trigger == "start" else past.time + _SAME_MOMENT_SECONDS
    near = [
        (page, step)
        for page, step in steps
        if step.kind in _KINDS.get(past.trigger, ())
        and past.time - _SAME_MOMENT_SECONDS <= step.time <= latest
        and (step.is_subagent or is_subagents(page)) == bool(past.subagent)
    ]
    # Subagents start together, and each one's file is named after it.
    found = min(
        near, key=lambda each: (past.subagent not in (each[0].path or ""), abs(each[1].time - past.time)), default=None
    )
    return _call(found[1].call, steps) if found and found[1].call else found


def _call(id: str, steps: _Steps) -> tuple[Entry, Step] | None:
    return next((each for each in steps if each[1].call == id), None)

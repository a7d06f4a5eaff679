"""Which turn of an indexed conversation a past recall was made for."""

from collections.abc import Sequence

from bridged.agents.step import TYPED, Step
from bridged.conversations.archive import Archive
from bridged.conversations.matches import is_subagents, turn_id
from bridged.conversations.pages import steps_of
from bridged.conversations.transcripts import page_number
from bridged.index.catalog import Entry
from bridged.index.snapshot import Snapshot
from bridged.recall.sessions import PastRecall

_SAME_MOMENT_SECONDS = 10  # a prompt's row is dated by the client, just before or after its hook runs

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
            earlier = [page for page in pages if page.modified < past.time - _SAME_MOMENT_SECONDS]
            wanted = [page for page in earlier if not is_subagents(page)][-1:]
            wanted += [page for page in pages if page.modified >= past.time - _SAME_MOMENT_SECONDS]
            steps[past.session] = [(page, step) for page in wanted for step in steps_of(snapshot.text(page))]
    found = (_cause(past, steps[past.session]) for past in recalls)
    return [turn_id(each[0], each[1].line) if each else None for each in found]


def _cause(past: PastRecall, steps: _Steps) -> tuple[Entry, Step] | None:
    if past.call and (called := next((each for each in steps if each[1].call == past.call), None)):
        return called
    own = [each for each in steps if not each[1].is_subagent and each[1].time]
    if past.trigger == "start":
        return next((each for each in own if each[1].time >= past.time - _SAME_MOMENT_SECONDS), None)
    if past.trigger == "prompt":
        typed = (each for each in own if each[1].kind in (*TYPED, "script", "paste"))
        near = (each for each in typed if abs(each[1].time - past.time) <= _SAME_MOMENT_SECONDS)
        return min(near, key=lambda each: abs(each[1].time - past.time), default=None)
    # A file that was read leaves no step, so the turn before it stands in.
    if not any(step.time >= past.time - _SAME_MOMENT_SECONDS for _, step in steps):
        return None
    return next((each for each in reversed(own) if each[1].time <= past.time and each[1].kind != "result"), None)

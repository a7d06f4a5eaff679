"""A past conversation as a person would read it: the turns around one, and where it stopped."""

import contextlib
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, groupby, islice, pairwise

from msgspec.structs import replace

from bridged.agents.known import Agents
from bridged.agents.step import READS, TYPED, Step
from bridged.conversations import operations as ops
from bridged.conversations.matches import is_on_disk, is_subagents, turn_id, whereabouts
from bridged.conversations.pages import UNSEARCHED, file_id, masked_name, page_number, steps_of
from bridged.embedding.arrays import Mask
from bridged.host.repositories import Refused, branch_of
from bridged.index.catalog import Entry
from bridged.index.document import printable_time
from bridged.index.snapshot import Snapshot
from bridged.search.naming import CONVERSATION_ID
from bridged.text.excerpts import GAP, clipped
from bridged.text.prompts import gist_of, only_asks_for_recap
from bridged.wire.errors import BadRequest, NotFound
from bridged.wire.records import timestamp

ID = CONVERSATION_ID
SESSIONS_START = re.compile(r"[0-9a-f]{6,8}|[0-9a-f]{8}-[0-9a-f-]{0,27}")
_BEFORE, _AFTER = 4000, 9000  # characters
_BRIEF_BEFORE, _BRIEF_AFTER, _BRIEF_ANSWER = 600, 2500, 1200
_OPENING = ("prompt", "script", "slash", "task")
_MAX_TURN = 12_000
_MAX_REQUEST, _MAX_ANSWER = 1000, 3000
_MAX_RECAP_PAGES = 200
_CLOCK_SLACK_SECONDS = 600
_SITTING_SECONDS = 3600
_LABELS = {
    **dict.fromkeys(TYPED, "User:"),
    "slash": "User:",
    "script": "A script:",
    "paste": "Pasted:",
    "task": "To a subagent:",
    "answer": "Assistant:",
    "command": "    ran:",
    **dict.fromkeys(READS, "    read:"),
    "edit": "    edited:",
    "unmade": "    not edited:",
    "error": "    error:",
    "pull": "    pull request:",
}
_NOTES = {
    "compaction": "(The conversation was compacted here.)",
    "refusal": "    (That command was not run.)",
    "result": f"    {GAP}",
}


def named(snapshot: Snapshot, within: Mask, id: str) -> tuple[list[Entry], int]:
    """The pages of the transcript that a turn's id, or a session's, is of; and the turn's line."""
    catalog, found = snapshot.catalog, ID.fullmatch(id)
    name = found and found[1]
    if not name:
        own = [each for each in catalog.entries(within) if each.session.startswith(id)]
        if len(sessions := sorted({each.session for each in own})) > 1:
            raise BadRequest(f"several conversations' ids start with {id}; give one of: {', '.join(sessions[:8])}")
        name = next((file_id(each.id) for each in sorted(own, key=is_subagents)), "")
    pages = [each for each in catalog.entries(within) if file_id(each.id) == name]
    if not (pages and is_on_disk(catalog, within, pages[0])):
        raise NotFound(
            f"no conversation here has the id {id[:80]!r}; `bridgectl search --kind conversation` shows ids. "
            "One whose transcript was deleted is gone"
        )
    return sorted(pages, key=page_number), int(found[2] or 1) if found else 1


def around(
    snapshot: Snapshot, agents: Agents, pages: Sequence[Entry], line: int, parent: Entry, *, is_brief: bool
) -> ops.Conversation:
    here = max((at for at, page in enumerate(pages) if page.bookmark and page.bookmark.first_line <= line), default=0)
    earlier = (step for step in _steps(snapshot, pages[: here + 1], backwards=True) if step.line < line)
    later = (step for step in _steps(snapshot, pages[here:], named=line) if step.line >= line)
    steps, previous, following = (_exchange if is_brief else _surroundings)(earlier, later)
    start = next((step for step in steps if step.line >= line), steps[-1] if steps else Step("prompt", line=line))
    turns = [
        ops.Turn(step.kind, clipped(step.text, _MAX_TURN), _when(step), step.line, step.is_subagent) for step in steps
    ]
    return ops.Conversation(
        **whereabouts(agents, pages[here], start, parent),
        content="\n".join(text for text, _ in groupby(map(_as_text, turns))).strip(),
        turns=turns,
        earlier=turn_id(pages[0], previous.line) if previous else None,
        later=turn_id(pages[0], following.line) if following else None,
    )


def _surroundings(earlier: Iterator[Step], later: Iterator[Step]) -> tuple[list[Step], Step | None, Step | None]:
    """The steps to show, and those to read on from: backwards and forwards."""
    (before, previous), (after, following) = _filling(earlier, _BEFORE), _filling(later, _AFTER)
    return [*reversed(before), *after], previous, following


def _exchange(earlier: Iterator[Step], later: Iterator[Step]) -> tuple[list[Step], Step | None, Step | None]:
    """Likewise, of one exchange. Of a long one: its request, the steps from the named one, and its last answer."""
    rest, following = list(islice(later, 1)), None
    for step in later:
        if step.kind in _OPENING and step.line != rest[0].line:
            following = step
            break
        rest.append(step)
    past: list[Step] = []
    for step in () if rest and rest[0].kind in _OPENING else earlier:
        past.append(step)
        if step.kind in _OPENING:
            break
    before = _fitting(past, _BRIEF_BEFORE, 0)
    named = sum(step.line == rest[0].line for step in rest)
    after = _fitting(rest, _BRIEF_AFTER, named)
    steps = [*reversed(before), *after]
    if unseen := rest[len(after) :]:
        last = [step for step in unseen if step.kind == "answer"][-1:]
        steps, following = steps + _shortened(last, unseen[0], _BRIEF_ANSWER), unseen[0]
    if unseen := past[len(before) :]:
        return _shortened(unseen[-1:], unseen[0], _BRIEF_BEFORE)[::-1] + steps, unseen[-1], following
    return steps, next((step for step in earlier if step.kind in _OPENING), None), following


def _fitting(steps: list[Step], room: int, least: int) -> list[Step]:
    sizes = accumulate(len(step.text) + 20 for step in steps)
    return steps[: max(least, sum(size <= room for size in sizes))]


def _shortened(far: list[Step], nearest: Step, room: int) -> list[Step]:
    """A step from beyond what fits, behind a gap unless it is the nearest."""
    gap = [] if far == [nearest] else [replace(nearest, kind="result", text="")]
    return gap + [replace(step, text=clipped(step.text, room)) for step in far]


def whole(snapshot: Snapshot, within: Mask, pages: Sequence[Entry], talk: ops.Conversation) -> ops.Conversation:
    """With all of the turn that was asked for, and the ways to its parent or its subagents."""
    catalog = snapshot.catalog
    here = [page for page in pages if page.bookmark and page.bookmark.first_line <= talk.line][-1:]
    texts = (step.text for step in _steps(snapshot, here, named=talk.line) if step.line == talk.line)
    talk = replace(
        talk,
        turns=[replace(turn, text=next(texts, turn.text)) if turn.line == talk.line else turn for turn in talk.turns],
    )
    family = sorted(catalog.entries(within & catalog.sessions.among([pages[0].session])), key=page_number)
    if is_subagents(pages[0]):
        began = next((step.time for step in _steps(snapshot, pages)), 0)
        own = [page for page in family if not is_subagents(page)]
        until = next((at for at, page in enumerate(own) if page.modified >= began), len(own))
        line = next((step.line for step in _steps(snapshot, own[: until + 1], backwards=True) if step.time <= began), 1)
        return replace(talk, parent=turn_id(own[0], line) if own else None)
    firsts = {file_id(page.id): page for page in reversed(family) if is_subagents(page)}
    tasks = [(page, step) for page in firsts.values() for step in islice(_steps(snapshot, [page]), 1)]
    tasks.sort(key=lambda each: each[1].time)
    return replace(
        talk, subagents=tuple(ops.Subagent(turn_id(page, step.line), page.title, _when(step)) for page, step in tasks)
    )


def endings(snapshot: Snapshot, agents: Agents, within: Mask) -> Iterator[ops.Ending]:
    """A person's before any script's, and the latest first: by its last request, since much else adds to a file."""
    catalog, waiting = snapshot.catalog, list[tuple[float, ops.Ending]]()
    own = sorted((page for page in catalog.entries(within) if not is_subagents(page)), key=page_number)
    for last, touched in _latest_first({page.session: page for page in own}.values()):
        pages = sorted(catalog.entries(within & catalog.sessions.among([last.session])), key=page_number)
        waiting += filter(None, [_ending(snapshot, agents, pages, last, touched)])
        waiting.sort(key=lambda each: (not each[1].scripted, each[0]))
        while waiting and waiting[-1][0] >= touched and not waiting[-1][1].scripted:
            yield waiting.pop()[1]
    yield from (ending for _, ending in reversed(waiting))


def _latest_first(last_pages: Iterable[Entry]) -> list[tuple[Entry, float]]:
    """With when each last grew. If any is dated in the future a clock was wrong, and the files' own times decide."""
    soon, written = time.time() + _CLOCK_SLACK_SECONDS, {}
    for page in last_pages:
        with contextlib.suppress(OSError):  # it has been deleted
            written[page] = at if (at := os.path.getmtime(page.path or "")) < soon else 0
    is_sound = all(page.modified < soon for page in written)
    ordered = sorted(written, key=lambda page: -(page.modified if is_sound else written[page]))
    return [(page, page.modified if page.modified < soon else written[page] or page.modified) for page in ordered]


def _requests(steps: Sequence[Step]) -> Iterator[Step]:
    """Those that were work, the last first. A greeting is none, nor is a question about earlier work."""
    done: set[str] = set()
    for step in reversed(steps):
        if step.kind not in ("prompt", "script", "slash"):
            done.add(step.kind)
            continue
        if only_asks_for_recap(step.text):
            is_work = "edit" in done
        elif step.kind == "slash":
            is_work = bool(done & {"edit", "command", "answer"})
        else:
            is_work = bool(done & {"edit", "command", "paste"}) or gist_of(step.text).says_something
        if is_work:
            yield step
        done = set()


def _sitting(steps: Sequence[Step], request: Step) -> list[Step]:
    """From a request until the agent has answered and all has gone quiet. What comes long after is no answer to it."""
    since = steps[steps.index(request) :]
    breaks = (
        at
        for at, (step, after) in enumerate(pairwise(since), 1)
        if step.kind == "answer" and after.time - step.time > _SITTING_SECONDS
    )
    return list(since[: next(breaks, None)])


def _ending(
    snapshot: Snapshot, agents: Agents, pages: list[Entry], last: Entry, touched: float
) -> tuple[float, ops.Ending] | None:
    """With the time of its last request."""
    pages = pages if len(pages) <= _MAX_RECAP_PAGES else [*pages[:3], *pages[-_MAX_RECAP_PAGES:]]
    steps = list(_steps(snapshot, pages))
    own = [step for step in steps if not step.is_subagent]
    if not (asked := list(_requests(own))):
        return None
    prompts = [step for step in asked if step.kind != "script"] or asked
    first, latest = (
        next((step for step in order if gist_of(step.text).says_something), order[0])
        for order in (prompts[::-1], prompts)
    )
    sitting = _sitting(own, asked[0])
    since = own[own.index(latest) : own.index(sitting[-1]) + 1]
    final = next((step for step in reversed(since) if step.kind == "answer"), since[-1])
    began, ended = (min(step.time or touched, touched) for step in (sitting[0], sitting[-1]))
    where = whereabouts(agents, last, final, last)
    edited = (step.text.removeprefix(f"{where['cwd']}/") for step in steps if step.kind == "edit")
    with contextlib.suppress(Refused):  # a client may record no branch, or only the one that it began on
        if where["cwd"] and (not where["branch"] or where["branch"] == branch_of(where["cwd"], own[0].time)):
            where["branch"] = masked_name(branch_of(where["cwd"], ended) or "") or None
    shared = ("id", "agent", "session", "project", "path", "cwd", "branch", "resume", "folder_gone")
    return began, ops.Ending(
        **{name: where[name] for name in shared},
        time=timestamp(ended),
        scripted=all(step.kind == "script" for step in asked),
        request=clipped(first.text, _MAX_REQUEST),
        last_request=clipped(latest.text, _MAX_REQUEST),
        answer=clipped(final.text, _MAX_ANSWER) if final.kind == "answer" else "",
        files=list(dict.fromkeys(edited)),
    )


def _steps(snapshot: Snapshot, pages: Sequence[Entry], *, backwards: bool = False, named: int = 0) -> Iterator[Step]:
    """A read, or an edit that was not made, is among them only if its line is named."""
    order = -1 if backwards else 1
    steps = chain.from_iterable(steps_of(snapshot.text(page), unsearched=True)[::order] for page in pages[::order])
    return (
        step
        for step in steps
        if step.kind not in ("result", "title") and (step.kind not in UNSEARCHED or step.line == named)
    )


def _filling(steps: Iterable[Step], room: int) -> tuple[list[Step], Step | None]:
    """As many as the room takes, and the next."""
    taken: list[Step] = []
    for step in steps:
        if taken and (room <= 0 and step.line != taken[-1].line):
            return taken, step
        taken.append(step)
        room -= len(step.text) + 20
    return taken, None


def _when(step: Step) -> str | None:
    return timestamp(printable_time(step.time)) if step.time else None


def _as_text(turn: ops.Turn) -> str:
    if turn.kind in _NOTES:
        return _NOTES[turn.kind]
    label = "Subagent:" if turn.subagent and turn.kind == "answer" else _LABELS[turn.kind]
    if label.startswith(" "):
        return f"{label} " + turn.text.replace("\n", "\n        ")
    return f"\n{label} {turn.text}"

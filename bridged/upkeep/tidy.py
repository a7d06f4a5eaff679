"""What is worth an agent's reading in a project's notes. It only reads."""

import heapq
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from bridged.index.catalog import Entry
from bridged.search.view import View
from bridged.secrets.filenames import printable
from bridged.text.excerpts import clipped
from bridged.upkeep.audit import copies_among, duplicate_faults, stale_faults
from bridged.upkeep.cover import MOST_NOTES, READINGS, groups_in
from bridged.upkeep.dismissals import Dismissals, Settlement
from bridged.upkeep.endings import ending_of
from bridged.upkeep.findings import GROUP, Fault, finding_of, key_of, part_of, parts_of, sifted, version_of
from bridged.upkeep.neighbours import Traits, neighbours, traits_of
from bridged.upkeep.operations import Chore, Chores

_RULES = ("feedback", "user")  # types of note that record no work
_OFTEN = 3  # neither of these two is tuned
_IGNORED_POINTERS = 10
_QUOTED_CHARACTERS = 120
_READ_WHOLE = 200_000  # characters: about a quarter of an agent's context, which leaves room to check the code
_INSTRUCTIONS = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")

_Group = tuple[float, Sequence[Entry], str]  # its worth, its notes and the reason


def chores_in(view: View, memories: Sequence[Entry], dismissals: Dismissals, *, are_settled: bool = False) -> Chores:
    notes = [memory for memory in memories if memory.kind == "note"]
    with view.index.read() as snapshot:
        copies = copies_among(snapshot, notes)
    faults = [*stale_faults(notes, view.staleness), *duplicate_faults(copies), *past_their_use(view, memories)]
    standing, dismissed = sifted(faults, dismissals.has)
    listed = defaultdict(list)
    for finding in dismissed if are_settled else standing:
        about = {note.id: note for fault in finding for note in fault.notes}
        listed[finding[0].kind].append(_chore(finding[0].key, list(about.values()), finding_of(finding).what))
    away = [each for each in dismissals.groups_among(notes) if not each.changed]
    groups, unembedded = [(0.0, _chore(each.key, each.notes, "settled")) for each in away if are_settled], 0
    for home in () if are_settled else dict.fromkeys(note.home for note in notes):
        its_notes, traits, size = _read(view, [note for note in notes if note.home == home])
        beside = _instructions(view, home)
        settled = dismissals.groups_among(its_notes)
        is_large = size > _READ_WHOLE and len(its_notes) > MOST_NOTES
        choose = _overlapping if is_large else _unread
        for worth, members, reason in choose(view, its_notes, traits, settled):
            # A longer key could not be copied, so it names the project.
            key = key_of(GROUP, [home or ""] if members[MOST_NOTES:] else (note.id for note in members))
            if len(members) + len(beside) > 1:
                groups.append((worth, _chore(key, members, reason, beside)))
        unembedded += sum(each.vectors is None for each in traits) if is_large else 0
    notice = (
        f"{unembedded:,} of the notes have no vectors yet, and were compared by their words alone; "
        "`bridgectl status` says why."
    )
    return Chores(
        notes=len(notes),
        groups=[chore for _, chore in sorted(groups, key=lambda group: -group[0])],
        stale=listed["stale"],
        finished=listed["finished"],
        repeated=listed["duplicate"],
        unhelpful=listed["unhelpful"],
        overridden=listed["overridden"],
        settled=len(dismissed) + len(away),
        notices=[notice] if unembedded and groups else [],
        muted=[each.id for each in memories if view.is_muted(each.id)],
        projects=list(dict.fromkeys(note.project for note in notes)),
    )


def group_named(key: str, notes: Sequence[Entry], dismissals: Dismissals) -> list[Fault]:
    """What is left of it, as it is now."""
    parts, former = set(parts_of(key)), dismissals.former

    def is_named(name: str) -> bool:
        return not parts.isdisjoint(map(part_of, (name, *former.get(name, ()))))

    left = [note for note in notes if note.kind == "note" and (is_named(note.id) or is_named(note.home or ""))]
    return [Fault.at("group", left[0], 1, "notes to read together", *left[1:])] if left else []


def past_their_use(view: View, memories: Sequence[Entry]) -> Iterator[Fault]:
    """The kinds that only `tidy` shows, the most often recalled first. Any change to the memory brings one back."""
    for memory in sorted(memories, key=lambda memory: -_times_recalled(view, memory)):
        for kind, check in (("finished", _finished), ("unhelpful", _unhelpful), ("overridden", _overridden)):
            if what := check(view, memory):
                yield Fault.at(kind, memory, 1, what).of(memory.id, state=version_of(memory))


def _finished(view: View, note: Entry) -> str | None:
    if note.kind != "note" or note.type in _RULES:
        return None
    view.foreground.give_way()
    with view.index.read() as snapshot:
        body = snapshot.body(now) if (now := snapshot.catalog.by_id.get(note.id)) else ""
    said = ending_of(note.title, note.description, "\n".join(fact.text for fact in note.facts), body)
    return said and f"it says: {clipped(said, _QUOTED_CHARACTERS)}"


def _times_recalled(view: View, memory: Entry) -> int:
    """A vote shows that it came up, even if not through the hook."""
    tally, used = view.standings.tally(memory.id), view.standings.usage.of(memory.id)
    return max(used.quoted + used.pointed, tally.helpful + tally.unhelpful)


def _unhelpful(view: View, memory: Entry) -> str | None:
    tally, used = view.standings.tally(memory.id), view.standings.usage.of(memory.id)
    if tally.unhelpful > tally.helpful and (times := _times_recalled(view, memory)) >= _OFTEN:
        return f"it came up {times} times; votes: {tally.unhelpful} unhelpful, {tally.helpful} helpful"
    if used.pointed >= _IGNORED_POINTERS and not (used.followed or used.changed or tally.helpful):
        return f"it was pointed to {used.pointed} times, and the agent was never seen to follow"
    return None


def _overridden(view: View, memory: Entry) -> str | None:
    overrides = view.standings.usage.of(memory.id, memory.cues).overrides if memory.cues.avoid_commands else {}
    said = [f'"{cue}" in {times} conversations' for cue, times in overrides.items() if times >= _OFTEN]
    return f"a held command was run anyway: {', '.join(said)}" if said else None


def _chore(key: str, notes: Sequence[Entry], reason: str, beside: Sequence[str] = ()) -> Chore:
    ids, paths = [note.id for note in notes], [note.shown_path for note in notes if note.shown_path]
    return Chore(key, notes[0].project, reason, ids, paths, [note.title for note in notes], list(beside))


def _named(notes: Iterable[Entry]) -> str:
    return " and ".join(os.path.basename(note.shown_path or "") for note in notes)


def _instructions(view: View, home: str | None) -> list[str]:
    """One of them is often a link to another."""
    paths = (os.path.join(root, name) for root in view.projects.paths().get(home or "", ()) for name in _INSTRUCTIONS)
    found: dict[str, str] = {}
    for path in filter(os.path.isfile, paths):
        found.setdefault(os.path.realpath(path), printable(path))
    return list(found.values())


def _read(view: View, notes: Sequence[Entry]) -> tuple[list[Entry], list[Traits], int]:
    """Those that are left, and their characters in all. One note at a time, so that no save has to wait."""
    left, traits, size = [], [], 0
    numbers: dict[str, int] = {}
    for note in notes:
        view.foreground.give_way()
        with view.index.read() as snapshot:
            if now := snapshot.catalog.by_id.get(note.id):
                left.append(now)
                traits.append(traits_of(snapshot, now, numbers))
                size += len(snapshot.text(now))
    return left, traits, size


def _unread(
    view: View, notes: Sequence[Entry], traits: Sequence[Traits], settled: Sequence[Settlement]
) -> Iterator[_Group]:
    """One group, so that nothing is read twice: every note at first, and later what is new, with its neighbours."""
    read = {note.id for each in settled for note in each.notes if note not in each.changed}
    if not (unread := [place for place, note in enumerate(notes) if note.id not in read]):
        return
    if not read or len(notes) <= MOST_NOTES:
        yield len(unread), notes, "the project is small enough to read whole"
        return
    graph = neighbours(traits, view.foreground.give_way)
    near = (other for new in unread for other in heapq.nlargest(MOST_NOTES - 1, graph[new], key=graph[new].__getitem__))
    members = [notes[place] for place in dict.fromkeys((*unread, *near))]
    yield len(unread), members, f"what is new or changed ({len(unread):,}), and then the notes closest to that"


def _overlapping(
    view: View, notes: Sequence[Entry], traits: Sequence[Traits], settled: Sequence[Settlement]
) -> Iterator[_Group]:
    """For a project that is too large to read whole. The best first."""
    places = {note.id: place for place, note in enumerate(notes)}
    returning = [each for each in settled if each.changed and 1 < len(each.notes) <= MOST_NOTES]
    found: list[_Group] = [
        (float("inf"), each.notes, f"it was settled, but {_named(each.changed)} changed since") for each in returning
    ]
    read = [
        [places[note.id] for note in each.notes if each in returning or note not in each.changed] for each in settled
    ]
    changed = {places[note.id] for each in returning for note in each.changed}
    for group in groups_in(neighbours(traits, view.foreground.give_way), read, changed, view.foreground.give_way):
        members = [notes[place] for place in group.notes]
        found.append((group.worth, members, f"close in meaning or wording, starting with {_named(members[:2])}"))
    room = READINGS * len(notes)
    for each in found:
        if (room := room - len(each[1])) >= 0:
            yield each

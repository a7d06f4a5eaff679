"""What is worth an agent's reading in a project's notes. It only reads."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from bridged.feedback.standings import Standings
from bridged.feedback.usage import Usage
from bridged.index.catalog import Entry, newest_first
from bridged.notes.stale.staleness import Staleness
from bridged.projects.callers import Window
from bridged.text.excerpts import clipped
from bridged.upkeep.chores import Kind, Settlement, key_of
from bridged.upkeep.cover import MOST_NOTES, READINGS, groups_in
from bridged.upkeep.endings import ending_of
from bridged.upkeep.neighbours import Traits, neighbours, traits_of
from bridged.upkeep.operations import Chore, Chores

_RULES = ("feedback", "user")  # types of note that record no work
_OFTEN = 3  # neither of these two is tuned
_IGNORED_POINTERS = 10
_NAMED_FILES = 3
_QUOTED_CHARACTERS = 120


def _chore(kind: Kind, notes: Sequence[Entry], reason: str) -> Chore:
    ids, paths = [note.id for note in notes], [note.shown_path for note in notes if note.shown_path]
    return Chore(key_of(kind, notes), notes[0].project, reason, ids, paths, [note.title for note in notes])


def _named(notes: Iterable[Entry]) -> str:
    return " and ".join(os.path.basename(note.shown_path or "") for note in notes)


@dataclass(frozen=True)
class Tidier:
    index: Window
    staleness: Staleness
    standings: Standings
    usage: Usage
    give_way: Callable[[], object]

    def of(self, memories: Sequence[Entry], settlements: Sequence[Settlement]) -> Chores:
        notes = [memory for memory in memories if memory.kind == "note"]
        by_home = defaultdict(list)
        for note in notes:
            by_home[note.home].append(note)
        groups: list[tuple[float, Chore]] = []
        finished, unembedded = [], 0
        for home, its_notes in by_home.items():
            traits, endings = self._read(its_notes)
            settled = [each for each in settlements if each.is_of("group") and each.notes[0].home == home]
            groups += self._groups(traits, settled)
            finished += endings
            unembedded += sum(each.vectors is None for _, each in traits)
        standing = [each for each in settlements if not each.changed]
        done = {(each.key[0], frozenset(note.id for note in each.notes)) for each in standing}

        def unsettled(chores: Iterable[Chore]) -> list[Chore]:
            return [chore for chore in chores if (chore.key[0], frozenset(chore.ids)) not in done]

        notice = (
            f"{unembedded:,} of the notes have no vectors yet, and were compared by their words alone; "
            "`bridgectl status` says why."
        )
        return Chores(
            notes=len(notes),
            groups=[chore for _, chore in sorted(groups, key=lambda group: -group[0])],
            stale=unsettled(self._stale(notes)),
            finished=unsettled(finished),
            repeated=unsettled(self._repeated(notes)),
            unhelpful=unsettled(self._unhelpful(memories)),
            overridden=unsettled(self._overridden(memories)),
            settled=len(standing),
            notices=[notice] if unembedded and groups else [],
            muted=[],
        )

    def _read(self, notes: Sequence[Entry]) -> tuple[list[tuple[Entry, Traits]], list[Chore]]:
        """One note at a time, so that no save has to wait."""
        traits, finished = [], []
        numbers: dict[str, int] = {}
        for note in notes:
            self.give_way()
            with self.index.read() as snapshot:
                if not (now := snapshot.catalog.by_id.get(note.id)):
                    continue
                traits.append((now, traits_of(snapshot, now, numbers)))
                body = snapshot.body(now)
            facts = "\n".join(fact.text for fact in now.facts)
            if now.type not in _RULES and (said := ending_of(now.title, now.description, facts, body)):
                finished.append(_chore("finished", [now], f"it says: {clipped(said, _QUOTED_CHARACTERS)}"))
        return traits, finished

    def _groups(
        self, traits: Sequence[tuple[Entry, Traits]], settled: Sequence[Settlement]
    ) -> Iterator[tuple[float, Chore]]:
        """Each with its worth, the best first."""
        notes = [note for note, _ in traits]
        places = {note.id: place for place, note in enumerate(notes)}
        read = [[places[note.id] for note in each.notes if note.id in places] for each in settled]
        found: list[tuple[float, Sequence[Entry], str]] = [
            (float("inf"), each.notes, f"it was settled, but {_named(each.changed)} changed since")
            for each in settled
            if each.changed and len(each.notes) > 1
        ]
        if len(notes) > MOST_NOTES:
            graph = neighbours([each for _, each in traits], self.give_way)
            changed = {places[note.id] for each in settled for note in each.changed if note.id in places}
            for group in groups_in(graph, read, changed, self.give_way):
                members = [notes[place] for place in group.notes]
                found.append(
                    (group.worth, members, f"close in meaning or wording, starting with {_named(members[:2])}")
                )
        elif len(notes) > 1 and len({place for group in read for place in group}) < len(notes):
            found = [(0, notes, "the project has few enough notes to read them all")]
        room = READINGS * len(notes)
        for worth, its_notes, reason in found:
            if (room := room - len(its_notes)) >= 0:
                yield worth, _chore("group", its_notes, reason)

    def _stale(self, notes: Sequence[Entry]) -> Iterator[Chore]:
        self.staleness.refresh(notes)
        for note in notes:
            if gone := self.staleness.of(note):
                said = [f"{each.path} {f'moved to {each.moved_to}' if each.moved_to else 'is gone'}" for each in gone]
                more = [f"and {len(said) - _NAMED_FILES} more"] if said[_NAMED_FILES:] else []
                yield _chore("stale", [note], "; ".join(said[:_NAMED_FILES] + more))

    def _repeated(self, notes: Sequence[Entry]) -> Iterator[Chore]:
        ids = {note.id for note in notes}
        with self.index.read() as snapshot:
            folds = [[note for note in fold if note.id in ids] for fold in snapshot.folds.all]
        for fold in folds:
            for home in dict.fromkeys(note.home for note in fold):
                if len(copies := sorted((note for note in fold if note.home == home), key=newest_first)) > 1:
                    yield _chore("repeated", copies[:MOST_NOTES], "they say the same; the newest is first")

    def _unhelpful(self, memories: Sequence[Entry]) -> list[Chore]:
        """The most often recalled first. A vote shows that it came up, even if not through the hook."""
        found = []
        for memory in memories:
            tally, used = self.standings.tally(memory.id), self.usage.of(memory.id)
            times = max(used.quoted + used.pointed, tally.helpful + tally.unhelpful)
            if tally.unhelpful > tally.helpful and times >= _OFTEN:
                reason = f"it came up {times} times; votes: {tally.unhelpful} unhelpful, {tally.helpful} helpful"
            elif used.pointed >= _IGNORED_POINTERS and not (used.followed or used.changed or tally.helpful):
                reason = f"it was pointed to {used.pointed} times, and the agent was never seen to follow"
            else:
                continue
            found.append((times, _chore("unhelpful", [memory], reason)))
        return [chore for _, chore in sorted(found, key=lambda each: -each[0])]

    def _overridden(self, memories: Sequence[Entry]) -> Iterator[Chore]:
        for memory in memories:
            if memory.cues.avoid_commands:
                overrides = self.usage.of(memory.id, memory.cues).overrides
                said = [f'"{cue}" in {times} conversations' for cue, times in overrides.items() if times >= _OFTEN]
                if said:
                    yield _chore("overridden", [memory], f"a held command was run anyway: {', '.join(said)}")

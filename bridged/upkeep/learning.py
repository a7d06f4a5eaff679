"""Decides which of the fixes in past conversations become episodes, and which confirm one that is there already."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from sqlite3 import Connection

from bridged.agents.step import Step
from bridged.config import Config
from bridged.index.catalog import Entry
from bridged.projects.callers import Caller
from bridged.projects.pauses import Pauses
from bridged.recall.choice import Occasion
from bridged.recall.learned import is_forbidden
from bridged.recall.library import Library
from bridged.sources.conversations import Conversations
from bridged.sources.pages import steps_of
from bridged.sources.transcripts import file_id, page_number
from bridged.store import memories as stored
from bridged.store.fields import checked_foreign
from bridged.store.journal import Change
from bridged.store.memories import Memories, Stored, new_memory
from bridged.text.document import Place, digest
from bridged.text.stored import LEARNED_KEY, identity
from bridged.upkeep.fixes import Fix, fixes_in

UNLEARNED = "learning it was undone"
_REWARD = 0.5  # it neither lifts nor lowers a guess in a ranking
_VALIDATE = """
INSERT INTO tallies VALUES (?, 0, 0, 1, ?)
ON CONFLICT DO UPDATE SET validations = validations + 1, validated = excluded.validated
"""


@dataclass(frozen=True)
class Sighting:
    episode: Stored
    time: float
    marks: frozenset[str]  # a conversation counts once, and a resumed one repeats the call's id, or its time, or both


@dataclass(frozen=True)
class Reading:
    sightings: list[Sighting] = field(default_factory=list)  # the oldest first
    stamps: dict[str, tuple[int, str]] = field(default_factory=dict)  # by transcript: its pages, and the last's stamp


@dataclass(frozen=True)
class Plan:
    episodes: list[Stored]
    validated: list[str]
    marks: list[tuple[str, str]]
    barred: list[Stored]  # forgotten or undone under the name that their project had before

    @property
    def changes(self) -> list[Change]:
        reason = "a guess: a command failed with this error, and a different one then worked"
        return [Change("learn", episode.id, "", reason, Place(episode.home)) for episode in self.episodes]

    def carry_out(self, sql: Connection, now: float) -> None:
        for episode in self.episodes:
            stored.insert(sql, episode)
        sql.executemany(_VALIDATE, [(id, now) for id in self.validated])
        sql.executemany("INSERT OR IGNORE INTO sightings VALUES (?, ?)", self.marks)
        tombstones = [(each.id, identity(each.kind, each.fields), now, each.home) for each in self.barred]
        sql.executemany("INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?, 1, ?)", tombstones)


@dataclass(eq=False)
class Learning:
    _past: Conversations
    _library: Library
    _memories: Memories
    _pauses: Pauses
    _config: Callable[[], Config]
    _keep_going: Callable[[], bool]

    def __post_init__(self) -> None:
        self._read: dict[str, tuple[int, str]] = {}

    def read(self, caller: Caller, now: float, *, only_news: bool) -> Reading:
        """With `only_news`, it passes over the transcripts that have not changed since they were last learned from."""
        past, reading = self._past, Reading()
        if past.state != "on" or not past.is_open:
            return reading
        files: defaultdict[str, list[Entry]] = defaultdict(list)
        with past.collection.read() as snapshot:
            for page in snapshot.catalog.entries(caller.visible(snapshot.catalog)):
                files[file_id(page.id)].append(page)
        for file, pages in files.items():
            pages.sort(key=page_number)
            stamp = len(pages), pages[-1].stamp
            if self._pauses.is_paused(pages[-1].home, pages[-1].place.folder):
                continue
            if not (only_news and self._read.get(file) == stamp):
                fixes = (fix for fix in fixes_in(self._steps(pages)) if self._may_learn(fix, pages[-1], caller))
                reading.sightings.extend(self._sighting(fix, pages[-1], now) for fix in fixes)
                reading.stamps[file] = stamp
        ended = {pages[-1].session: pages[-1].modified for pages in files.values()}
        reading.sightings.sort(key=lambda each: (each.time, ended.get(each.episode.fields.get("sessionId", ""), 0)))
        return reading if past.state == "on" else Reading()

    def plan(self, reading: Reading, caller: Caller) -> Plan:
        """An episode that was undone is still there, archived, and so is not made again."""
        plan, memories, current = Plan([], [], [], []), self._memories, caller.projects.current_name
        if not reading.sightings:
            return plan
        known = {(current(each.home or ""), identity(each.kind, each.fields)): each for each in memories.learned()}
        seen = memories.sightings()
        plan.barred.extend(self._moved(reading, known, seen, current))
        barred = {each.id for each in plan.barred}
        for sighting in reading.sightings:
            found = sighting.episode
            tombstones = memories.tombstones_of("episode", found.fields)
            buried = [id for id, home, _ in tombstones if current(home or "") == found.home]
            if buried or found.id in barred:
                plan.marks.extend({(id, mark) for id in buried or [found.id] for mark in sighting.marks} - seen)
                continue
            episode = known.setdefault((found.home or "", identity("episode", found.fields)), found)
            marks = {(episode.id, mark) for mark in sighting.marks}
            if episode is found:
                plan.episodes.append(episode)
            elif seen.isdisjoint(marks) and not episode.archived:
                plan.validated.append(episode.id)
            plan.marks.extend(marks - seen)
            seen |= marks
        return plan

    def _moved(
        self,
        reading: Reading,
        known: dict[tuple[str, str], Stored],
        seen: set[tuple[str, str]],
        current: Callable[[str], str],
    ) -> Iterator[Stored]:
        """What was forgotten or undone in one project, and now shows in another on the very same occasion."""
        undone = {each.id: each for each in known.values() if each.archived == UNLEARNED}
        for sighting in reading.sightings:
            found = sighting.episode
            if (found.home, words := identity("episode", found.fields)) in known:
                continue
            refused = {id: home for id, home, _ in self._memories.tombstones_of("episode", found.fields)}
            refused |= {id: each.home for id, each in undone.items() if identity("episode", each.fields) == words}
            is_known_here = any(current(home or "") == found.home for home in refused.values())
            if not is_known_here and any((id, mark) in seen for id in refused for mark in sighting.marks):
                yield found

    def note_as_read(self, reading: Reading) -> None:
        self._read |= reading.stamps

    def _steps(self, pages: list[Entry]) -> Iterator[Step]:
        for page in pages:
            if not self._keep_going():
                return
            with self._past.collection.read() as snapshot:
                if not (entry := snapshot.catalog.by_id.get(page.id)):
                    return
                text = snapshot.text(entry)
            yield from steps_of(text)

    def _may_learn(self, fix: Fix, page: Entry, caller: Caller) -> bool:
        """An episode is seen by all who see its project, so nothing of it may have happened behind another wall."""
        projects = caller.projects
        groups = projects.groups_of(page.home)
        visited = {projects.group_at(step.cwd) for step in (fix.failure, fix.success) if step.cwd.startswith("/")}
        if not page.home or groups != projects.groups_of(*page.place) or not visited - {None} <= (groups or set()):
            return False
        pauses = self._pauses.of(page.home, page.place.folder)
        if any(fix.failure.time <= each.end and each.start <= fix.success.time for each in pauses):
            return False  # what mended it may have been done in the pause
        there = Occasion(Caller(projects, project=page.home, group=projects.group_of(page.home)), self._config().recall)
        with self._library.index.read() as snapshot:
            return not is_forbidden(self._library, snapshot, there, fix.commands)

    def _sighting(self, fix: Fix, page: Entry, now: float) -> Sighting:
        given = {"task": fix.error, "input": fix.failed, "output": "\n".join(fix.commands), "sessionId": page.session}
        rest = {"reward": _REWARD, "success": True, "metadata": {LEARNED_KEY: fix.change}}
        fields, _ = checked_foreign("episode", given | rest, self._config().redaction.personal)
        step = fix.success
        marks = frozenset(digest(str(each)).hex()[:16] for each in (step.call, step.time, page.session) if each)
        return Sighting(new_memory("episode", page.home, page.home, fields, now), step.time, marks)

"""The notes in every memory folder, as a source."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Protocol

import structlog

from bridged.agents.agent import Root
from bridged.agents.known import Agents
from bridged.host.charsets import Guess
from bridged.host.config import Config
from bridged.host.health import Health
from bridged.host.repositories import real_path
from bridged.index.catalog import Entry
from bridged.index.document import Document
from bridged.index.reconcile import Source
from bridged.notes.ages import Ages
from bridged.notes.exclusions import Exclusions, ImportExclusions
from bridged.notes.gaps import GlobReport, report_gaps
from bridged.notes.note_files import NoteFile, Unreadable, Walk
from bridged.notes.roots import existing_roots, possible_roots
from bridged.projects.registry import Projects
from bridged.secrets.filenames import printable
from bridged.store.memory_db import MemoryDb

log = structlog.get_logger()


class Watches(Protocol):
    @property
    def complete(self) -> bool:
        """False while some folder is unwatched, so that changes must be polled for."""

    def expect(self, path: str) -> None:
        """Asks to hear when this entry is made, removed or changed."""

    def follow(self, root: Root, folder: str) -> None:
        """Asks to hear about the notes and folders directly in this folder."""

    def sweep(self) -> None:
        """Drops the watches that were not asked for since the last sweep."""


class Notes(Source):
    origins = ("claude-code", "auto-memory")
    is_files = True

    def __init__(
        self,
        agents: Agents,
        projects: Projects,
        memory: MemoryDb,
        watches: Watches,
        health: Health,
        config: Callable[[], Config],
    ) -> None:
        self.roots: list[Root] = []
        self.skipped: dict[NoteFile, str] = {}
        self.excluded: set[str] = set()
        self._linked: set[str] = set()
        self._projects_globs: set[str] = set()  # those that have matched a project's folder
        self._files: dict[str, NoteFile] = {}
        self._guesses: dict[str, Guess] = {}  # by id
        self.ages = Ages(memory)
        self.import_exclusions = ImportExclusions(memory, projects, lambda: config().groups)
        self._agents = agents.values()
        self._projects = projects
        self._watches = watches
        self._health = health
        self.globs = GlobReport(health, projects, config)
        self._config = config

    def stamps(self, ids: Sequence[str] | None) -> Mapping[str, str]:
        if ids is not None:
            for id in ids:
                if not os.path.lexists(self._files[id].path) or self.is_excluded(id):
                    self._drop(id)
            return dict.fromkeys(filter(self._files.__contains__, ids), "")
        self._files = self._find()
        self.skipped = {note: why for note, why in self.skipped.items() if self._files.get(note.id) == note}
        self._guesses = {id: guess for id, guess in self._guesses.items() if id in self._files}
        dates = self.ages.survey(self._files)
        return {id: self._stamp(id, note.stamp(), dates.get(id)) for id, note in self._files.items()}

    def read(self, id: str) -> Document | None:
        if not ((note := self._files.get(id)) and os.path.lexists(note.path)):
            self._drop(id)
            return None
        self._guesses.pop(id, None)
        document, guess = note.read(self.ages.date)
        self.skipped.pop(note, None)
        if guess:
            self._guesses[id] = guess
        return replace(document, stamp=self._stamp(id, document.stamp, document.modified))

    def _stamp(self, id: str, of_file: str, date: float | None) -> str:
        """A note is read again if what reading it found out has been lost, as by a restart, or has been restored."""
        return of_file and f"{of_file} {date} {id in self._guesses}"

    def report_guesses(self) -> None:
        guessed = [(self._files[id], guess) for id, guess in self._guesses.items()]
        self._health.report_cases(
            "encoding",
            "These notes are not valid UTF-8, so their encoding was guessed, and their text may be garbled",
            {
                f"{printable(note.path)} (line {guess.line}, read as {guess.encoding})": self._projects.groups_of(
                    *note.place
                )
                for note, guess in guessed
            },
            "Mend that line, or save the note as UTF-8; `bridgectl audit` lists them all",
            degrades=False,
        )

    def skip(self, id: str, error: Exception) -> None:
        if not os.path.lexists((note := self._files[id]).path):  # deleted as we looked
            self._drop(id)
            return
        expected = isinstance(error, Unreadable)
        reason = str(error) if expected else f"bridged failed to parse it ({type(error).__name__}); please report this"
        if self.skipped.get(note) != reason:
            self.skipped[note] = reason
            log.warning("skipped", path=printable(note.path), reason=reason, exc_info=not expected)

    def is_unwanted(self, entry: Entry) -> bool:
        return not self.excluded.isdisjoint((entry.path, *map(str, Path(entry.path or "").parents)))

    def hinted(self, notes: Set[NoteFile]) -> list[str] | None:
        """Their ids. None if one of them is no plain file in a known root, so that only a whole pass can place it."""
        if any(os.path.islink(note.path) or os.path.isdir(note.path) or note.root not in self.roots for note in notes):
            return None
        notes = {note for note in notes if os.path.relpath(note.path, note.root.path) not in note.root.left_out}
        self._files.update((note.id, note) for note in notes)
        return [note.id for note in sorted(notes, key=NoteFile.is_large)]

    def ids_before_links(self) -> dict[str, str]:
        """Each note's id, by the one that it had before its project was linked."""
        earlier = defaultdict(list)
        for old, new in self._projects.records.links.items():
            earlier[new].append(old)
        return {
            note.id_under(note.root.name.replace(note.root.project or "", old, 1)): id
            for id, note in self._files.items()
            for old in earlier.get(note.root.project or "", ())
        }

    def possible_roots(self) -> list[Root]:
        return possible_roots(self._agents, self._projects, self._config(), lambda _: None, {})

    def would_read(self, path: Path) -> bool:
        """Whether it is in a folder that notes are or would be read from."""
        folders = {*(root.path for root in self.possible_roots()), *filter(None, self._linked)}
        spellings = {spelling for folder in folders for spelling in (folder, os.path.realpath(folder))}
        return any(map(path.is_relative_to, spellings)) or any(agent.may_keep_notes_at(path) for agent in self._agents)

    # Exclusions

    def is_excluded(self, id: str) -> bool:
        note = self._files.get(id)
        return bool(note and Exclusions(self._globs_for(note.root)).cover(note.path, note.root.path))

    def would_exclude(self, path: str) -> bool:
        """Also for a file that has gone, with or without its folder."""
        if not (self._config().sources.exclude or self.import_exclusions.rules):
            return False
        roots = [root for root in self.roots if Path(path).is_relative_to(root.path)]
        if not roots:
            return Exclusions(self._config().sources.exclude).cover(path, "/")
        return any(Exclusions(self._globs_for(root)).cover(path, root.path) for root in roots)

    def _globs_for(self, root: Root) -> tuple[str, ...]:
        globs = self._config().sources.exclude
        if root.project and (configured := Exclusions(globs)).cover_project(root.project, self._projects):
            self._projects_globs |= configured.used
            return (root.path,)
        return *globs, *self.import_exclusions.globs_for(root)

    def _drop(self, id: str) -> None:
        if note := self._files.pop(id, None):
            self.skipped.pop(note, None)
            self._guesses.pop(id, None)
            self.ages.leave(id)

    def _find(self) -> dict[str, NoteFile]:
        projects, watches, config = self._projects, self._watches, self._config()
        unreadable: dict[str, str] = {}
        projects.common_folders = list(filter(None, (agent.common_folder() for agent in self._agents)))
        claims = [claim for agent in self._agents for claim in agent.claims(watches.expect)]
        for claim in claims:
            projects.adopt(claim)
        possible = possible_roots(self._agents, projects, config, watches.expect, unreadable)
        self.roots = existing_roots(possible, watches.expect)
        projects.look_at_walls(root.project for root in self.roots if root.project)
        exclusions, self._projects_globs = cache(Exclusions), set()
        walk = Walk(
            lambda root: exclusions(self._globs_for(root)),
            {real_path(root.path) for root in self.roots} | {real_path(at) for each in claims for at in each.drafts},
            watches.follow,
            watches.expect,
            unreadable,
            excluded=set(),
            linked=set(),
        )
        found = {note.id: note for root in self.roots for note in walk.notes(root)}
        watches.sweep()
        self.excluded, self._linked = walk.excluded, walk.linked
        used = {glob for root in self.roots for glob in exclusions(self._globs_for(root)).used}
        report_gaps(self._health, projects, config, self.roots, unreadable)
        self.globs.of_notes(self.roots, used | self._projects_globs)
        return found

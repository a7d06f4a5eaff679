"""One moment, with all that deciding on it takes: whose it is, what may be handed over, and what was turned down."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bridged.agents.agent import Agent, Loaded
from bridged.agents.moment import Moment
from bridged.conversations.archive import Archive
from bridged.embedding.arrays import Mask
from bridged.embedding.model import Embedding
from bridged.host.config import RecallSettings
from bridged.index.catalog import Entry, newest_first
from bridged.index.snapshot import Snapshot
from bridged.projects.callers import Caller
from bridged.projects.workplaces import is_within
from bridged.recall.operations import Cause
from bridged.recall.past import LastTurn
from bridged.recall.sessions import Session
from bridged.rules.rule import has_lapsed
from bridged.search.query import Query
from bridged.search.view import View
from bridged.text.quotes import in_quotes


@dataclass(frozen=True)
class Rejection:
    entry: Entry
    cause: Cause
    reason: str
    confidence: float | None = None
    needed: float | None = None


def too_unsure(entry: Entry, confidence: float, needed: float, what: str) -> Rejection:
    sure = f"{confidence:.0%}" if confidence >= 0.01 else "under 1%"
    return Rejection(
        entry, "unsure", f"bridged is {sure} sure of it, and {what} takes {needed:.0%}", confidence, needed
    )


def already_loaded(entry: Entry) -> Rejection:
    return Rejection(entry, "loaded", f"the agent already has this part of {(entry.path or '').rpartition('/')[2]}")


def travels(entry: Entry) -> bool:
    """One repository's rules are not advice for another, and its index is only a list of its files."""
    return entry.type != "feedback" and not entry.is_index


@dataclass(frozen=True)
class Reach:
    """The memories that the caller may be handed. Copies are not folded yet, since only one may have cues."""

    own: Mask
    others: Mask
    muted: Mask
    lapsed: Mask
    loaded: Mask  # an index file that the conversation has all of

    def why_not(self, entry: Entry, *, others_count: bool) -> Iterator[Rejection]:
        how = f"`bridgectl scope {entry.id} all` brings it to every project"
        if self.muted[entry.slot]:
            yield Rejection(entry, "muted", f"it is muted; `bridgectl unmute {entry.id}` undoes that")
        elif entry.state == "archived":
            yield Rejection(entry, "archived", "it is archived")
        elif self.lapsed[entry.slot]:
            yield Rejection(entry, "lapsed", f"{in_quotes(entry.cues.written_in[0])} no longer has its sentence")
        elif self.loaded[entry.slot]:
            yield already_loaded(entry)
        elif not self.own[entry.slot] and not others_count:
            yield Rejection(entry, "elsewhere", f"it is another project's; {how}")
        elif not self.own[entry.slot] and not travels(entry):
            yield Rejection(entry, "elsewhere", f"it is another project's rule or index, which stays there; {how}")


@dataclass
class Occasion:
    moment: Moment
    agent: Agent
    view: View
    archive: Archive
    settings: RecallSettings
    session: Session  # what its conversation has been given so far
    turn: Callable[[], LastTurn]
    ever_told: Container[str] = ()  # in any conversation
    explains: bool = False  # then the memories that fall far short are weighed too, so as to say by how much
    rejections: list[Rejection] = field(default_factory=list)
    asked: list[str] = field(default_factory=list)  # the texts that memories were ranked by
    _queries: dict[str, Query] = field(default_factory=dict)
    _reaches: dict[object, Reach] = field(default_factory=dict)

    @property
    def caller(self) -> Caller:
        return self.view.caller

    @cached_property
    def loaded(self) -> Loaded | None:
        project = None if self.moment.subagent else self.caller.project
        return self.agent.loaded(project, self.moment.launched_in) if project else None

    def query(self, text: str) -> Query:
        """Notes, rules and conversations are all asked with the same words, which the model reads once."""
        if text not in self._queries:
            self._queries[text] = self.view.query(text)
        return self._queries[text]

    def embedding(self, text: str) -> Embedding | None:
        if text in self._queries:
            return self._queries[text].embedding
        return embedder.embed_query(text) if (embedder := self.view.model.embedder) else None

    def reach(self, snapshot: Snapshot, *, but_loaded: bool = False) -> Reach:
        """Finding out what the client has loaded reads its settings, so that is done only where it matters."""
        if (key := (snapshot.moment, but_loaded)) not in self._reaches:
            self._reaches[key] = self._reach(snapshot, self.loaded if but_loaded else None)
        return self._reaches[key]

    def _reach(self, snapshot: Snapshot, index_file: Loaded | None) -> Reach:
        catalog, caller, view = snapshot.catalog, self.caller, self.view
        muted, lapsed, loaded, copies_of_own = np.zeros((4, len(catalog.alive)), bool)
        muted[list(view.mutes())] = True
        allowed = catalog.states.among(["live", "lesson"]) & ~muted
        own = catalog.homes.among([caller.project, None, "", *view.projects.common_folders])
        own |= catalog.mask_of(view.standings.everywhere)
        if folder := self.moment.notes_folder:
            for entry in catalog.entries(allowed & catalog.kinds.among(["note"])):
                is_used = is_within(entry.path or "", folder)
                own[entry.slot] |= is_used
                allowed[entry.slot] = is_used or (entry.home, entry.source) != (caller.project, "claude-code")
        for entry in catalog.entries(own & catalog.is_index):
            if index_file and entry.path == index_file.path:
                loaded[entry.slot] = index_file.head(text := snapshot.text(entry)) >= len(text)
        for entry in catalog.entries(own & catalog.is_cued):
            lapsed[entry.slot] = has_lapsed(entry, caller)
        allowed &= ~(loaded | lapsed)
        copies = snapshot.folds.view(allowed, caller.project)
        copies_of_own[copies.hidden[own[copies.shown]]] = True
        return Reach(allowed & own, allowed & ~own & ~copies_of_own, muted, lapsed, loaded)

    def cued(self, snapshot: Snapshot, within: Reach) -> list[Entry]:
        """The memories in scope that have cues: the project's own first, and then the newest."""
        catalog = snapshot.catalog
        others = catalog.entries(within.others & catalog.is_cued) if self.settings.scope == "all" else []
        own = catalog.entries(within.own & catalog.is_cued)
        return [*sorted(own, key=newest_first), *sorted(filter(travels, others), key=newest_first)]

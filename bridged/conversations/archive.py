"""All that one caller can ask of past conversations. Each way in looks first at whether they may be read."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

import msgspec
import numpy as np

from bridged.agents.known import Agents
from bridged.conversations import matches, turns
from bridged.conversations import operations as ops
from bridged.conversations.consent import HOW_TO_AGREE, HOW_TO_SHARE, IS_OFF, SHARING
from bridged.conversations.matches import is_subagents, pages_in, parent_of
from bridged.conversations.pages import file_id
from bridged.conversations.reader import Conversations
from bridged.conversations.transcripts import UNFINISHED
from bridged.embedding import profile
from bridged.embedding.arrays import Mask
from bridged.host.config import Config
from bridged.index.catalog import Catalog, Entry
from bridged.index.snapshot import Snapshot
from bridged.projects.callers import Caller, Window
from bridged.projects.names import GLOBAL, ProjectNames, absolute, as_notices, is_path, no_such_project
from bridged.search.operations import Hit, Hits, List, Listing, Search, Show
from bridged.search.query import Query, read_query
from bridged.search.scope import Scope, scope_of
from bridged.search.view import View, summary_fields
from bridged.text.prompts import taken_from
from bridged.text.pull_requests import numbers_in
from bridged.wire.errors import BridgedError, NotFound
from bridged.wire.records import Filters

_PATIENCE_SECONDS = 3  # for the latest turns, or for a first reading
_HOOKS_PATIENCE_SECONDS = 0.15
_LONG_READING = 20  # transcripts
_OFFERED = 3
_HOW_TO_SEARCH = "Past conversations have more on this: `--kind conversation` searches only those."
_OWN_PROJECT_ONLY = "Only this project's conversations are searched, unless the user sets recall.scope to all."


def is_asked_for(filters: Filters) -> bool:
    return filters.kind == "conversation" or filters.source == "transcript"


@dataclass(frozen=True)
class Archive:
    _past: Conversations
    _view: View
    _agents: Agents
    _config: Callable[[], Config]

    @property
    def pages(self) -> Window:
        return Window(self._past.collection, self._caller)

    @property
    def _caller(self) -> Caller:
        return self._view.caller

    @property
    def is_open(self) -> bool:
        return not self.refusal and self._past.is_open

    @property
    def is_opening(self) -> bool:
        return not (self.refusal or self._past.is_open)

    @property
    def refusal(self) -> str:
        return {"on": "", "off": IS_OFF, "unasked": HOW_TO_AGREE}[self._past.state]

    def as_heard_by(self, agent: str) -> "Archive":
        """For showing a person, who may read every agent's conversations, what one agent would be told of them."""
        readers = () if self._past.consent.has(SHARING) else self._caller.readers or (agent,)
        return replace(self, _view=self._view.for_caller(replace(self._caller, readers=readers)))

    def search(self, args: Search) -> Hits:
        if refusal := self.refusal:
            return Hits([], args.mode, [f"{refusal}."])
        notices, view = self.read_now(for_agent=args.for_agent), self._view
        if not (embedder := view.model.embedder) and args.mode != "keyword":
            args = msgspec.structs.replace(args, mode="keyword")
            notices.append("The model is not loaded, so this search used keywords alone.")
        notices += self._unembedded(args)
        query = read_query(args.query, embedder, self.pages, args.mode, crowded=view.foreground.is_crowded)
        if not (hits := self._hits(args, query)) and self._is_confined(args.for_agent):
            notices.append(_OWN_PROJECT_ONLY)
        if not hits:
            notices += self._waiting() + as_notices(self.unknown(args.project)) + self.unshared()
        elif args.mode == "hybrid" and hits[0].score < profile.GOOD_HIT:
            notices.append("Even the best of these is a weak match, so it may be about something else.")
        return Hits(hits, args.mode, notices)

    def offered(self, args: Search, query: Query, hits: list[Hit]) -> Hits:
        """Those that answer a plain search well, if no memory does."""
        has_enough = hits and (args.mode != "hybrid" or hits[0].score >= profile.GOOD_HIT)
        has_enough = has_enough and not numbers_in(args.query)  # a note on another pull request scores well too
        if args.kind or args.source or args.namespaces or args.type or args.muted or has_enough or self.refusal:
            return Hits([], args.mode, [])
        found, notices = list[Hit](), list[str]()
        with contextlib.suppress(BridgedError):  # status says what is wrong with them
            notices = [] if hits else self.read_now(for_agent=args.for_agent) + self._unembedded(args)
            if self._past.is_open:
                found = self._hits(msgspec.structs.replace(args, limit=_OFFERED), query)
        found = [hit for hit in found if not hits or hit.score >= profile.GOOD_HIT]
        if found and args.hints and not args.for_agent:
            notices.insert(0, _HOW_TO_SEARCH)
        return Hits(found, args.mode, notices if hits or found else notices + self._waiting())

    def unknown(self, name: str | None) -> str | None:
        """Says so if no project has this name. One behind a wall is answered for like one that does not exist."""
        if not name or name.lower() == GLOBAL:
            return None
        collections = [self._view.index, *([self.pages] if self._past.is_open else [])]
        path = absolute(name, self._caller.cwd) if is_path(name) else ""
        wanted = self._caller.projects.current_name(self._caller.projects.slug_at(path) if path else name)
        if os.path.exists(path) or any(ProjectNames(each).called(wanted) for each in collections):
            return None
        return no_such_project(name)

    def has_form(self, id: str) -> bool:
        return bool(turns.ID.fullmatch(id.strip()))

    def starts_a_session(self, args: Show) -> bool:
        """A memory's name or id may start the same way, so this is asked only when none does."""
        id = args.id.strip()
        if not turns.SESSIONS_START.fullmatch(id) or not self.is_open:
            return False
        scope = self._scope(Filters(for_agent=args.for_agent))
        with self.pages.read() as snapshot:
            pages = snapshot.catalog.entries(pages_in(scope, snapshot.catalog))
        return any(page.session.startswith(id) for page in pages)

    def show(self, args: Show) -> ops.Conversation:
        if refusal := self.refusal:
            raise NotFound(refusal)
        scope = self._scope(Filters(for_agent=args.for_agent))
        with self.pages.read() as snapshot:
            within = pages_in(scope, snapshot.catalog)
            pages, line = turns.named(snapshot, within, args.id.strip())
            parent = parent_of(snapshot.catalog, within, pages[0])
            talk = turns.around(snapshot, self._agents, pages, line, parent, is_brief=args.for_agent)
            return turns.whole(snapshot, within, pages, talk) if args.whole else talk

    def listing(self, args: List) -> Listing:
        if refusal := self.refusal:
            raise BridgedError(refusal)
        self._progress()
        scope = self._scope(args)
        with self.pages.read() as snapshot:
            pages = snapshot.catalog.entries(pages_in(scope, snapshot.catalog))
        if not pages and (unknown := self.unknown(args.project)):
            raise NotFound(unknown)
        pages.sort(key=lambda page: (not is_subagents(page), page.modified))
        latest = sorted({page.session: page for page in pages}.values(), key=lambda page: -page.modified)
        listed = (msgspec.structs.replace(page, id=file_id(page.id)) for page in latest[args.offset :][: args.limit])
        return Listing([ops.Listed(**summary_fields(page), agent=page.agent) for page in listed], len(latest), [])

    def recap(self, args: ops.Recap) -> ops.Recapped:
        if refusal := self.refusal:
            return ops.Recapped([], [f"{refusal}."])
        if not (args.project or self._caller.project):
            raise BridgedError("recap is of one project: run it in that project's folder, or name the project")
        with contextlib.suppress(TimeoutError):
            self._past.catch_up().result(_PATIENCE_SECONDS)
        scope = self._scope(Filters(project=args.project))
        endings = self._endings(scope if args.project else Scope(self._caller, self._caller.project), args.limit)
        notices = [] if endings else as_notices(self.unknown(args.project)) + self.unshared()
        return ops.Recapped(endings, self._progress() + notices)

    def unshared(self) -> list[str]:
        with self._past.collection.read() as snapshot:
            is_any = any(set(snapshot.catalog.agents.counts) - {reader} for reader in self._caller.readers)
        return [f"{HOW_TO_SHARE}."] if is_any else []

    def latest_endings(self, session: str, limit: int, *, is_own_wanted: bool, of: str = "") -> list[ops.Ending]:
        """Only the session's own, if it is wanted and has done any work."""
        if not self.is_open:
            return []
        with contextlib.suppress(TimeoutError, BridgedError), self._view.foreground.aside():
            self._past.catch_up().result(_HOOKS_PATIENCE_SECONDS)
        scope = Scope(self._caller, self._caller.project)
        own = self._endings(scope, 1, only=session) if is_own_wanted else []
        return own or self._endings(scope, limit, but=session, of=of)

    def taken_over(self, prompt: str, session: str) -> list[ops.Ending] | None:
        """The last of the agent whose work a prompt asks to go on with. None if it names no agent."""
        name = taken_from(prompt, {name: agent.title for name, agent in self._agents.items()})
        return self.latest_endings(session, 1, is_own_wanted=False, of=name) if name else None

    def within(self, snapshot: Snapshot, project: str) -> Mask:
        return pages_in(Scope(self._caller, project), snapshot.catalog)

    def own_pages(self, snapshot: Snapshot, project: str) -> list[Entry]:
        """The latest first, and without those of turns that were held in another project."""
        pages = snapshot.catalog.entries(self.within(snapshot, project))
        return sorted(
            (page for page in pages if page.bookmark and not page.bookmark.folder), key=lambda page: -page.modified
        )

    def per_project(self) -> Counter[str]:
        if not self.is_open:
            return Counter()
        with self.pages.read() as snapshot:
            catalog = snapshot.catalog
            slots = pages_in(Scope(self._caller), catalog).nonzero()[0]
            _, firsts = np.unique(catalog.sessions.codes[slots], return_index=True)
            return Counter(filter(None, (catalog.by_slot[slot].project for slot in slots[firsts].tolist())))

    def counts(self) -> ops.ConversationCounts:
        past = self._past
        if (state := past.state) != "on" or not past.is_open:
            return ops.ConversationCounts("reading" if state == "on" else state)
        survey, is_reading = past.survey, past.is_reading
        with past.collection.read() as whole, self.pages.read() as snapshot:
            (embedded, pending), pages = snapshot.progress(), snapshot.catalog.entries(snapshot.catalog.alive)
            places = whole.catalog.places
            nowhere = places.among(at for at in places.counts if self._view.projects.groups_of(*at) == frozenset())
            sessions, unplaced = (
                _sessions_in(snapshot.catalog, snapshot.catalog.alive),
                _sessions_in(whole.catalog, nowhere),
            )
        marks = [page.bookmark for page in pages if page.stamp != UNFINISHED]
        transcripts, unread = len(survey.seen), len(survey.starts) + len(survey.restless)
        if not self._caller.sees_all:  # a transcript that has not been read yet goes by its project
            waiting = [
                each.file.transcript.path for each in survey.starts.copy().values() if self._caller.sees(*each.place)
            ]
            paths = {*waiting, *(page.path for page in pages)}
            transcripts, unread = len(paths), len(waiting) + len(paths & survey.restless)
        return ops.ConversationCounts(
            state="reading" if is_reading else "embedding" if pending else "ready",
            conversations=sessions,
            transcripts=transcripts,
            unread=unread,
            skipped_rows=sum(mark.skipped for mark in marks if mark),
            unplaced=unplaced,
            embedded=embedded,
            pending=pending,
        )

    def _hits(self, args: Search, query: Query) -> list[Hit]:
        collection, scope = self.pages, self._scope(args)
        return [*matches.search(collection, self._view.standings, self._agents, query, scope, args)]

    def _endings(
        self, scope: Scope, limit: int, *, only: str | None = None, but: str = "", of: str = ""
    ) -> list[ops.Ending]:
        with self.pages.read() as snapshot:
            sessions = snapshot.catalog.sessions
            within = pages_in(scope, snapshot.catalog) & (
                ~sessions.among([but]) if only is None else sessions.among([only])
            )
            within &= snapshot.catalog.agents.among([of]) if of else True
            return list(islice(turns.endings(snapshot, self._agents, within), limit))

    def _is_confined(self, for_agent: bool) -> bool:
        return for_agent and self._config().recall.scope != "all"

    def _scope(self, filters: Filters) -> Scope:
        scope = scope_of(filters, ProjectNames(self.pages))
        if not self._is_confined(filters.for_agent):
            return scope
        is_own = (
            self._caller.project
            and scope.project in (None, self._caller.project)
            and scope.root in (None, self._caller.root)
        )
        return (
            replace(scope, project=self._caller.project, root=self._caller.root) if is_own else replace(scope, kind="")
        )

    def _unembedded(self, args: Search) -> list[str]:
        pending = args.mode != "keyword" and self._past.is_open and len(self._past.backlog)
        what = f"{pending:,} passages of conversations are still being embedded"
        return [f"{what}; until then only their keywords find them."] * bool(pending)

    def read_now(self, *, for_agent: bool = False) -> list[str]:
        """Not for the agent, whose own conversation is never quiet, nor behind a long reading. Returns the progress."""
        progress = self._progress()
        if for_agent or not self._past.has_news() or len(self._past.survey.starts) > _LONG_READING:
            return progress
        with contextlib.suppress(TimeoutError, BridgedError), self._view.foreground.aside():
            self._past.catch_up().result(_PATIENCE_SECONDS)
        return self._progress()

    def _waiting(self) -> list[str]:
        is_waiting = self._past.is_open and bool(self._past.survey.restless)
        return ["The latest turns are still to be read, once their conversations have been quiet."] * is_waiting

    def _progress(self) -> list[str]:
        """A daemon that has only just started is given a moment, unless it has much to show already."""
        past = self._past
        if not past.first_pass.is_set() and not (
            past.is_open and len(past.survey.seen) > 2 * len(past.survey.starts) + _LONG_READING
        ):
            with self._view.foreground.aside():
                past.first_pass.wait(_PATIENCE_SECONDS)
        unread = len(past.survey.starts)
        return [f"{unread:,} transcripts are still to be read, the newest first."] * bool(unread)


def _sessions_in(catalog: Catalog, pages: Mask) -> int:
    return len(set(catalog.sessions.codes[pages & (catalog.words > 0)].tolist()))


Archives = Callable[[View], Archive]

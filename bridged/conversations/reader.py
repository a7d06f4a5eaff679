"""The collection of conversations, and the thread that keeps it up with the transcripts.

Writes to transcripts are not watched, since they go on all day. The few files that changed lately, or that a hook has
named, are looked at every few seconds; all are when one comes or goes, and at each scheduled rescan.
"""

import os
import time
from collections.abc import Callable, Set
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import islice

import structlog

from bridged.agents.known import Agents
from bridged.conversations.consent import Consent, State
from bridged.conversations.transcripts import Survey, Transcripts, stamp_of
from bridged.host.background import Reason, Worker, failed
from bridged.host.config import Config
from bridged.host.foreground import Foreground
from bridged.host.health import Health
from bridged.index.collection import Collection
from bridged.index.embedding_queue import Backlog, EmbeddingQueue, Urgency
from bridged.index.reconcile import Reconciler
from bridged.notes.gaps import GlobReport
from bridged.projects.pauses import Pauses
from bridged.projects.registry import Projects
from bridged.secrets.filenames import printable
from bridged.store.sqlite import is_out_of_room

log = structlog.get_logger()

_LOOK_SECONDS = 5
_LATELY_SECONDS = 1800
_MAX_LIVE = 50
SETTLE_SECONDS = 0.3  # a clean-up deletes many files, and one pass should see them all
_RETRY_SECONDS = 30


@dataclass(frozen=True)
class _Parts:
    collection: Collection
    backlog: Backlog
    source: Transcripts
    reconciler: Reconciler


@dataclass(eq=False)
class Conversations:
    _stem: str
    consent: Consent
    _agents: Agents
    _projects: Projects
    _pauses: Pauses
    _queue: EmbeddingQueue
    _foreground: Foreground
    _health: Health
    _globs: GlobReport
    _config: Callable[[], Config]
    _worker: Worker[None]

    def __post_init__(self) -> None:
        self.first_pass = self._worker.first_pass
        self._parts: Future[_Parts] = Future()  # opening a large collection must not hold up the daemon's start
        self._changed = self._worker.changed
        self._is_suspect = self._has_leftovers = False
        self._live: dict[str, float] = {}  # by path, when each was last heard of

    @property
    def state(self) -> State:
        return "on" if any(map(self.reads, self._agents)) else self.consent.state(self._config())

    def reads(self, agent: str) -> bool:
        return self.consent.state(self._config(), agent) == "on"

    def _readable(self) -> Agents:
        return {name: agent for name, agent in self._agents.items() if self.reads(name)}

    @property
    def is_open(self) -> bool:
        return self._parts.done() and not self._parts.exception()

    @property
    def is_reading(self) -> bool:
        return self._worker.is_working or not self.first_pass.is_set()

    @property
    def collection(self) -> Collection:
        return self._parts.result().collection

    @property
    def backlog(self) -> Backlog:
        return self._parts.result().backlog

    @property
    def survey(self) -> Survey:
        return self._parts.result().source.survey

    def has_news(self) -> bool:
        """Whether a transcript may hold turns that are waiting to be read."""
        if not self.is_open:
            return False
        # Busy is asked last, since a pass that begins meanwhile has listed the files before it has read them.
        return self._parts.result().source.has_changed() or bool(self.survey.restless) or self._worker.busy

    def look(self, *, for_damage: bool = False) -> None:
        if for_damage:
            self._is_suspect = True
        self._worker.wake()

    def heard_of(self, path: str) -> None:
        with self._changed:
            if not self._live:
                self._changed.notify_all()
            if len(self._live) < _MAX_LIVE or path in self._live:
                self._live[path] = time.time()

    def catch_up(self) -> Future[None]:
        """Asks for a pass that starts after this call, and that reads files which are not quiet yet too."""
        return self._worker.ask()

    def close(self) -> None:
        if self.is_open:
            self.collection.unverified |= self._has_leftovers  # which has the next start purge it
            self.collection.close()

    def run(self) -> None:
        self._worker.run(
            self._turn,
            poll=lambda: min(max(self._quiet(), 0.2), _LOOK_SECONDS) if self._live else None,
            has_news=self._has_gone_quiet,
            retry=_RETRY_SECONDS,
        )

    def _quiet(self) -> float:
        return self._config().conversations.quiet_seconds

    def _turn(self, reasons: Set[Reason]) -> None:
        try:
            self._pass(is_urgent="asked" in reasons)
            self._health.clear("conversations")
        except Exception as error:
            log.exception("reading conversations failed")
            failure = failed(self._health, "conversations", f"Conversations can't be indexed ({type(error).__name__})")
            if not self._parts.done():
                self._parts.set_exception(failure)
            self._is_suspect |= not is_out_of_room(error)
            raise failure from None

    def _has_gone_quiet(self) -> bool:
        now, survey, quiet = time.time(), self.survey, self._quiet()
        self._live = {path: heard for path, heard in self._live.items() if now - heard < _LATELY_SECONDS}
        for path in self._live if self.state == "on" else ():
            try:
                found = os.stat(path)
            except (OSError, ValueError):
                if path in survey.seen:
                    return True
                continue
            seen = survey.seen.get(path)
            is_news = path in survey.restless or not seen or stamp_of(seen) != stamp_of(found)
            if is_news and not 0 <= now - found.st_mtime < quiet:
                return True
        return False

    def _open(self) -> _Parts:
        if not self.is_open:
            # Scanning is quicker here than a graph, which would read each candidate's many vectors from disk.
            collection = Collection(self._stem, "exact")
            self._is_suspect = self._has_leftovers = collection.unverified
            backlog = self._queue.open(collection, Urgency.AWAITED)
            source = Transcripts(
                self._readable, self._projects, self._pauses, collection, self._config, self._foreground.give_way
            )
            self._parts = Future() if self._parts.done() else self._parts
            self._parts.set_result(_Parts(collection, backlog, source, Reconciler(source, backlog, self._foreground)))
        return self._parts.result()

    def _pass(self, *, is_urgent: bool) -> None:
        parts, config = self._open(), self._config()
        collection, source = parts.collection, parts.source

        def keep_going() -> bool:
            self._foreground.give_way()
            return not self._worker.is_stopping and config is self._config()

        if self.state != "on":
            with collection.read() as snapshot:
                has_any = len(snapshot.catalog) > 0
            if has_any or self._has_leftovers:
                collection.erase()
            source.survey, self._has_leftovers = Survey(), False
            return self._report(source.survey)
        if self._is_suspect:
            self._is_suspect = False
            collection.verify(lambda: not self._worker.is_stopping)
        source.quiet_seconds = 0 if is_urgent else config.conversations.quiet_seconds
        try:
            with parts.backlog.held():
                parts.backlog.resume()
                is_complete = parts.reconciler.run(keep_going=keep_going).complete
        finally:
            self._has_leftovers |= source.survey.has_dropped
        if not (is_complete or self._worker.is_stopping):
            return self._pass(is_urgent=is_urgent)
        if self._has_leftovers:
            collection.drop_unused_texts(time.time(), 0)
            collection.purge()
            self._has_leftovers = not collection.checkpoint()
        lately = ((path, found.st_mtime) for path, found in islice(source.survey.seen.items(), _MAX_LIVE))
        with self._changed:
            heard = {
                path: at for path, at in self._live.items() if path in source.survey.seen or not os.path.exists(path)
            }
            self._live = {
                path: min(at, time.time()) for path, at in lately if time.time() - at < _LATELY_SECONDS
            } | heard
        return self._report(source.survey)

    def _report(self, survey: Survey) -> None:
        self._globs.of_conversations(survey.globs_used)
        groups_of = self._projects.groups_of
        with self.collection.read() as snapshot:
            barren = {
                entry.shown_path or "": groups_of(*entry.place)
                for entry in snapshot.catalog.entries(snapshot.catalog.alive & (snapshot.catalog.words == 0))
                if (mark := entry.bookmark) and mark.skipped and not mark.messages
            }
        self._health.report_cases(
            "transcript format",
            "These transcripts yield nothing: their format is not one that this bridged knows",
            barren,
            "If the client is newer than bridged, upgrade bridged",
            degrades=False,
        )
        self._health.report_cases(
            "transcripts",
            "These transcripts can't be read",
            {f"{printable(path)} ({why})": groups_of(home) for path, (home, why) in survey.unreadable.items()},
            "Mend their permissions, or leave them out under [sources] in config.toml",
            degrades=False,
        )

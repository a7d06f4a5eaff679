"""This machine's link to a brain: connecting, the thread that syncs, and questions that must be answered in time."""

import contextlib
import os
import socket
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from bridged.brain import account
from bridged.brain.follower import Copies, Follower, forgotten
from bridged.brain.local import LocalDb
from bridged.brain.masked_copy import masked
from bridged.brain.policy import Choice, Descendants, Sharing, choose, read_shares
from bridged.brain.publisher import Machine, Publisher
from bridged.brain.records import Shelf
from bridged.embedding.loader import ModelLoader
from bridged.feedback.standings import Standings
from bridged.feedback.succession import Succession
from bridged.host.background import Reason, Worker
from bridged.host.config import Config
from bridged.host.foreground import Foreground
from bridged.host.health import Health
from bridged.host.paths import Paths
from bridged.index.catalog import Entry
from bridged.index.collection import Collection
from bridged.index.embedding_queue import Backlog
from bridged.index.reconcile import Reconciler
from bridged.memories.table import Memories
from bridged.notes.hints import Hints
from bridged.notes.notes import Notes
from bridged.projects.registry import Projects
from bridged.store.memory_db import MemoryDb
from bridged.wire.errors import BridgedError

if TYPE_CHECKING:
    from bridged.brain.server import Server

T = TypeVar("T")

_LOOK_SECONDS = 1  # between looks at whether the index has changed
_FIRST_RETRY_SECONDS = 2
_MAX_IDLE_CONNECTIONS = 2


@dataclass(frozen=True)
class Parts:
    """What the brain needs of the daemon."""

    paths: Paths
    memory: MemoryDb
    backlog: Backlog
    foreground: Foreground
    projects: Projects
    notes: Notes
    standings: Standings
    succession: Succession
    hints: Hints
    model: ModelLoader
    health: Health
    config: Callable[[], Config]
    keep_going: Callable[[], bool]
    spawn: Callable[[str, Callable[[], None]], None]

    @property
    def index(self) -> Collection:
        return self.backlog.collection


@dataclass(frozen=True)
class Connected:
    """What exists only while connected."""

    settings: dict[str, str]
    secret: str
    local: LocalDb
    publisher: Publisher
    follower: Follower


class Brain:
    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.last_sync: float | None = None
        self.error: str | None = None
        self.shelves: list[Shelf] = []  # as of the last sync
        self.descendants = Descendants(parts.index, parts.standings)
        self._copies = Copies()
        self._reconciler = Reconciler(self._copies, parts.backlog, parts.foreground)
        self._indexed: object = None
        self._session: Connected | None = None
        self._opening = threading.Lock()
        self._syncing = threading.RLock()
        self._worker = Worker[None](0)
        self._started = self._interrupted = self._is_asked = False
        self._seen: object = None  # what the last sync was of
        self._tried, self._retry = -float("inf"), 0.0
        self._idle: list[Server] = []
        self._busy: set[Server] = set()

    @property
    def connected(self) -> bool:
        return os.path.exists(self.parts.paths.brain_credentials)

    def start(self) -> None:
        if not self.connected:
            self._index_copies(None)  # in case we were killed while disconnecting
        elif not self._started:
            self._started = True
            self.parts.spawn("brain", lambda: self._worker.run(self._turn, poll=lambda: _LOOK_SECONDS))

    def stop(self) -> None:
        self._worker.stop()
        self._hang_up()

    def policy(self) -> Sharing:
        return Sharing(read_shares(self.parts.memory), self.parts.projects, self.parts.config().brain.groups)

    def withhold_descendants(self, entries: list[Entry], policy: Sharing) -> Sharing:
        self.parts.succession.settle()
        if ids := self.descendants.among(entries, policy):
            choose(self.parts.memory, [("withheld", id, "") for id in ids], ())
        return policy.withholding(ids)

    def machine(self) -> Machine:
        name = self.parts.config().brain.machine or socket.gethostname()
        return Machine(self.session().secret, masked(name)[:100])

    def session(self) -> Connected:
        with self._opening:
            if not self._session:
                account.require_extra()
                if not self.connected:
                    raise BridgedError("no brain is connected; run `bridgectl brain connect URL`", "not_connected")
                parts = self.parts
                settings, local = account.read_settings(parts.paths), LocalDb(parts.paths.brain_db)
                publisher = Publisher(
                    local, parts.index, Memories(parts.memory), parts.notes, self.withhold_descendants
                )
                follower = Follower(local)
                self._session = Connected(settings, account.machine_secret(parts.paths), local, publisher, follower)
            return self._session

    # Connecting

    def connect(self, url: str, cwd: str | None) -> None:
        account.require_extra()
        from bridged.brain.server import Server, parse_url

        settings = parse_url(url, cwd)
        try:
            old = account.read_settings(self.parts.paths)
        except BridgedError:  # none yet, or a damaged file, which connecting again mends
            old = settings
        if _identity(old) != _identity(settings):
            raise BridgedError(f"{account.address(old)} is connected; run `bridgectl brain disconnect` first")
        with contextlib.closing(Server(settings)) as server:
            server.prepare()
        with self._alone():
            account.save_settings(self.parts.paths, settings)
        self.start()
        self._worker.wake("asked")

    def disconnect(self, *, withdraw: bool) -> None:
        paths = self.parts.paths
        with self._alone(withdraw=withdraw):
            for path in (paths.brain_db, f"{paths.brain_db}-journal", paths.brain_credentials):
                Path(path).unlink(missing_ok=True)
            self._index_copies(None)
            self.last_sync, self.error, self.shelves = None, None, []
            self.parts.health.clear("brain")

    @contextlib.contextmanager
    def _alone(self, *, withdraw: bool = False) -> Iterator[None]:
        """Ends the sync under way, and the session."""
        self._interrupted = True
        self._hang_up()
        with self._syncing:
            self._interrupted = False
            if withdraw:
                with self._server() as server:
                    server.withdraw(self.machine().id)
            with self._opening:
                self._hang_up()
                if self._session:
                    self._session.local.close()
                self._session = None
                yield

    def _hang_up(self) -> None:
        for server in self._busy.copy():
            server.abort()
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()

    @contextlib.contextmanager
    def _server(self) -> Iterator["Server"]:
        session = self.session()
        from bridged.brain.server import Server

        server = self._still_open() or Server(session.settings)
        self._busy.add(server)
        keep = False
        try:
            yield server
            keep = self._session is session and len(self._idle) < _MAX_IDLE_CONNECTIONS
        finally:
            self._busy.discard(server)
            self._idle.append(server) if keep else server.close()

    def _still_open(self) -> "Server | None":
        """An idle connection does not survive the server's restart, or a change of network."""
        while True:
            try:
                server = self._idle.pop()
            except IndexError:
                return None
            try:
                with server.within(self.parts.config().brain.search_seconds):
                    server.run("SELECT")
                return server
            except BridgedError:
                server.close()

    def ask(self, question: "Callable[[Server], T]") -> Callable[[], T]:
        """Starts on the question. The function that this returns waits for the answer, until the time is up."""
        seconds = self.parts.config().brain.search_seconds
        deadline = time.monotonic() + seconds
        answer: Future[T] = Future()

        def work() -> None:
            try:
                with self._server() as server, server.within(2 * seconds):
                    result = question(server)
                answer.set_result(result)
            except Exception as error:  # raised again in the request
                answer.set_exception(error)

        def wait() -> T:
            try:
                return answer.result(max(deadline - time.monotonic(), 0))
            except TimeoutError:
                fix = "check the server, or raise search_seconds under [brain]"
                raise BridgedError(f"the brain did not answer in {seconds:g} s; {fix}", "brain_unreachable") from None

        threading.Thread(target=work, name="brain-question", daemon=True).start()
        return wait

    # Syncing

    def choose(self, put: Sequence[tuple[Choice, str, str]] = (), drop: Sequence[tuple[Choice, str]] = ()) -> None:
        """Changes what is shared or followed. The copies follow at once, and the server soon."""
        choose(self.parts.memory, put, drop)
        if self.connected:
            with contextlib.suppress(BridgedError, sqlite3.Error):  # the sync meets the same error, and reports it
                self._index_copies(self.session())
            self._worker.wake("asked")

    def forget(self, ids: list[str]) -> None:
        """The same words, remembered again, get the same id and must not find themselves shared."""
        self.choose(drop=[("memory", id) for id in ids])

    def sync(self, *, online: bool = True) -> tuple[int, int, int]:
        """How many memories were sent, removed and received. Offline, changes only join the outbox."""
        with self._syncing:
            try:
                counts = self._sync(self.session(), online)
            except (BridgedError, sqlite3.Error, OSError) as cause:
                fault = f"brain.db or the index can't be used ({cause}); make room, then run `bridgectl restart`"
                error = cause if isinstance(cause, BridgedError) else BridgedError(fault, "storage")
                if self.connected and self._keep_going():
                    self.error = error.message
                    fix = "Changes wait in the outbox, and bridged keeps trying; `bridgectl brain sync` tries now"
                    self.parts.health.report("brain", f"Not syncing: {error.message}", fix)
                raise error from None
            if online:
                self.last_sync, self.error = time.time(), None
                self.parts.health.clear("brain")
            return counts

    def _sync(self, session: Connected, online: bool) -> tuple[int, int, int]:
        parts, publisher, machine = self.parts, session.publisher, self.machine()
        self._index_copies(session)
        if not parts.hints.first_pass.is_set() or parts.health.has("indexing"):
            raise BridgedError("the index is not up to date; `bridgectl status` says why")
        policy, exclude = self.policy(), parts.config().sources.exclude
        publisher.survey(policy, machine, exclude)
        if not online:
            return 0, 0, 0
        with self._server() as server:
            shelves = server.shelves()
            if not publisher.check(server, shelves, policy, machine):
                publisher.survey(policy, machine, exclude)
            sent, removed = publisher.push(server, machine, parts.model.embedder, self._may_send, self._keep_going)
            self.shelves = shelves = server.shelves() if sent or removed else shelves
            followed = [
                each for each in shelves if each.project in policy.shares.followed and each.machine != machine.id
            ]
            received = session.follower.pull(server, followed, self._keep_going)
        self._index_copies(session)
        return sent, removed, received

    def _may_send(self, entry: Entry) -> bool:
        """Asked at the last moment, since a long push can outlast an `unshare`. A broken config may hide a wall."""
        excluded = self.parts.notes.is_excluded(entry.id)
        return not (excluded or self.parts.health.has("config") or self.policy().why_not(entry))

    def _keep_going(self) -> bool:
        return self.parts.keep_going() and not self._interrupted

    def _index_copies(self, session: Connected | None) -> None:
        """Brings the index up to brain.db. It needs no server, and any thread may call it."""
        parts = self.parts
        followed, dead = read_shares(parts.memory).followed, forgotten(parts.memory)
        homes = {name: parts.projects.current_name(slug) for name, slug in followed.items()}
        with parts.index.read() as snapshot:
            state = (snapshot.catalog, session, session and session.follower.changes, homes, dead)
        if state != self._indexed:
            self._copies.local, self._copies.homes = session.local if session else None, homes
            if session:
                session.follower.keep_only(homes, dead)
            changes = self._reconciler.run(keep_going=self._keep_going)
            if changes.removed:
                parts.index.purge()  # its author may have forgotten it
            self._indexed = state if changes.complete else None
            parts.succession.settle()

    def _turn(self, reasons: Set[Reason]) -> None:
        parts = self.parts
        self._is_asked |= "asked" in reasons
        # Half-way through a pass, an index file may be indexed before the notes whose lines it must leave out.
        settled = not parts.hints.busy or parts.health.has("indexing")
        if not (parts.hints.first_pass.is_set() and settled and parts.model.state != "loading" and self.connected):
            return
        config = parts.config()
        seconds = config.brain.sync_seconds
        with parts.index.read() as snapshot:
            state = (snapshot.moment, parts.projects.generation, parts.model.embedder, config)
        due = self._is_asked or time.monotonic() - self._tried >= min(self._retry or seconds, seconds)
        if not (due or state != self._seen):
            return
        self._seen, online, self._is_asked = state, due or not self._retry, False
        try:
            self.sync(online=online)
            self._retry = 0 if online else self._retry
        except BridgedError:
            self._retry = min(2 * self._retry or _FIRST_RETRY_SECONDS, seconds)
        self._tried = time.monotonic() if online else self._tried


def _identity(settings: dict[str, str]) -> tuple[str, str | None]:
    return account.address(settings), settings.get("user")

"""The daemon's parts, wired together, and the threads that run them."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec
import structlog

from bridged.brain.link import Brain, Parts
from bridged.config import Config
from bridged.daemon import allocator
from bridged.daemon.jobs import scheduled_jobs
from bridged.daemon.schedule import Schedule
from bridged.daemon.settings import Settings
from bridged.daemon.successor import RESTART, Successor
from bridged.daemon.watch_backends import native_backend
from bridged.daemon.watcher import Watcher
from bridged.health import Health
from bridged.indexing.conflicts import compare_new
from bridged.indexing.embedding import EmbeddingQueue, cores
from bridged.indexing.folds import Folds
from bridged.indexing.foreground import Foreground
from bridged.indexing.hints import Hints
from bridged.indexing.indexer import Indexer
from bridged.indexing.model_loader import ModelLoader
from bridged.indexing.reconcile import Reconciler
from bridged.indexing.stored import StoredReconciler
from bridged.indexing.succession import Succession
from bridged.paths import Paths
from bridged.recall.conversations import Conversations
from bridged.recall.library import Library
from bridged.recall.scope import Caller
from bridged.sources.projects import Projects
from bridged.store import damage
from bridged.store.index import Index
from bridged.store.memories import Memories
from bridged.store.standings import Standings
from bridged.upkeep.jobs import Upkeep

log = structlog.get_logger()

_MAX_WORKERS = 8  # beyond this the one writer is the limit
_RESTART_SECONDS = 1
_JOIN_SECONDS = 5
_COMPARED_IN_A_REQUEST = 4
_CATCH_UP_SECONDS = 3


class Core:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.started, self.started_monotonic = time.time(), time.monotonic()
        self.stopping = threading.Event()
        self.health = Health()
        self.settings = Settings(paths, self.health)
        settings = self.settings.current
        self.foreground = Foreground()
        self.successor = Successor(self.health)
        self.index = Index(paths, settings.index.vectors)
        self.memory = damage.open_memory(paths, self.index)
        self.projects = Projects(paths.claude, self.memory)
        self.memories = Memories(self.memory)
        self.standings = Standings(self.memory)
        self.conversations = Conversations(paths.recalls)
        self.launch_folders: set[str] = set()  # those whose memory folders have been registered in this run
        self.hints = Hints()
        self.hints.damage = self.index.unverified
        self.queue = EmbeddingQueue(self.index, self.health, self.foreground, allocator.trim, self.hints.suspect_damage)
        self.model = ModelLoader(settings.model, Path(paths.state), self.health, self.queue.use)
        self.watcher = Watcher(native_backend(), self.hints, self.health, paths.config)
        self.projects.on_stray = self.hints.anything
        self.succession = Succession(self.index, self.standings, self.projects)
        self.reconciler = Reconciler(
            self.projects,
            self.index,
            self.standings,
            self.succession,
            self.settings.refresh,
            self.health,
            self.foreground,
            self.queue.add_indexed,
        )
        self.stored = StoredReconciler(
            self.memory, self.index, self.projects, paths.backups, self.health, self.foreground, self.queue.add_indexed
        )
        self.indexer = Indexer(
            self.reconciler,
            self.stored,
            self.hints,
            self.watcher,
            self.health,
            self._check_stores,
            self.queue.while_sources_change,
        )
        self.folds = Folds(self.index, self.projects, self.standings)
        self.library = Library(self.index, self.standings, self.folds)
        self.upkeep = Upkeep(paths, self.memory, self.index, self.standings, self.folds, self.stored, self._keep_going)
        self.brain = Brain(
            Parts(
                paths=paths,
                memory=self.memory,
                index=self.index,
                projects=self.projects,
                reconciler=self.reconciler,
                standings=self.standings,
                succession=self.succession,
                indexer=self.indexer,
                model=self.model,
                health=self.health,
                config=self.settings.refresh,
                on_indexed=self.queue.add_indexed,
                keep_going=self._keep_going,
                spawn=self.spawn,
            )
        )
        self.schedule = Schedule(
            scheduled_jobs(self.hints, self.indexer, self.upkeep, Caller(self.projects, all_groups=True)),
            self.memory,
            self.health,
        )
        self._users_waiting = self._served_at_last_look = self._served_at_last_trim = 0
        self._pace = threading.Lock()
        self._threads: list[threading.Thread] = []
        self.settings.on_change = self._apply_config
        self._apply_config()

    @property
    def config(self) -> Config:
        return self.settings.current

    def start(self) -> None:
        self.spawn("model", self.model.run)
        self.spawn("clock", lambda: self.schedule.follow_clock(self.stopping))
        self.spawn("indexer", self.indexer.run)
        for number in range(min(cores(), _MAX_WORKERS)):
            self.spawn(f"embedder-{number}", partial(self.queue.work, number))
        self.brain.start()

    def spawn(self, name: str, work: Callable[[], None]) -> None:
        """A thread that is started again if it dies."""

        def supervised() -> None:
            while not self.stopping.is_set():
                try:
                    return work()
                except Exception:
                    log.exception("restarting a thread", thread=name)
                    self.stopping.wait(_RESTART_SECONDS)
            return None

        self._threads.append(threading.Thread(target=supervised, name=name, daemon=True))
        self._threads[-1].start()

    def stop(self) -> None:
        self.stopping.set()
        for part in (self.schedule, self.brain, self.indexer, self.queue, self.model):
            part.stop()
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in self._threads:
            if thread.name != "server":
                thread.join(max(deadline - time.monotonic(), 0))
        self.watcher.close()
        self.conversations.save()
        self.index.close()
        self.memory.close()

    @contextlib.contextmanager
    def at_full_speed(self) -> Iterator[None]:
        """Background work takes half the cores at most, and all of them only while a user waits."""
        self._set_pace(+1)
        try:
            yield
        finally:
            self._set_pace(-1)

    def catch_up(self) -> None:
        """After many memories have changed: returns once keywords find them all, and meaning does if that is quick."""
        self.hints.rescan().result()
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        while self.queue.busy and time.monotonic() < deadline and not self.stopping.wait(0.02):
            pass

    def finish_comparing(self) -> None:
        """A memory that arrived a moment ago is checked for conflicts before a search can show it."""
        if 0 < len(self.index.look_alikes.uncompared) <= _COMPARED_IN_A_REQUEST and self.index.writing.acquire(
            timeout=0.02
        ):
            with contextlib.suppress(sqlite3.Error), contextlib.ExitStack() as held:
                held.callback(self.index.writing.release)
                compare_new(self.index, lambda: True)

    def tidy_up_if_idle(self) -> None:
        """Gives back the memory that the last requests needed."""
        if self.foreground.served == self._served_at_last_look != self._served_at_last_trim:
            self._served_at_last_trim = self.foreground.served
            allocator.trim()
        self._served_at_last_look = self.foreground.served

    def _set_pace(self, more_waiting: int = 0) -> None:
        with self._pace:
            self._users_waiting += more_waiting
            usual = cores() if self._users_waiting else max(1, min(cores() // 2, 2))
            self.queue.set_threads(self.config.index.threads or usual)

    def _apply_config(self) -> None:
        self.projects.set_groups(self.config.groups)
        self.hints.anything()
        self.model.use(self.config.model)
        self.index.preference = self.config.index.vectors
        self.queue.add(())  # which has it look at the vector index again
        self.folds.min_cosine = self.config.dedupe.threshold
        intervals = msgspec.structs.asdict(self.config.schedule)
        self.schedule.set_intervals({name.removesuffix("_seconds"): seconds for name, seconds in intervals.items()})
        self._set_pace()

    def _keep_going(self) -> bool:
        self.foreground.give_way()
        return not self.stopping.is_set()

    def _check_stores(self) -> None:
        self.index.verify(self._keep_going)
        self.queue.resume()
        if not self.memory.is_sound():  # starting again sets it aside
            log.error("memory.db is damaged")
            os.kill(os.getpid(), RESTART)
            self.stopping.wait()

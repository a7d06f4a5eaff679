"""The daemon's parts, wired together, and the threads that run them."""

import os
import threading
import time
from collections.abc import Callable, Set
from functools import partial
from pathlib import Path

import msgspec
import structlog

from bridged.agents.known import known_agents
from bridged.brain.handlers import BrainHandlers
from bridged.brain.link import Brain, Parts
from bridged.conversations.archive import Archive
from bridged.conversations.consent import Consent
from bridged.conversations.handlers import ConversationHandlers
from bridged.conversations.reader import Conversations
from bridged.daemon import allocator
from bridged.daemon.handlers import DaemonHandlers
from bridged.daemon.jobs import scheduled_jobs
from bridged.daemon.schedule import Schedule
from bridged.daemon.settings import Settings
from bridged.daemon.successor import RESTART, Successor
from bridged.embedding.loader import ModelLoader
from bridged.feedback.handlers import FeedbackHandlers
from bridged.feedback.mutes import Mutes
from bridged.feedback.standings import Standings
from bridged.feedback.succession import Succession
from bridged.feedback.usage import Usage
from bridged.host.config import Config
from bridged.host.foreground import Foreground
from bridged.host.health import Health
from bridged.host.paths import Paths
from bridged.index.collection import Collection
from bridged.index.embedding_queue import EmbeddingQueue, cores
from bridged.index.folds import FoldRules
from bridged.index.reconcile import Reconciler
from bridged.memories.erasure import Erasure
from bridged.memories.handlers import MemoryHandlers
from bridged.memories.source import StoredMemories
from bridged.memories.table import Memories
from bridged.notes.hints import Hints
from bridged.notes.indexer import Indexer
from bridged.notes.notes import Notes
from bridged.notes.readiness import Readiness
from bridged.notes.stale.staleness import Staleness
from bridged.notes.watching.backends import native_backend
from bridged.notes.watching.watcher import Watcher
from bridged.projects.callers import Caller, Window
from bridged.projects.handlers import ProjectHandlers
from bridged.projects.pauses import Pauses
from bridged.projects.registry import Projects
from bridged.recall.handlers import RecallHandlers
from bridged.recall.handover import Handover
from bridged.recall.sessions import Sessions
from bridged.rules.handlers import RuleHandlers
from bridged.search.handlers import SearchHandlers
from bridged.search.view import View
from bridged.transfer.handlers import TransferHandlers
from bridged.upkeep import damage
from bridged.upkeep.auditor import Auditor
from bridged.upkeep.handlers import UpkeepHandlers
from bridged.upkeep.jobs import Upkeep
from bridged.wire.operation import handled_by

log = structlog.get_logger()

_MAX_WORKERS = 8  # beyond this the one writer is the limit
_RESTART_SECONDS = 1
_JOIN_SECONDS = 5
_NOTES_FIRST_SECONDS = 2


class Core:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        consent = Consent(paths)
        self.stopping = threading.Event()
        self.health = health = Health()
        self.settings = Settings(paths, health)
        self.foreground = foreground = Foreground()
        self.successor = Successor(health)
        self.agents = known_agents(paths)
        self.hints = hints = Hints()
        config = self.settings.refresh

        self.index = index = Collection(paths.index, config().index.vectors, self._fold_rules)
        hints.damage = index.unverified
        self.memory = memory = damage.open_memory(paths, index)
        self.memories = Memories(memory)
        self.usage = usage = Usage(paths.usage_db, health)
        self.standings = standings = Standings(memory, usage)
        self.projects = projects = Projects(paths.claude, memory)
        projects.on_stray = hints.anything
        self.pauses = Pauses(memory, projects, paths, self.agents)

        self.queue = EmbeddingQueue(health, foreground, allocator.trim, hints.suspect_damage)
        self.backlog = backlog = self.queue.open(index)
        self.model = ModelLoader(config().model, Path(paths.state), health, self.queue.use)

        self.watcher = Watcher(native_backend(), hints, health, paths.config)
        self.notes = Notes(self.agents, projects, memory, self.watcher, health, config)
        self.stored = Reconciler(StoredMemories(self.memories, projects), backlog, foreground)
        self.succession = Succession(index, standings, projects)
        self.indexer = Indexer(
            self.notes,
            Reconciler(self.notes, backlog, foreground, standings.follow_renames),
            self.succession,
            hints,
            self.watcher,
            health,
            config,
            self._before_whole_pass,
            backlog.held,
        )
        self.conversations = conversations = Conversations(
            paths.conversations,
            consent,
            self.agents,
            projects,
            self.pauses,
            self.queue,
            foreground,
            health,
            self.notes.globs,
            config,
        )
        hints.on_transcript = conversations.look
        self.readiness = Readiness(hints, self.indexer, self.model, backlog, self.stopping)

        self.staleness = Staleness(index, projects, self._keep_going)
        self.auditor = Auditor(
            self.agents,
            projects,
            self.notes,
            memory,
            self.memories,
            standings,
            self.readiness,
            foreground,
            self.staleness,
        )
        self.staleness.is_dismissed = self.auditor.is_dismissed
        self.indexer.after_pass = projects.on_learned = self.staleness.look
        self._mutes = Mutes(index, standings, projects)
        self.sessions = Sessions(paths.recalls)
        self.handover = Handover(self.sessions, self.archive, self.pauses, lambda: self.config)
        self.erasure = Erasure(memory, index, self.stored, paths.backups, health, self._forget_use)
        self.upkeep = Upkeep(paths, memory, index, standings, self.stored, self._keep_going)
        self.brain = Brain(
            Parts(
                paths=paths,
                memory=memory,
                backlog=backlog,
                foreground=foreground,
                projects=projects,
                notes=self.notes,
                standings=standings,
                succession=self.succession,
                indexer=self.indexer,
                model=self.model,
                health=health,
                config=config,
                keep_going=self._keep_going,
                spawn=self.spawn,
            )
        )
        everyone = Caller(projects, all_groups=True)
        self.schedule = Schedule(scheduled_jobs(hints, self.indexer, self.upkeep, everyone), memory, health)
        subjects = (
            DaemonHandlers(
                self.backlog,
                lambda: index.rebuilt,
                self.readiness,
                self.health,
                self.schedule,
                self.paths,
                self.archive,
                self.pauses,
                lambda: self.config,
                self.memory,
                self.notes,
                self.conversations,
                self.sessions,
                self.hints,
                self.queue,
                self.upkeep,
            ),
            SearchHandlers(self.readiness, self.brain, self.archive, self.memories),
            RuleHandlers(self.archive, self.conversations, self.memory),
            RecallHandlers(
                self.agents,
                self.handover,
                self.sessions,
                self.hints,
                self.conversations,
                self.pauses,
                lambda: self.config,
                self.notes,
                self.archive,
            ),
            FeedbackHandlers(self.succession),
            ProjectHandlers(self.hints, self.pauses, self.archive, self.conversations),
            MemoryHandlers(
                self.memories,
                self.stored,
                self.backlog,
                self.hints,
                lambda: self.config,
                self.erasure,
                self.brain,
                self.archive,
                self.sessions,
            ),
            TransferHandlers(
                self.memory,
                self.notes,
                self.hints,
                self.readiness,
                self.brain,
                lambda: self.config,
                self.pauses,
                self.conversations,
                self.paths,
            ),
            UpkeepHandlers(self.upkeep, self.memories, self.readiness, self.agents, self.memory, self.auditor),
            BrainHandlers(self.brain, self.hints),
            ConversationHandlers(self.archive),
        )
        self.handlers = {operation.name: run for each in subjects for operation, run in handled_by(each)}
        self._served_at_last_look = self._served_at_last_trim = 0
        self._threads: list[threading.Thread] = []
        self.settings.on_change = self._apply_config
        self._apply_config()

    @property
    def config(self) -> Config:
        return self.settings.current

    def archive(self, view: View) -> Archive:
        return Archive(self.conversations, view, self.agents, lambda: self.config)

    def view_for(self, caller: Caller) -> View:
        index = Window(self.index, caller)
        return View(index, self.standings, self._mutes, self.model, self.foreground, self.staleness)

    def start(self) -> None:
        self.spawn("model", self.model.run)
        self.spawn("indexer", self.indexer.run)
        self.spawn("conversations", self._follow_conversations)
        self.spawn("usage", self.usage.run)
        self.spawn("staleness", self.staleness.run)
        self.spawn("clock", lambda: self.schedule.follow_clock(self.stopping))
        for number in range(min(cores(), _MAX_WORKERS)):
            self.spawn(f"embedder-{number}", partial(self.queue.work, number))
        self.brain.start()

    def _follow_conversations(self) -> None:
        self.indexer.first_pass.wait(_NOTES_FIRST_SECONDS)
        self.conversations.run()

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
        self.staleness.stop()
        for part in (self.schedule, self.brain, self.indexer, self.conversations, self.queue, self.model, self.usage):
            part.stop()
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in self._threads:
            if thread.name != "server":
                thread.join(max(deadline - time.monotonic(), 0))
        self.watcher.close()
        self.sessions.save()
        self.usage.close()
        self.index.close()
        self.conversations.close()
        self.memory.close()

    def tidy_up_if_idle(self) -> None:
        """Gives back the memory that the last requests needed."""
        if self.foreground.served == self._served_at_last_look != self._served_at_last_trim:
            self._served_at_last_trim = self.foreground.served
            allocator.trim()
        self._served_at_last_look = self.foreground.served

    def _fold_rules(self) -> FoldRules:
        projects = self.projects
        return FoldRules(self.config.dedupe.threshold, self.standings.apart, projects.groups_of, projects.generation)

    def _apply_config(self) -> None:
        self.projects.set_groups(self.config.groups, has_exclusions=bool(self.config.sources.exclude))
        self.hints.anything()
        self.model.use(self.config.model)
        self.index.preference = self.config.index.vectors
        self.backlog.add(())  # which has it look at the vector index again
        intervals = msgspec.structs.asdict(self.config.schedule)
        self.schedule.set_intervals({name.removesuffix("_seconds"): seconds for name, seconds in intervals.items()})
        self.queue.set_threads(self.config.index.threads)

    def _keep_going(self) -> bool:
        self.foreground.give_way()
        return not self.stopping.is_set()

    def _forget_use(self, ids: Set[str]) -> None:
        self.sessions.withdraw(lambda given: given.id in ids)
        self.usage.forget(ids)

    def _before_whole_pass(self) -> bool:
        excluded = set(filter(self.notes.would_exclude, self.sessions.paths()))  # not under the lock that hooks need
        self.sessions.withdraw(lambda given: bool(given.then and given.then.path in excluded))
        self.conversations.look(for_damage=self.hints.damage)
        if self.hints.damage:
            self.index.verify(self._keep_going)
            self.backlog.resume()
            if not self.memory.is_sound():  # starting again sets it aside
                log.error("memory.db is damaged")
                os.kill(os.getpid(), RESTART)
                self.stopping.wait()
            self.hints.damage = False
        self.stored.run(keep_going=self._keep_going)
        return self.erasure.scrub()

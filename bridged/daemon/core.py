"""The daemon's parts, wired together, and the threads that run them."""

import os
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
from bridged.conversations.reader import SETTLE_SECONDS, Conversations
from bridged.daemon.handlers import DaemonHandlers
from bridged.daemon.schedule import Schedule, scheduled_jobs
from bridged.daemon.settings import Settings
from bridged.daemon.successor import RESTART, Successor
from bridged.embedding.loader import ModelLoader
from bridged.feedback.handlers import FeedbackHandlers
from bridged.feedback.mutes import Mutes
from bridged.feedback.standings import Standings
from bridged.feedback.succession import Succession
from bridged.feedback.usage import Usage
from bridged.host.background import Background, Worker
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
from bridged.notes.stale.staleness import QUIET_SECONDS, Staleness
from bridged.notes.watching.backends import native_backend
from bridged.notes.watching.contract import Backend
from bridged.notes.watching.watcher import Watcher
from bridged.projects.callers import Caller, Window
from bridged.projects.handlers import ProjectHandlers
from bridged.projects.pauses import Pauses
from bridged.projects.registry import Projects
from bridged.recall.handlers import RecallHandlers
from bridged.recall.handover import Handover
from bridged.recall.reply_ends import ReplyEnds
from bridged.recall.sessions import Sessions
from bridged.rules.handlers import RuleHandlers
from bridged.search.handlers import SearchHandlers
from bridged.search.view import View
from bridged.transfer.handlers import TransferHandlers
from bridged.upkeep import damage
from bridged.upkeep.auditor import Auditor, is_dismissed
from bridged.upkeep.handlers import UpkeepHandlers
from bridged.upkeep.jobs import Upkeep
from bridged.wire.operation import handled_by

log = structlog.get_logger()

_MAX_WORKERS = 8  # beyond this the one writer is the limit
_NOTES_FIRST_SECONDS = 2


class Core:
    """Each part is given what it needs when it is built. The workers come first, so that any part can wake another."""

    def __init__(self, paths: Paths, backend: Backend | None = None) -> None:
        self.paths = paths
        self.consent = Consent(paths)
        self.health = health = Health()
        self.settings = settings = Settings(paths, health)
        self.foreground = foreground = Foreground()
        self.background = background = Background(foreground)
        self.successor = Successor(health)
        agents, keep_going = known_agents(paths), background.keep_going
        reading, checking = Worker[None](SETTLE_SECONDS, at_start=True), Worker[None](QUIET_SECONDS)
        self.hints = hints = Hints(reading.wake)

        def current() -> Config:
            return settings.current

        def fold_rules() -> FoldRules:
            """The one look ahead: the index opens before memory.db, since it saves what a damaged one has lost."""
            return FoldRules(current().dedupe.threshold, standings.apart, projects.groups_of, projects.generation)

        self.index = index = Collection(paths.index, current().index.vectors, fold_rules)
        hints.damage = index.unverified
        memory = damage.open_memory(paths, index)
        memories, usage = Memories(memory), Usage(paths.usage_db, health)
        self.standings = standings = Standings(memory, usage)
        self.projects = projects = Projects(paths.claude, memory, hints.anything, checking.wake)
        self.pauses = pauses = Pauses(memory, projects, paths, agents)
        queue = EmbeddingQueue(health, foreground, hints.suspect_damage)
        backlog = queue.open(index)
        self.model = model = ModelLoader(current().model, Path(paths.state), health, queue.use)
        self.readiness = readiness = Readiness(hints, model, backlog, background.stopping)
        stored = Reconciler(StoredMemories(memories, projects), backlog, foreground)
        upkeep = Upkeep(paths, memory, index, standings, stored, keep_going)
        schedule = Schedule(scheduled_jobs(hints, upkeep, Caller(projects, all_groups=True)), memory, health)

        def apply(config: Config) -> None:
            projects.set_groups(config.groups, has_exclusions=bool(config.sources.exclude))
            hints.anything()
            model.use(config.model)
            index.preference = config.index.vectors
            backlog.add(())  # which has it look at the vector index again
            intervals = msgspec.structs.asdict(config.schedule)
            schedule.set_intervals({name.removesuffix("_seconds"): seconds for name, seconds in intervals.items()})
            queue.set_threads(config.index.threads)

        self.refresh_config = config = partial(settings.refresh, apply)
        watcher = Watcher(backend or native_backend(), hints, health, paths.config)
        self.notes = notes = Notes(agents, projects, memory, watcher, health, config)
        succession = Succession(index, standings, projects)
        conversations = Conversations(
            paths.conversations,
            self.consent,
            agents,
            projects,
            pauses,
            queue,
            foreground,
            health,
            notes.globs,
            config,
            reading,
        )
        staleness = Staleness(index, projects, checking, keep_going, partial(is_dismissed, memory, standings, projects))
        auditor = Auditor(agents, projects, notes, memory, memories, standings, readiness, foreground, staleness)
        mutes, sessions = Mutes(index, standings, projects), Sessions(paths.recalls)

        def view_for(caller: Caller) -> View:
            pages = conversations.collection if conversations.is_open else None
            return View(Window(index, caller), standings, mutes, model, foreground, staleness, pages)

        def archive(view: View) -> Archive:
            return Archive(conversations, view, agents, current)

        def forget_use(ids: Set[str]) -> None:
            sessions.withdraw(lambda given: given.id in ids)
            usage.forget(ids)

        handover = Handover(sessions, archive, pauses, current)
        erasure = Erasure(memory, index, stored, paths.backups, health, forget_use)

        def before_whole_pass() -> bool:
            excluded = set(filter(notes.would_exclude, sessions.paths()))  # not under the lock that hooks need
            sessions.withdraw(lambda given: bool(given.then and given.then.path in excluded))
            conversations.look(for_damage=hints.damage)
            if hints.damage:
                index.verify(keep_going)
                backlog.resume()
                if not memory.is_sound():  # starting again sets it aside
                    log.error("memory.db is damaged")
                    os.kill(os.getpid(), RESTART)
                    background.stopping.wait()
                hints.damage = False
            stored.run(keep_going=keep_going)
            return erasure.scrub()

        def follow_conversations() -> None:
            hints.first_pass.wait(_NOTES_FIRST_SECONDS)
            conversations.run()

        files = Reconciler(notes, backlog, foreground, standings.follow_renames)
        indexer = Indexer(
            notes, files, succession, hints, watcher, health, config, before_whole_pass, backlog.held, checking.wake
        )
        self._brain = brain = Brain(
            Parts(
                paths,
                memory,
                backlog,
                foreground,
                projects,
                notes,
                standings,
                succession,
                hints,
                model,
                health,
                config,
                keep_going,
                background.spawn,
            )
        )
        subjects = (
            DaemonHandlers(
                backlog,
                lambda: index.rebuilt,
                readiness,
                health,
                schedule,
                paths,
                archive,
                pauses,
                current,
                memory,
                notes,
                conversations,
                sessions,
                hints,
                queue,
                upkeep,
            ),
            SearchHandlers(readiness, brain, archive, memories),
            RuleHandlers(archive, conversations, memory, agents, pauses, current),
            RecallHandlers(
                agents,
                handover,
                sessions,
                hints,
                conversations,
                pauses,
                current,
                notes,
                archive,
                ReplyEnds(paths.reply_ends),
            ),
            FeedbackHandlers(succession, archive),
            ProjectHandlers(hints, pauses, archive, conversations),
            MemoryHandlers(memories, stored, backlog, hints, current, erasure, brain, archive, sessions, upkeep),
            TransferHandlers(memory, notes, hints, readiness, brain, current, pauses, conversations, archive, paths),
            UpkeepHandlers(upkeep, memories, readiness, agents, auditor),
            BrainHandlers(brain, hints),
            ConversationHandlers(archive),
        )
        self.handlers = {operation.name: run for each in subjects for operation, run in handled_by(each)}
        self.view_for = view_for
        self._threads: dict[str, Callable[[], None]] = {
            "model": model.run,
            "indexer": indexer.run,
            "conversations": follow_conversations,
            "usage": usage.run,
            "staleness": staleness.run,
            "clock": partial(schedule.follow_clock, background.stopping),
            **{f"embedder-{number}": partial(queue.work, number) for number in range(min(cores(), _MAX_WORKERS))},
        }
        self._stops = [part.stop for part in (checking, schedule, brain, hints, reading, queue, model, usage.worker)]
        self._closes = (watcher.close, sessions.save, usage.close, index.close, conversations.close, memory.close)
        apply(current())

    def start(self) -> None:
        for name, work in self._threads.items():
            self.background.spawn(name, work)
        self._brain.start()

    def stop(self) -> None:
        self.background.stopping.set()
        for step in (*self._stops, self.background.join, *self._closes):
            step()

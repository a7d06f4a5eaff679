"""status, revisions, import and stop."""

import hashlib
import os
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from bridged import __version__
from bridged.agents.agent import Root
from bridged.agents.known import DEFAULT_AGENT
from bridged.conversations.archive import Archives
from bridged.conversations.consent import IS_OFF
from bridged.conversations.reader import Conversations
from bridged.daemon import operations as ops
from bridged.daemon.census import Census, of_project
from bridged.daemon.schedule import Schedule
from bridged.daemon.server import caller_has_left
from bridged.host.config import Config
from bridged.host.health import Health
from bridged.host.paths import Paths
from bridged.index.embedding_queue import Backlog, EmbeddingQueue, Urgency
from bridged.index.reconcile import Changes
from bridged.notes.exclusions import Rule
from bridged.notes.hints import Hints
from bridged.notes.notes import Notes
from bridged.notes.readiness import Readiness
from bridged.notes.roots import existing_roots
from bridged.projects.callers import Window
from bridged.projects.handlers import paused_projects
from bridged.projects.names import ProjectNames
from bridged.projects.pauses import Pauses
from bridged.recall.sessions import Sessions
from bridged.search.view import View
from bridged.store.memory_db import MemoryDb
from bridged.upkeep import damage
from bridged.upkeep.jobs import Upkeep
from bridged.wire.errors import BridgedError, NotFound
from bridged.wire.records import Args, timestamp


@dataclass(frozen=True)
class DaemonHandlers:
    backlog: Backlog
    rebuilt: Callable[[], str | None]
    readiness: Readiness
    health: Health
    schedule: Schedule
    paths: Paths
    archive: Archives
    pauses: Pauses
    config: Callable[[], Config]
    memory: MemoryDb
    notes: Notes
    conversations: Conversations
    sessions: Sessions
    hints: Hints
    queue: EmbeddingQueue
    upkeep: Upkeep

    @ops.STATUS.handler
    def status(self, args: Args, view: View) -> ops.Status:
        caller = view.caller
        working, is_walled = self.readiness.busy, caller.projects.walled and not caller.all_groups
        problems = [*self.health.problems(caller.is_among), *filter(None, [damage.set_aside_problem(self.paths)])]
        census = Census(view, self.notes, self.backlog)
        return ops.Status(
            version=__version__,
            pid=os.getpid(),
            state="degraded" if problems else "indexing" if working else "ready",
            problems=problems,
            warnings=self.health.problems(caller.is_among, degrading=False),
            group=caller.group,
            walled=caller.projects.walled,
            projects=census.projects(),
            files=census.files(None),
            entries=census.entries(),
            vectors=census.vectors(),
            jobs=self.schedule.status(lambda job: self.upkeep.history(caller, 1, job), walled=is_walled),
            learning=census.learning(),
            started=timestamp(self.readiness.started),
            paths={"claude": self.paths.claude, "state": self.paths.state, "config": self.paths.config},
            rebuilt=self.rebuilt(),
            sources=census.sources(),
            conversations=self.archive(view).counts(),
            paused=paused_projects(caller, self.pauses),
            exclusions=census.exclusions(),
        )

    @ops.STOP.handler
    def stop(self, args: Args, view: View) -> ops.Pid:
        os.kill(os.getpid(), signal.SIGTERM)
        return ops.Pid(os.getpid(), __version__)

    @ops.REVISIONS.handler
    def revisions(self, args: Args, view: View) -> ops.Revisions:
        """No question changes any of this, or a client that follows it would never rest."""
        with self.sessions.lock:
            recalls = msgspec.msgpack.encode(list(self.sessions.recalls))
        skipped = sorted((note.path, why) for note, why in self.notes.skipped.copy().items())
        settings = (self.readiness.started, self.config(), view.projects.generation)
        return ops.Revisions(
            memories=_digest(
                settings,
                _contents(view.index),
                self.readiness.stage,
                self.memory.changes,
                skipped,
                view.staleness.found(),
            ),
            conversations=_digest(
                settings,
                self.conversations.state,
                self.conversations.is_open and _contents(self.archive(view).pages),
            ),
            recalls=_digest(settings, hashlib.blake2b(recalls).digest(), view.standings.usage.changes),
            walls=_digest(view.caller.group, view.projects.walls.folders),
        )

    @ops.IMPORT.handler
    def import_(self, args: ops.Import, view: View) -> ops.Imported:
        """The work is the daemon's own and goes on whether or not the caller stays for it."""
        caller, backlog, model, index = view.caller, self.backlog, view.model, view.index
        deadline = None if args.wait is None else time.monotonic() + args.wait
        embedded_before = backlog.embedded
        queued = threading.Event()

        def gives_up() -> bool:
            return bool(deadline and time.monotonic() > deadline) or caller_has_left()

        def prioritise(_: object) -> None:
            try:
                project = _project(args, view.names)
                with index.read() as snapshot:
                    ids = [entry.id for entry in snapshot.catalog.entries(of_project(snapshot.catalog, project))]
                backlog.add(ids, Urgency.AWAITED if project else None, again=args.force)
            finally:
                queued.set()

        def vectors_done() -> bool:
            if model.state != "ready" or self.health.has("embedding"):
                return model.state in ("ready", "failed")
            return not (backlog.awaits(texts) if project and len(backlog) else backlog.busy)

        def conversations_done() -> bool:
            if not reading.done() or model.state not in ("ready", "failed"):
                return False
            reading.result()
            return self.health.has("embedding") or not self.conversations.backlog.busy

        _exclude(args, view.names, self.notes)
        if args.conversations:
            if self.conversations.state == "off":
                raise BridgedError(f"{IS_OFF}; set it to true, or take it out")
            self.conversations.consent.record(DEFAULT_AGENT, agreed=True)
            reading = self.conversations.catch_up()
        model.retry()
        rescan = self.hints.rescan(distrust_stamps=args.force)
        rescan.add_done_callback(prioritise)
        with self.queue.at_full_speed():
            complete = self.readiness.wait_until(queued.is_set, gives_up)
            changes, project = rescan.result() if complete else Changes(), _project(args, view.names)
            with index.read() as snapshot:
                texts = snapshot.catalog.texts_of(of_project(snapshot.catalog, project)).tolist()
            complete = complete and self.readiness.wait_until(vectors_done, gives_up)
            complete = complete and (not args.conversations or self.readiness.wait_until(conversations_done, gives_up))
        census = Census(view, self.notes, self.backlog)
        return ops.Imported(
            run=self.upkeep.dedupe(caller).run.run if complete and args.dedupe else None,
            complete=complete,
            project=project,
            projects=1 if project else census.projects(),
            files=census.files(project),
            changed=changes.changed,
            removed=changes.removed,
            excluded=len(self.notes.excluded),
            embedded=backlog.embedded - embedded_before,
            vectors=census.vectors(),
            conversations=self.archive(view).counts(),
            problems=self.health.problems(caller.is_among),
            warnings=self.health.problems(caller.is_among, degrading=False),
            exclusions=census.exclusions(),
        )


def _contents(collection: Window) -> object:
    with collection.read() as snapshot:
        return id(snapshot.moment[0]), snapshot.moment[1], snapshot.embedded, snapshot.model


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()


def _exclude(args: ops.Import, names: ProjectNames, notes: Notes) -> None:
    """A project that is not there is refused first. The globs leave alone what another group sees."""
    caller, projects, project = names.caller, names.caller.projects, _project(args, names)

    def covers(root: Root) -> bool:
        is_own = caller.sees(root.home) and projects.groups_of(root.home) is not None
        return project == root.project and (is_own or caller.all_groups or not projects.walled)

    if project and args.project not in (None, "."):
        roots = existing_roots(filter(covers, notes.possible_roots()), lambda _: None)
        if not roots:
            raise NotFound(f"Claude Code has no memory folder for {project}: there is no {projects.folder_of(project)}")
    if project:
        added = [Rule(glob, "project", project) for glob in args.exclude]
    elif projects.walled and not caller.all_groups:
        added = [Rule(glob, "group", caller.group or "") for glob in args.exclude]
    else:
        added = [Rule(glob, "all", "") for glob in args.exclude]
    lifted = [rule for glob in args.stop_excluding for rule in _rules_to_lift(glob, args, names, notes)]
    if added or lifted:
        notes.import_exclusions.change(added, lifted)


def _rules_to_lift(glob: str, args: ops.Import, names: ProjectNames, notes: Notes) -> list[Rule]:
    """Only one project's, unless all projects are asked for in so many words."""
    caller, exclusions = names.caller, notes.import_exclusions
    project = names.loose(args.project) if args.project else caller.project

    def is_meant(rule: Rule) -> bool:
        if not args.all_projects:
            return (rule.reach, rule.name) == ("project", project)
        return rule.reach != "all" or caller.all_groups or not caller.projects.walled

    if not (rules := [rule for rule in exclusions.seen_by(caller) if rule.glob == glob]):
        raise NotFound(f"no import has excluded {glob!r}; `bridgectl status` lists what is, as it must be written")
    if not (rules := [rule for rule in rules if is_meant(exclusions.as_now(rule))]):
        options = "--all-projects --all-groups" if args.all_projects else "--all-projects"
        raise NotFound(
            f"{glob!r} is not excluded for this project or group alone; to lift it everywhere, add {options}"
        )
    return rules


def _project(args: ops.Import, names: ProjectNames) -> str | None:
    """None for all of them, which is also what a directory with no memory of its own asks for."""
    if args.all_projects:
        return None
    if args.project:
        return names.loose(args.project)
    return names.caller.project if names.caller.project in names.with_memories() else None

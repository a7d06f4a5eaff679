"""status, revisions, import and stop."""

import hashlib
import os
import signal
import threading
import time

import msgspec

from bridged import __version__
from bridged.agents.agent import Root
from bridged.agents.known import DEFAULT_AGENT
from bridged.conversations.archive import Archive
from bridged.conversations.consent import IS_OFF
from bridged.conversations.reader import Conversations
from bridged.daemon import operations as ops
from bridged.daemon.census import Census, of_project
from bridged.daemon.schedule import Schedule
from bridged.daemon.server import caller_has_left
from bridged.embedding.queue import EmbeddingQueue, Urgency
from bridged.feedback.standings import Standings
from bridged.feedback.usage import Usage
from bridged.host.config import Config
from bridged.host.health import Health
from bridged.host.paths import Paths
from bridged.index.collection import Collection
from bridged.index.reconcile import Changes
from bridged.notes.exclusions import Rule
from bridged.notes.hints import Hints
from bridged.notes.notes import Notes
from bridged.notes.readiness import Readiness
from bridged.notes.roots import existing_roots
from bridged.notes.stale.staleness import Staleness
from bridged.projects.callers import Caller
from bridged.projects.handlers import paused_projects
from bridged.projects.names import ProjectNames
from bridged.projects.pauses import Pauses
from bridged.projects.registry import Projects
from bridged.recall.sessions import Sessions
from bridged.store.memory_db import MemoryDb
from bridged.upkeep import damage
from bridged.upkeep.jobs import Upkeep
from bridged.wire.errors import BridgedError, NotFound
from bridged.wire.records import Args, timestamp


def status(
    args: Args,
    caller: Caller,
    census: Census,
    readiness: Readiness,
    health: Health,
    standings: Standings,
    schedule: Schedule,
    paths: Paths,
    archive: Archive,
    pauses: Pauses,
) -> ops.Status:
    working = readiness.busy
    problems = [*health.problems(caller.is_among), *filter(None, [damage.set_aside_problem(paths)])]
    return ops.Status(
        version=__version__,
        pid=os.getpid(),
        state="degraded" if problems else "indexing" if working else "ready",
        problems=problems,
        warnings=health.problems(caller.is_among, degrading=False),
        group=caller.group,
        walled=caller.projects.walled,
        projects=census.projects(caller),
        files=census.files(caller, None),
        entries=census.entries(caller),
        vectors=census.vectors(caller),
        jobs=schedule.status(),
        learning=census.learning(caller, standings),
        started=timestamp(readiness.started),
        paths={"claude": paths.claude, "state": paths.state, "config": paths.config},
        rebuilt=census.index.rebuilt,
        sources=census.sources(caller),
        conversations=archive.counts(caller),
        paused=paused_projects(caller, pauses),
        exclusions=census.exclusions(caller),
    )


def stop(args: Args) -> ops.Pid:
    os.kill(os.getpid(), signal.SIGTERM)
    return ops.Pid(os.getpid(), __version__)


def revisions(
    args: Args,
    config: Config,
    readiness: Readiness,
    index: Collection,
    memory: MemoryDb,
    notes: Notes,
    projects: Projects,
    staleness: Staleness,
    conversations: Conversations,
    sessions: Sessions,
    usage: Usage,
) -> ops.Revisions:
    """No question changes any of this, or a client that follows it would never rest."""
    with sessions.lock:
        recalls = msgspec.msgpack.encode(list(sessions.recalls))
    skipped = sorted((note.path, why) for note, why in notes.skipped.copy().items())
    settings = (readiness.started, config, projects.generation)
    return ops.Revisions(
        memories=_digest(settings, _contents(index), readiness.stage, memory.changes, skipped, staleness.found()),
        conversations=_digest(
            settings, conversations.state, conversations.is_open and _contents(conversations.collection)
        ),
        recalls=_digest(settings, hashlib.blake2b(recalls).digest(), usage.changes),
    )


def _contents(collection: Collection) -> object:
    with collection.read() as snapshot:
        return id(snapshot.catalog), snapshot.catalog.generation, snapshot.embedded, snapshot.model


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()


def import_(
    args: ops.Import,
    names: ProjectNames,
    census: Census,
    readiness: Readiness,
    hints: Hints,
    queue: EmbeddingQueue,
    health: Health,
    upkeep: Upkeep,
    conversations: Conversations,
    archive: Archive,
) -> ops.Imported:
    """The work is the daemon's own and goes on whether or not the caller stays for it."""
    caller, backlog, model, index = names.caller, census.backlog, census.model, census.index
    deadline = None if args.wait is None else time.monotonic() + args.wait
    embedded_before = backlog.embedded
    queued = threading.Event()

    def gives_up() -> bool:
        return bool(deadline and time.monotonic() > deadline) or caller_has_left()

    def prioritise(_: object) -> None:
        try:
            project = _project(args, names)
            with index.read() as snapshot:
                ids = [entry.id for entry in snapshot.catalog.entries(of_project(snapshot.catalog, project))]
            backlog.add(ids, Urgency.AWAITED if project else None, again=args.force)
        finally:
            queued.set()

    def vectors_done() -> bool:
        if model.state != "ready" or health.has("embedding"):
            return model.state in ("ready", "failed")
        return not (backlog.awaits(texts) if project and len(backlog) else backlog.busy)

    def conversations_done() -> bool:
        if not reading.done() or model.state not in ("ready", "failed"):
            return False
        reading.result()
        return health.has("embedding") or not conversations.backlog.busy

    _exclude(args, names, census.notes)
    if args.conversations:
        if conversations.state == "off":
            raise BridgedError(f"{IS_OFF}; set it to true, or take it out")
        conversations.consent.record(DEFAULT_AGENT, agreed=True)
        reading = conversations.catch_up()
    model.retry()
    rescan = hints.rescan(distrust_stamps=args.force)
    rescan.add_done_callback(prioritise)
    with queue.at_full_speed():
        complete = readiness.wait_until(queued.is_set, gives_up)
        changes, project = rescan.result() if complete else Changes(), _project(args, names)
        with index.read() as snapshot:
            texts = snapshot.catalog.texts_of(of_project(snapshot.catalog, project)).tolist()
        complete = complete and readiness.wait_until(vectors_done, gives_up)
        complete = complete and (not args.conversations or readiness.wait_until(conversations_done, gives_up))
    return ops.Imported(
        run=upkeep.dedupe(caller).run.run if complete and args.dedupe else None,
        complete=complete,
        project=project,
        projects=1 if project else census.projects(caller),
        files=census.files(caller, project),
        changed=changes.changed,
        removed=changes.removed,
        excluded=len(census.notes.excluded),
        embedded=backlog.embedded - embedded_before,
        vectors=census.vectors(caller),
        conversations=archive.counts(caller),
        problems=health.problems(caller.is_among),
        warnings=health.problems(caller.is_among, degrading=False),
        exclusions=census.exclusions(caller),
    )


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

"""import."""

import threading
import time

from bridged import operations as ops
from bridged.agents.agent import Root
from bridged.agents.known import DEFAULT_AGENT
from bridged.consent import IS_OFF
from bridged.daemon.census import Census, of_project
from bridged.daemon.readiness import Readiness
from bridged.daemon.server import caller_has_left
from bridged.embedding.queue import EmbeddingQueue, Urgency
from bridged.errors import BridgedError, NotFound
from bridged.health import Health
from bridged.projects.names import ProjectNames
from bridged.recall.archive import Archive
from bridged.sources.conversations import Conversations
from bridged.sources.hints import Hints
from bridged.sources.import_exclusions import Rule
from bridged.sources.notes import Notes
from bridged.sources.reconcile import Changes
from bridged.sources.roots import existing_roots
from bridged.upkeep.jobs import Upkeep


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

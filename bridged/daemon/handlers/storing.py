"""Operations on stored memories."""

import os
import sqlite3
import time

import structlog

from bridged import operations as ops
from bridged.daemon.core import Core
from bridged.daemon.handlers.finding import entry_for, wait_for_warm_up
from bridged.errors import BadRequest, BridgedError, NotFound
from bridged.recall import lessons as teaching
from bridged.recall.scope import (
    GLOBAL,
    Caller,
    absolute,
    caller_of,
    exact_project,
    is_path,
    project_named,
    projects_called,
)
from bridged.sources.stored import checked_fields
from bridged.store.memories import Stored, StoredKind, new_memory
from bridged.text.filenames import printable
from bridged.text.redact import redact
from bridged.text.stored import title_of

log = structlog.get_logger()

_MAX_LABEL = 300


def place_for(core: Core, named: str | None, cwd: str | None, caller: Caller) -> tuple[str | None, str | None]:
    """A new memory's project and home. A name that is no known project is a label, and stays with its caller."""
    if caller.project and caller.root:
        core.projects.learn(caller.project, caller.root)
    if not named:
        return caller.project, caller.project or ""
    if named.lower() == GLOBAL:
        if caller.group and not caller.all_groups:
            raise BadRequest(
                f"a global memory would reach beyond the group {caller.group}; store it in this project, "
                "or ask the user to run `bridgectl remember` with --global"
            )
        return None, None
    if is_path(named) or named in core.projects.paths() or len(projects_called(named, caller, core.index.catalog)) == 1:
        existing = not is_path(named) or os.path.exists(absolute(named, cwd))  # or the project above would get it
        project = (project_named if existing else exact_project)(named, cwd, caller, core.index.catalog)
        if not caller.sees(project):
            raise BadRequest(f"{named} is in another group; name no project, to store it in this project")
        return project, project
    return redact(named.replace("\0", " "), core.config.redaction.personal)[0][:_MAX_LABEL], caller.project or ""


def remember(core: Core, args: ops.Pattern | ops.Episode | ops.Skill) -> ops.Remembered:
    wait_for_warm_up(core, model=True)
    kind: StoredKind = (
        "pattern" if isinstance(args, ops.Pattern) else "skill" if isinstance(args, ops.Skill) else "episode"
    )
    fields, masked = checked_fields(args, core.config.redaction.personal)
    named = args.project or args.metadata.get("project")
    named = GLOBAL if args.global_ or args.metadata.get("global") is True else named if isinstance(named, str) else None
    project, home = place_for(core, named and named.strip(), args.cwd, caller_of(args, core.projects))
    now = time.time()
    memory, outcome = core.memories.save(_existing(core, new_memory(kind, project, home, fields, now)))
    if (outcome == "unchanged" or (outcome == "updated" and kind != "skill")) and core.standings.validate(
        memory.id, now
    ):
        outcome = "validated"
    try:
        with core.foreground:
            core.stored.these([memory.id])
            core.queue.embed_now(memory.id)
    except sqlite3.Error:  # it is on disk, which is what the reply promises; the index catches up when it can
        log.exception("indexing a stored memory failed")
        core.hints.anything()
    validations = core.standings.tally(memory.id).validations
    title = title_of(kind, memory.fields)
    return ops.Remembered(memory.id, kind, project, title, outcome, outcome == "created", validations, dict(masked))


def _existing(core: Core, memory: Stored) -> Stored:
    """The same memory under the slug that its project had before a `link`, if it is there."""
    olds = (old for old, new in core.projects.records.links.items() if new == memory.project)
    earlier = (new_memory(memory.kind, old, old, memory.fields, memory.created) for old in olds)
    return next((each for each in earlier if core.memories.get(each.id)), memory)


def lessons(core: Core, args: ops.Lessons) -> ops.Learned:
    wait_for_warm_up(core, model=True)
    with core.foreground:
        return teaching.lessons(core.library, core.model.embedder, core.memories, caller_of(args, core.projects), args)


def feedback(core: Core, args: ops.Feedback) -> ops.Tallied:
    entry = entry_for(core, args)
    tally = core.standings.give_feedback(entry.id, args.helpful)
    return ops.Tallied(entry.id, entry.title, tally.helpful, tally.unhelpful, tally.validations)


def stored_in(core: Core, slug: str | None, caller: Caller) -> list[Stored]:
    """The stored memories that the caller may see, of one project or of all."""
    current = core.projects.current_name
    return [
        memory
        for memory in core.memories.where()
        if caller.sees(memory.home and current(memory.home))
        and (not slug or slug in (current(memory.project or GLOBAL), current(memory.home or "")))
    ]


def forget(core: Core, args: ops.Forget) -> ops.Forgotten:
    if bool(args.id) == bool(args.project):
        raise BadRequest("give forget either a memory's id or a project, and not both")
    project = None
    if args.project:
        wait_for_warm_up(core, model=False)
        caller = caller_of(args, core.projects)
        project = exact_project(args.project, args.cwd, caller, core.index.catalog)
        doomed = stored_in(core, project, caller)
    else:
        entry = entry_for(core, ops.ById(id=args.id or "", cwd=args.cwd, all_groups=args.all_groups))
        if entry.source == "brain":
            raise BridgedError(
                f"{entry.id} is a copy of {entry.author}'s memory, which only its own machine can remove; keep it out "
                f"of prompts with `bridgectl mute {entry.id}`, or drop the copies with `bridgectl brain unfollow`"
            )
        if entry.source != "agentdb":
            raise BridgedError(
                f"{entry.id} is a note, and its file is yours: delete {printable(entry.path or '')} to forget it, "
                "keep it out of "
                f"prompts with `bridgectl mute {entry.id}`, or exclude it under [sources] in config.toml"
            )
        if not (memory := core.memories.get(entry.id)):
            raise NotFound(f"{entry.id} has just been forgotten")
        doomed, project = [memory], entry.project
    doomed = core.memories.with_promotions(doomed)
    if not args.dry_run:
        core.memories.forget(doomed)
        core.standings.reload()
        core.brain.forget([memory.id for memory in doomed])
        core.stored.scrub()
    if pending := bool(doomed) and not args.dry_run and core.stored.unfinished:
        core.hints.anything()  # which has the indexer keep trying
    paths = sorted(core.projects.paths().get(project or "", ())) if doomed else []
    return ops.Forgotten(len(doomed), [memory.id for memory in doomed], args.dry_run, project, paths, pending)

"""Operations on the daemon itself."""

import os
import signal
import threading
import time
import typing
from collections.abc import Callable

import numpy as np

from bridged import __version__
from bridged import operations as ops
from bridged.daemon.core import Core
from bridged.daemon.handlers.tidying import sweep
from bridged.daemon.server import caller_has_left
from bridged.errors import NotFound, Unavailable
from bridged.indexing.embedding import Urgency
from bridged.indexing.reconcile import Changes
from bridged.recall.scope import Caller, caller_of, project_named
from bridged.sources.roots import Root
from bridged.store import damage
from bridged.store.catalog import Mask
from bridged.text.filenames import printable

_POLL_SECONDS = 0.02


def status(core: Core, args: ops.Args) -> ops.Status:
    working = core.indexer.busy or core.model.state in ("loading", "downloading") or core.queue.busy
    caller = caller_of(args, core.projects)
    problems = [*core.health.problems(caller.is_among), *filter(None, [damage.set_aside_problem(core.paths)])]
    catalog = core.index.catalog
    tallies = list(core.standings.tallies.copy().values())
    votes = {name: sum(getattr(tally, name) for tally in tallies) for name in ("helpful", "unhelpful", "validations")}
    with core.index.lock:
        live = catalog.states.among(["live"]) & ~catalog.sources.among(["brain"])
        return ops.Status(
            version=__version__,
            pid=os.getpid(),
            state="degraded" if problems else "indexing" if working else "ready",
            problems=problems,
            warnings=core.health.problems(caller.is_among, degrading=False),
            group=caller.group,
            projects=_projects(core),
            files=_files(core, caller, None),
            entries={kind: int((live & catalog.kinds.among([kind])).sum()) for kind in typing.get_args(ops.Kind)},
            vectors=_vectors(core),
            jobs=core.schedule.status(),
            learning={"memories": len(tallies), "signals": sum(votes.values()), **votes},
            started=ops.timestamp(core.started),
            paths={"claude": core.paths.claude, "state": core.paths.state, "config": core.paths.config},
            rebuilt=core.index.rebuilt,
            sources={source: catalog.sources.counts[source] for source in typing.get_args(ops.Source)},
        )


def _projects(core: Core) -> int:
    return len(Caller(core.projects, all_groups=True).projects_in(core.index.catalog))


def _of_project(core: Core, project: str | None) -> Mask:
    return core.index.catalog.projects.among([project]) if project else core.index.catalog.alive


def _files(core: Core, caller: Caller, project: str | None) -> ops.Files:
    """The counts are of every group, so that they add up. The names are only of the caller's."""
    skipped = [
        ops.Skipped(printable(note.path) if caller.sees(*note.place) else "(in another group)", reason)
        for note, reason in core.reconciler.skipped.copy().items()
        if project in (None, note.root.project)
    ]
    notes = _of_project(core, project) & core.index.catalog.sources.among(["claude-code", "auto-memory"])
    indexed, shown = int(notes.sum()), int(core.folds.view(notes, None).mask.sum())
    return ops.Files(
        indexed + len(skipped), indexed, shown, indexed - shown, sorted(skipped, key=lambda file: file.path)
    )


def _vectors(core: Core) -> ops.VectorCounts:
    used = int(np.count_nonzero(core.index.catalog.uses[1:]))
    pending = min(used, max(used - len(core.index.vectors), len(core.queue)))  # --force queues embedded texts too
    return ops.VectorCounts(
        done=used - pending,
        pending=pending,
        embedded_since_start=core.queue.embedded,
        model=(core.model.embedder or core.model).settings.name,
        index=core.index.vectors.name,
        model_state=core.model.state,
        download=core.model.download,
    )


def import_(core: Core, args: ops.Import) -> ops.Imported:
    """The work is the daemon's own and goes on whether or not the caller stays for it."""
    deadline = None if args.wait is None else time.monotonic() + args.wait
    embedded_before = core.queue.embedded
    queued = threading.Event()

    def wait_until(condition: Callable[[], bool]) -> bool:
        while not condition():
            if core.stopping.wait(_POLL_SECONDS):
                raise Unavailable("the daemon is stopping; the import will go on when it next starts")
            if (deadline and time.monotonic() > deadline) or caller_has_left():
                return False
        return True

    def prioritise(_: object) -> None:
        try:
            project = _project_to_import(core, args)
            with core.index.lock:
                slots = np.flatnonzero(_of_project(core, project)).tolist()
                ids = [core.index.catalog.by_slot[slot].id for slot in slots]
            core.queue.add(ids, Urgency.AWAITED if project else None, again=args.force)
        finally:
            queued.set()

    def vectors_done() -> bool:
        if core.model.state != "ready" or core.health.has("embedding"):
            return core.model.state in ("ready", "failed")
        return not (core.queue.awaits(texts) if project and len(core.queue) else core.queue.busy)

    caller = caller_of(args, core.projects)
    _exclude(core, args, caller)
    core.model.retry()
    rescan = core.hints.rescan(distrust_stamps=args.force)
    rescan.add_done_callback(prioritise)
    with core.at_full_speed():
        complete = wait_until(queued.is_set)
        changes = rescan.result() if complete else Changes()
        project = _project_to_import(core, args)
        with core.index.lock:
            texts = core.index.catalog.texts_of(_of_project(core, project)).tolist()
        complete = complete and wait_until(vectors_done)
    run = sweep(core, args).run if complete and args.dedupe else None
    with core.index.lock:
        return ops.Imported(
            run=run,
            complete=complete,
            project=project,
            projects=1 if project else _projects(core),
            files=_files(core, caller, project),
            changed=len(changes.changed),
            removed=len(changes.removed),
            excluded=len(core.reconciler.excluded),
            embedded=core.queue.embedded - embedded_before,
            vectors=_vectors(core),
            problems=core.health.problems(caller.is_among),
        )


def _exclude(core: Core, args: ops.Import, caller: Caller) -> None:
    """A project that is not there is refused first. The globs leave alone what another group sees."""
    project = _project_to_import(core, args)

    def covers(root: Root) -> bool:
        is_own = caller.sees(root.home) and core.projects.groups_of(root.home) is not None
        return project in (None, root.project) and (is_own or caller.all_groups or not core.projects.walled)

    if project and args.project not in (None, ".") and not any(map(covers, core.reconciler.existing_roots())):
        raise NotFound(f"Claude Code has no memory folder for {project} under {core.paths.claude}/projects")
    core.reconciler.exclude_for_now((project, caller.group, caller.all_groups), covers, args.exclude)


def _project_to_import(core: Core, args: ops.Import) -> str | None:
    """None for all of them, which is also what a directory with no memory of its own asks for."""
    if args.all_projects:
        return None
    caller = caller_of(args, core.projects)
    if args.project:
        return project_named(args.project, args.cwd, caller, core.index.catalog)
    return caller.project if caller.project in core.index.catalog.projects.counts else None


def stop(core: Core, args: ops.Args) -> ops.Pid:
    os.kill(os.getpid(), signal.SIGTERM)
    return ops.Pid(os.getpid(), __version__)

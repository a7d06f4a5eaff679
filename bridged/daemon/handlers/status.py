"""status and stop."""

import os
import signal

from bridged import __version__
from bridged import operations as ops
from bridged.daemon.census import Census
from bridged.daemon.handlers.pauses import paused_projects
from bridged.daemon.readiness import Readiness
from bridged.daemon.schedule import Schedule
from bridged.health import Health
from bridged.paths import Paths
from bridged.projects.callers import Caller
from bridged.projects.pauses import Pauses
from bridged.recall.archive import Archive
from bridged.store.standings import Standings
from bridged.upkeep import damage


def status(
    args: ops.Args,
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
        started=ops.timestamp(readiness.started),
        paths={"claude": paths.claude, "state": paths.state, "config": paths.config},
        rebuilt=census.index.rebuilt,
        sources=census.sources(caller),
        conversations=archive.counts(caller),
        paused=paused_projects(caller, pauses),
        exclusions=census.exclusions(caller),
    )


def stop(args: ops.Args) -> ops.Pid:
    os.kill(os.getpid(), signal.SIGTERM)
    return ops.Pid(os.getpid(), __version__)

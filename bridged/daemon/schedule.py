"""Runs jobs at intervals, one at a time, counting from each job's stored last run.

So a laptop that sleeps or restarts daily still runs a daily job, once, and a new store's first run is an interval away.
"""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta

import structlog
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.interval import IntervalTrigger

from bridged.daemon.operations import Job
from bridged.host.health import Health
from bridged.notes.hints import Hints
from bridged.projects.callers import Caller
from bridged.store.memory_db import MemoryDb
from bridged.upkeep.jobs import Outcome, Upkeep
from bridged.wire.records import timestamp

log = structlog.get_logger()

_LOOK_SECONDS = 2  # between looks at whether the clock has jumped
_JUMP = timedelta(seconds=1)


def _clocks_origin() -> datetime:
    """It stays the same for as long as the wall clock just ticks."""
    return datetime.now(UTC) - timedelta(seconds=time.monotonic())


class Schedule:
    def __init__(
        self,
        jobs: Mapping[str, Callable[[], str]],
        memory: MemoryDb,
        health: Health,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._jobs = jobs
        self._memory = memory
        self._health = health
        self._clock = clock
        self._intervals: dict[str, float] = {}
        self._runs = memory.jobs()
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(1)},
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )
        self._origin = _clocks_origin()
        self._scheduler.start()

    def set_intervals(self, intervals: Mapping[str, float]) -> None:
        for name, seconds in intervals.items():
            if name not in self._runs:
                self._record(name, None, None)
            if self._intervals.get(name) != seconds:
                self._intervals[name] = seconds
                self._scheduler.add_job(
                    self._run,
                    IntervalTrigger(seconds=seconds, timezone=UTC),
                    args=[name],
                    id=name,
                    replace_existing=True,
                    next_run_time=datetime.fromtimestamp(time.time() + self._due(name) - self._clock(), UTC),
                )

    def follow_clock(self, stopping: threading.Event) -> None:
        """APScheduler plans by the wall clock, and notices neither that it was set nor that the machine slept."""
        while not stopping.wait(_LOOK_SECONDS):
            origin = _clocks_origin()
            jump, self._origin = origin - self._origin, origin
            if jump < -_JUMP:
                for job in self._scheduler.get_jobs():
                    job.modify(next_run_time=job.next_run_time + jump)
            elif jump > _JUMP:
                self._scheduler.wakeup()

    def status(self, latest: Callable[[str], list[Outcome]] = lambda _: [], *, walled: bool = False) -> dict[str, Job]:
        """Our own results count the changes of every group. `latest` has the caller's, and the runs made by hand."""
        jobs = {}
        for name in self._intervals.copy():
            _, last, result = self._runs[name]
            result = "done" if walled and result and not result.startswith("failed") else result
            with contextlib.suppress(sqlite3.Error):  # status must still answer when memory.db can't be read
                if (runs := latest(name)) and runs[0].run.time >= (last or 0):
                    last, result = runs[0].run.time, runs[0].tally()
            jobs[name] = Job(timestamp(last) if last else None, timestamp(self._next_run(name)), result)
        return jobs

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)

    def _next_run(self, name: str) -> float:
        job = self._scheduler.get_job(name)
        return job.next_run_time.timestamp() - time.time() + self._clock() if job else self._due(name)

    def _due(self, name: str) -> float:
        since, last, _ = self._runs[name]
        now, counted_from = self._clock(), last or since
        # A run in the future means that the clock was set back, and then nothing says how long ago it was.
        return now if counted_from > now else max(now, counted_from + self._intervals[name])

    def _run(self, name: str) -> None:
        began = self._clock()
        try:
            result = self._jobs[name]()
            self._health.clear(f"job {name}")
        except Exception as error:
            log.exception("job failed", job=name)
            result = f"failed: {error}"
            self._health.report(f"job {name}", f"The {name} job {result}", "See `bridgectl logs`; it will run again")
        self._record(name, began, result)

    def _record(self, name: str, last: float | None, result: str | None) -> None:
        self._runs[name] = run = (self._runs[name][0] if name in self._runs else self._clock(), last, result)
        with contextlib.suppress(sqlite3.Error):  # on a full disk the job just runs again after a restart
            self._memory.record_job(name, *run)


def scheduled_jobs(hints: Hints, upkeep: Upkeep, everyone: Caller) -> dict[str, Callable[[], str]]:
    """What each job does. Each returns the result that status shows."""

    def rescan() -> str:
        changes = hints.rescan().result()
        return f"{changes.changed} changed, {changes.removed} removed"

    def tidy(job: Callable[..., Outcome]) -> str:
        hints.first_pass.wait()
        return job(everyone, record_empty=False).tally()

    def housekeeping() -> str:
        hints.suspect_damage()
        hints.rescan().result()
        return upkeep.housekeeping()

    return {
        "rescan": rescan,
        "dedupe": lambda: tidy(upkeep.dedupe),
        "consolidate": lambda: tidy(upkeep.consolidate),
        "housekeeping": housekeeping,
    }

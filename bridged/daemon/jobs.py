"""What each scheduled job does. Each returns the result that status shows."""

from collections.abc import Callable

from bridged.daemon import allocator
from bridged.notes.hints import Hints
from bridged.projects.callers import Caller
from bridged.upkeep.jobs import Outcome, Upkeep


def scheduled_jobs(hints: Hints, upkeep: Upkeep, everyone: Caller) -> dict[str, Callable[[], str]]:
    def rescan() -> str:
        changes = hints.rescan().result()
        allocator.trim()
        return f"{changes.changed} changed, {changes.removed} removed"

    def tidy(job: Callable[..., Outcome]) -> str:
        hints.first_pass.wait()
        outcome = job(everyone, record_empty=False)
        return f"{len(outcome.changes)} changed in run {outcome.run.run}" if outcome.changes else "nothing to do"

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

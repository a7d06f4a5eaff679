"""What is wrong right now. Whoever meets a problem reports it, and clears it on recovery."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import structlog

from bridged.wire.records import Problem

log = structlog.get_logger()

Groups = frozenset[str | None] | None  # those that may know of something; None for all of them
_MAX_NAMED = 3


@dataclass(frozen=True)
class _Report:
    what: str
    fix: str
    cases: Mapping[str, Groups]
    degrades: bool


class Health:
    def __init__(self) -> None:
        self._reports: dict[str, _Report] = {}

    def report(self, topic: str, what: str, fix: str) -> None:
        self._put(topic, _Report(what, fix, {}, True))

    def report_cases(
        self, topic: str, what: str, cases: Mapping[str, Groups], fix: str, *, degrades: bool = True
    ) -> None:
        """Each case is named only to the groups that may know of it. With no cases, the topic is cleared."""
        self._put(topic, _Report(what, fix, cases, degrades)) if cases else self.clear(topic)

    def clear(self, topic: str) -> None:
        if self._reports.pop(topic, None):
            log.info("recovered", topic=topic)

    def has(self, topic: str) -> bool:
        return topic in self._reports

    def problems(self, may_know: Callable[[Groups], bool] = lambda _: True, *, degrading: bool = True) -> list[Problem]:
        """Those that are not `degrading` are warnings: the user may have meant it."""
        return [
            Problem(report.what + _listed(report.cases, may_know), report.fix, topic)
            for topic, report in self._reports.copy().items()
            if report.degrades == degrading
        ]

    def _put(self, topic: str, report: _Report) -> None:
        if self._reports.get(topic) != report:
            self._reports[topic] = report
            log.warning("problem", topic=topic, what=report.what + _listed(report.cases, lambda groups: not groups))


def _listed(cases: Mapping[str, Groups], may_know: Callable[[Groups], bool]) -> str:
    known = sorted(case for case, groups in cases.items() if may_know(groups))
    parts = known[:_MAX_NAMED]
    if known[_MAX_NAMED:]:
        parts.append(f"and {len(known) - _MAX_NAMED} more")
    if hidden := len(cases) - len(known):
        parts.append(f"{hidden} in another group, which --all-groups names")
    return f": {', '.join(parts)}" if parts else ""

"""What is wrong right now. Whoever meets a problem reports it, and clears it on recovery."""

import structlog

from bridged.operations import Problem

log = structlog.get_logger()


class Health:
    def __init__(self) -> None:
        self._problems: dict[str, Problem] = {}

    def report(self, topic: str, what: str, fix: str) -> None:
        problem = Problem(what, fix, topic)
        if self._problems.get(topic) != problem:
            self._problems[topic] = problem
            log.warning("problem", topic=topic, what=what)

    def clear(self, topic: str) -> None:
        if self._problems.pop(topic, None):
            log.info("recovered", topic=topic)

    def has(self, topic: str) -> bool:
        return topic in self._problems

    def problems(self) -> list[Problem]:
        return list(self._problems.copy().values())

"""What the user has chosen to share and follow, and so which memories may leave this machine."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, Literal

from bridged.feedback.standings import Standings
from bridged.index.catalog import Entry
from bridged.index.collection import Collection
from bridged.projects.names import GLOBAL
from bridged.projects.registry import Projects
from bridged.store.memory_db import MemoryDb
from bridged.text.wording import hold_most_of, phrases

Choice = Literal["project", "memory", "withheld", "follow"]


@dataclass(frozen=True)
class Shares:
    projects: dict[str, str]  # a slug, and its name in the brain
    memories: dict[str, str]  # an id, and its project's name
    withheld: frozenset[str]
    followed: dict[str, str]  # a name in the brain, and the slug of the project that gets its copies


def read_shares(memory: MemoryDb) -> Shares:
    with memory.lock:
        rows = memory.read("SELECT kind, key, name FROM shares")
        # A renamed note is in the index under both ids for a moment.
        rows += memory.read("SELECT kind, old, name FROM shares JOIN aliases ON new = key WHERE kind = 'withheld'")

    def chosen(wanted: Choice) -> dict[str, str]:
        return {key: name for kind, key, name in rows if kind == wanted}

    return Shares(chosen("project"), chosen("memory"), frozenset(chosen("withheld")), chosen("follow"))


def choose(memory: MemoryDb, put: Sequence[tuple[Choice, str, str]], drop: Sequence[tuple[Choice, str]]) -> None:
    with memory.writing() as sql:
        sql.executemany("DELETE FROM shares WHERE kind = ? AND key = ?", drop)
        sql.executemany("INSERT OR REPLACE INTO shares VALUES (?, ?, ?)", put)


@dataclass(frozen=True)
class Sharing:
    shares: Shares
    projects: Projects
    open_groups: Sequence[str]

    def usual_name(self, home: str | None) -> str:
        if not home or home.startswith("/"):
            return GLOBAL
        remotes = filter(None, self.projects.paths().get(home, {}).values())
        followed = (name for name, slug in self.shares.followed.items() if slug == home)
        return self.shares.projects.get(home) or next(remotes, None) or next(followed, home)

    def homes_called(self, name: str) -> set[str]:
        known = {*self.projects.paths(), *self.shares.projects}
        homes = {slug for slug in known if self.usual_name(slug) == name}
        return homes | ({self.shares.followed[name]} if name in self.shares.followed else set())

    def withholding(self, ids: Set[str]) -> "Sharing":
        return replace(self, shares=replace(self.shares, withheld=self.shares.withheld | set(ids)))

    def wall(self, *place: Any) -> str:
        return self.projects.group_of(*place) or ""

    def closed_group(self, *place: Any) -> str | None:
        groups = filter(None, self.projects.groups_of(*place) or ())
        return next((group for group in groups if group not in self.open_groups), None)

    def name_for(self, id: str, home: str | None) -> str | None:
        """The project that a memory is shared under, as far as that can be told without reading it."""
        if id in self.shares.withheld or self.closed_group(home):
            return None
        return self.shares.projects.get(home or "") or self.shares.memories.get(id)

    def why_not(self, entry: Entry) -> str | None:
        """None if it travels."""
        if entry.source == "brain":
            return "it is a copy of another machine's"
        if group := self.closed_group(*entry.place):
            return f'the group {group} may not share; add "{group}" to groups under [brain] in config.toml'
        if not self.name_for(entry.id, entry.home):
            return "it was unshared, or repeats what was" if entry.id in self.shares.withheld else "it is not shared"
        if entry.state != "live":
            return "it is archived"
        if entry.type == "user" and entry.id not in self.shares.memories:
            return "it is of type user, and goes only if shared by its id"
        return None


class Descendants:
    """What was unshared stays at home under any other id: a copy, a renamed and edited note, or a skill made of it."""

    def __init__(self, index: Collection, standings: Standings) -> None:
        self._index = index
        self._standings = standings
        self._cleared: tuple[object, set[tuple[str, bytes]]] = None, set()

    def among(self, entries: Iterable[Entry], policy: Sharing) -> set[str]:
        """Of those that would travel with their project. One that is shared by its id was chosen knowingly."""
        withheld = policy.shares.withheld
        traces = {trace for id, trace in self._standings.traces.items() if id in withheld}
        if (withheld, traces) != self._cleared[0]:
            self._cleared = (withheld, traces), set()
        cleared, found = self._cleared[1], set()
        fingerprints = {trace.fingerprint for trace in traces}
        samples = [sample for trace in traces for sample in trace.phrases.split("\n")]
        for entry in entries if withheld else ():
            if (entry.id, entry.fingerprint) in cleared or entry.id in policy.shares.memories or policy.why_not(entry):
                continue
            with self._index.read() as snapshot:
                now = snapshot.catalog.by_id.get(entry.id)
                body = snapshot.body(now).strip() or now.description if now and not now.is_index else ""
            held = phrases(body)
            is_copy = entry.fingerprint.hex() in fingerprints or any(hold_most_of(held, sample) for sample in samples)
            if is_copy or withheld.intersection(entry.evidence):
                found.add(entry.id)
            elif now and now.fingerprint == entry.fingerprint:
                cleared.add((entry.id, entry.fingerprint))
        return found

"""What the daemon asks of each agent."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from bridged import operations as ops
from bridged.agents.moment import Moment, Remark

INDEX_FILE = "MEMORY.md"  # the note that lists the others of its folder

Role = Literal["agents", "memory", "linked"]  # a repository's folder for subagents; one that it names; from `link`
# Asks to hear when the entry at this path is made, removed or changed. A last part of `*` means any entry.
Expect = Callable[[str], None]


def is_index_file(name: str) -> bool:
    return name.lower() == INDEX_FILE.lower()


@dataclass(frozen=True)
class Root:
    """A folder of notes."""

    path: str
    name: str  # with a note's relative path, this gives its id; it survives a move of the agent's folder
    source: ops.Source
    project: str | None
    confined: bool = False  # a repository's own folder: whoever wrote the repository chose where its links lead

    @property
    def home(self) -> str:
        return self.project or self.path


@dataclass(frozen=True)
class Loaded:
    """The note whose start the client puts in a conversation by itself."""

    path: str
    head: Callable[[str], int]  # where that part of its text ends


class Agent(ABC):
    @abstractmethod
    def moment(self, call: ops.Hook) -> Moment | None:
        """What the hook was sent. None if it makes no sense."""

    @abstractmethod
    def reply(self, moment: Moment, remark: Remark) -> str:
        """What the hook prints."""

    def roots(self, expect: Expect, unreadable: dict[str, str]) -> Iterator[Root]:
        """The folders that it writes notes to, whether or not they exist."""
        return iter(())

    def common_folder(self) -> str | None:
        """One of those that every project writes to, and that is therefore every project's own."""
        return None

    def session_folders(
        self, slug: str, launched_in: str, known: Mapping[str, str]
    ) -> dict[str, tuple[str, Role] | None]:
        """By name, the further folders of a session that starts there; None for one that is no longer used."""
        return {}

    def loaded(self, slug: str, launched_in: str) -> Loaded | None:
        return None

"""What the daemon, `install` and `doctor` ask of each agent."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from bridged.agents.moment import HookCall, Moment, Remark, reply_to
from bridged.agents.step import Row, Transcript
from bridged.host.paths import Paths
from bridged.wire.records import Check, Source

INDEX_FILE = "MEMORY.md"  # the note that lists the others of its folder
MEMORY_FOLDER = "memory"  # holds the notes, in the folder that a client keeps for a project

Role = Literal["agents", "memory", "linked"]  # a repository's folder for subagents; one that it names; from `link`
Part = Literal["hooks", "mcp", "skills"]  # of what `install` puts in a client
# Asks to hear when the entry at this path is made, removed or changed. A last part of `*` means any entry.
Expect = Callable[[str], None]


def is_index_file(name: str) -> bool:
    return name.lower() == INDEX_FILE.lower()


@dataclass(frozen=True)
class Root:
    """A folder of notes."""

    path: str
    name: str  # with a note's relative path, this gives its id; it survives a move of the agent's folder
    source: Source
    project: str | None
    confined: bool = False  # a repository's own folder: whoever wrote the repository chose where its links lead
    left_out: tuple[str, ...] = ()  # the names in it that are not notes
    is_mixed: bool = False  # its files tell of every project at once, so no wall can part them

    @property
    def home(self) -> str:
        return self.project or self.path


@dataclass(frozen=True)
class Claim:
    """A folder of notes that a client keeps for the sessions launched in some directory."""

    path: str
    launched_in: str
    drafts: Sequence[str] = ()  # folders in it that hold what the user has yet to approve


@dataclass(frozen=True)
class Loaded:
    """The note whose start the client puts in a conversation by itself."""

    path: str
    head: Callable[[str], int]  # where that part of its text ends


@dataclass(frozen=True)
class AllowList:
    """The list, in the file of hooks, of the tools that a client runs without asking."""

    section: str
    key: str
    rule: str  # for one MCP tool, with {server} and {tool}


@dataclass(frozen=True)
class PolicyFile:
    """A file of our own that does the same, for a client that reads a folder of them."""

    path: Path
    rule: str


@dataclass(frozen=True)
class PlacedHook:
    """One of our hooks, as it stands in a client's settings."""

    event: str
    group: int
    index: int
    matcher: str | None
    handler: Mapping[str, Any]


@dataclass(frozen=True)
class Ban:
    """A setting that keeps a client from loading a part of bridged."""

    setting: str
    file: str | Path


@dataclass(frozen=True)
class Retention:
    """The setting, in the file of hooks, for how long a client keeps its transcripts."""

    keys: tuple[str, ...]
    chosen: object  # None while the client's default of 30 days holds
    ten_years: object


@dataclass(frozen=True)
class Footprint:
    """Where `install` puts bridged in a client. Each file is JSON or TOML, by its name, and one may serve twice."""

    prefix: str  # of the names of its receipt and backups, in the state folder
    hooks: Path
    events: Mapping[str, str | None]  # each with the tools that it is limited to
    ticks_per_second: int  # in a hook's timeout
    servers: Sequence[Path]  # the file of MCP servers that it reads, then any that it could have read instead
    servers_key: str
    server_options: Mapping[str, Any]  # what an entry needs beside its command
    skills: Path
    allow_list: AllowList | None = None
    policy: PolicyFile | None = None
    agent: str = ""  # the name that its hooks and MCP server give; none for Claude Code
    hook_options: Mapping[str, Any] = field(default_factory=dict)  # what a hook needs beside its command and timeout
    end_of_reply: str = ""  # the event that comes when a reply's calls are over, if the client has one
    has_comments: bool = False  # in its JSON
    # The file of MCP servers without the records that the user approved these hooks, for a client that keeps such.
    without_approvals: Callable[[dict[str, Any], Sequence[PlacedHook]], dict[str, Any]] | None = None


class Agent(ABC):
    title: str
    works_through_shell = False  # it reads files with commands, and does not say how a command exited
    index_limit = ""  # how much of an index file it loads, in words

    @abstractmethod
    def __init__(self, paths: Paths, home: Path | None = None) -> None:
        """`home` is its folder of settings, if that is not the one that the environment gives."""

    @abstractmethod
    def footprint(self) -> Footprint: ...

    @abstractmethod
    def moment(self, call: HookCall) -> Moment | None:
        """What the hook was sent. None if it makes no sense."""

    def reply(self, moment: Moment, remark: Remark) -> str:
        """What the hook prints."""
        return reply_to(moment, remark)

    def due(self, moment: Moment, remark: Remark | None) -> Remark | None:
        """What to say now. A client that can't take a remark at its moment may get it at a later one."""
        return remark

    def claims(self, expect: Expect) -> Iterator[Claim]:
        """The folders of notes that exist, and whose project only their launch directory tells."""
        return iter(())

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

    def instruction_files(self, top: str) -> list[str]:
        """Those that it puts in every conversation that is held in this checkout, whether or not they exist."""
        return []

    def loaded_head(self, text: str) -> int:
        """Where the part of an index file that it loads ends."""
        return len(text)

    def may_keep_notes_at(self, path: Path) -> bool:
        """For any project, known or not."""
        return False

    def typed_and_pasted(self, prompt: str) -> tuple[str, str]:
        """The user's own part of a prompt."""
        return prompt, ""

    def transcripts(self) -> Iterator[Transcript]:
        return iter(())

    def row_in(self, line: bytes) -> Row | None:
        """What one line of a transcript tells. None if it is broken, or of an unknown kind."""
        return None

    def resuming(self, session: str) -> list[str]:
        """The command that takes a conversation up again, in the folder where it was launched."""
        return []

    def retention(self) -> Retention | None:
        """None if it deletes no transcripts."""
        return None

    def setting(self, *keys: str) -> tuple[Any, str | None]:
        """As a session launched here would see it, and the file that decides it. Variables are under "env"."""
        return None, None

    def variable(self, name: str) -> tuple[str, str]:
        """Its value in lower case, and where it is set."""
        value, file = self.setting("env", name)
        return str(value if file else os.environ.get(name, "")).lower(), file or "this shell's environment"

    def bans(self, part: Part, plugin: str = "") -> Iterator[Ban]:
        """On that part as `install` writes it, or as that plugin brings it."""
        return iter(())

    def server_bans(self, name: str, command: Sequence[str]) -> Iterator[Ban]:
        """On one MCP server in the user's settings."""
        return iter(())

    def hook_checks(self, hooks: Sequence[PlacedHook]) -> Iterator[Check]:
        """For `install` and `doctor`: what else keeps it from running these hooks."""
        return iter(())

    def checks(self, nameable: Callable[[str], bool]) -> Iterator[Check]:
        """For `doctor`, beside those of the hooks and the MCP server. They may name only `nameable` projects."""
        return iter(())

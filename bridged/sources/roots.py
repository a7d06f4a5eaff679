"""The folders that hold memory."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bridged.config import Config
from bridged.decoding import decode
from bridged.operations import Source
from bridged.sources.claude_settings import memory_directory
from bridged.text.document import Place

# Asks to hear when the entry at this path is made, removed or changed. A last part of `*` means any entry.
Expect = Callable[[str], None]


def real_path(path: str) -> str:
    """A link that is removed while it is followed leads nowhere. Its removal is an event, so we will look again."""
    try:
        return os.path.realpath(path)
    except OSError:
        return ""


@dataclass(frozen=True)
class Root:
    path: str
    name: str  # with a note's relative path, this gives its id; it survives a move of Claude Code's folder
    source: Source
    project: str | None
    confined: bool = False  # a repository's own folder: whoever wrote the repository chose where its links lead

    @property
    def home(self) -> str:
        """What decides who sees its notes."""
        return self.project or self.path

    def place_of(self, folder: str) -> Place:
        return Place(self.home) if folder == self.path else Place(self.home, self.path, folder)

    def holds(self, path: str) -> bool:
        return (real_path(path) + "/").startswith(self.path + "/")


@dataclass(frozen=True)
class Known:
    """What has been learned of the user's projects, beyond what Claude Code's folder shows."""

    roots: Sequence[Root]
    links: Mapping[str, str]  # an old slug, and the project that it has joined


def read_settings(path: str, unreadable: dict[str, str] | None = None) -> dict[str, Any]:
    """One of Claude Code's settings files. Like Claude Code, we take a broken one as empty."""
    if not os.path.isfile(path):
        return {}
    text = ""
    try:
        with open(path, "rb") as file:
            settings = json.loads(text := decode(file.read()))
    except (OSError, ValueError, RecursionError) as error:
        if unreadable is not None and "autoMemoryDirectory" in text:
            unreadable[path] = f"it names autoMemoryDirectory and is not valid JSON: {error}"
        return {}
    return settings if isinstance(settings, dict) else {}


def discover(claude: str, config: Config, known: Known, expect: Expect, unreadable: dict[str, str]) -> list[Root]:
    """The roots that exist now. Each path is expected before it is looked at, so that no change falls between."""
    roots = []
    for root in _project_roots(claude, known.links, expect, unreadable):
        expect(root.path)
        if os.path.lexists(root.path) or not os.access(os.path.dirname(root.path), os.X_OK):
            roots.append(root)
    # Two projects may each claim a folder. One that no project claims is taken once.
    seen = {(real_path(root.path), owner) for root in roots for owner in (root.project, None)}
    for root in (*known.roots, *_other_roots(claude, config, expect, unreadable)):
        expect(root.path)
        if os.path.lexists(root.path) and (real := real_path(root.path), root.project) not in seen:
            seen |= {(real, root.project), (real, None)}
            roots.append(root)
    return roots


def possible_folders(claude: str, config: Config, known: Known) -> list[str]:
    """Where notes would be read from, whether or not it exists yet."""
    roots = (*known.roots, *_other_roots(claude, config, lambda _: None, {}))
    return [os.path.join(claude, "projects"), *(root.path for root in roots)]


def _project_roots(claude: str, links: Mapping[str, str], expect: Expect, unreadable: dict[str, str]) -> Iterator[Root]:
    projects = os.path.join(claude, "projects")
    expect(projects)
    expect(os.path.join(projects, "*"))
    try:
        slugs = sorted(os.listdir(projects))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        unreadable[projects] = error.strerror or str(error)
        return
    for slug in slugs:
        if os.path.isdir(os.path.join(projects, slug)):
            yield Root(
                os.path.join(projects, slug, "memory"), f"projects/{slug}/memory", "claude-code", links.get(slug, slug)
            )


def _other_roots(claude: str, config: Config, expect: Expect, unreadable: dict[str, str]) -> Iterator[Root]:
    yield Root(os.path.join(claude, "agent-memory"), "agent-memory", "auto-memory", None)
    expect(settings := os.path.join(claude, "settings.json"))
    for folder in (memory_directory(read_settings(settings, unreadable)), *config.sources.folders):
        if folder:
            path = os.path.normpath(os.path.expanduser(folder))
            yield Root(path, path, "auto-memory", None)

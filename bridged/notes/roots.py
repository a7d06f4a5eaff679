"""The folders that hold notes."""

import os
from collections.abc import Iterable
from dataclasses import replace

from bridged.agents.agent import Agent, Expect, Root
from bridged.host.config import Config
from bridged.host.repositories import real_path
from bridged.index.document import Place
from bridged.projects.registry import Projects


def possible_roots(
    agents: Iterable[Agent], projects: Projects, config: Config, expect: Expect, unreadable: dict[str, str]
) -> list[Root]:
    """Whether or not they exist. Projects' own come first."""
    roots = [
        replace(root, project=projects.current_name(root.project)) if root.project else root
        for agent in agents
        for root in agent.roots(expect, unreadable)
        if not (root.is_mixed and config.groups)
    ]
    configured = (os.path.normpath(os.path.expanduser(folder)) for folder in config.sources.folders)
    roots += [*projects.roots(), *(Root(path, path, "auto-memory", None) for path in configured)]
    return sorted(roots, key=lambda root: not root.project)


def existing_roots(possible: Iterable[Root], expect: Expect) -> list[Root]:
    """Each path is expected before it is looked at, so that no change falls between."""
    roots: list[Root] = []
    seen: set[tuple[str, str | None]] = set()
    for root in possible:
        expect(root.path)
        is_agents_own = root.source == "claude-code"
        if os.path.lexists(root.path) or (is_agents_own and not os.access(os.path.dirname(root.path), os.X_OK)):
            # Two projects may each claim a folder. One that no project claims is taken once.
            if (real := real_path(root.path), root.project) not in seen or is_agents_own:
                roots.append(root)
            seen |= {(real, root.project), (real, None)}
    return roots


def place_of(root: Root, folder: str) -> Place:
    return Place(root.home) if folder == root.path else Place(root.home, root.path, folder)


def is_inside(root: Root, path: str) -> bool:
    return (real_path(path) + "/").startswith(root.path + "/")

"""Which project each working folder belonged to, and when.

The disk only tells for a folder that still exists, and as it is now. A worktree is removed, a nested repository is
deleted, and a path is used again for another project, so every answer that the disk gives is written down.
"""

import contextlib
import os
import re
import sqlite3
import time

from bridged.host.repositories import require_access, root_of, worktrees_of
from bridged.projects.records import ProjectRecords
from bridged.store.memory_db import MemoryDb

_USUAL_WORKTREE = re.compile(r"/(?:\.claude/worktrees|\.worktrees)/.*")


class Workplaces:
    def __init__(self, memory: MemoryDb, records: ProjectRecords) -> None:
        self._memory = memory
        self._records = records
        self.reload()

    def reload(self) -> None:
        known: dict[str, list[tuple[float, str]]] = {}
        for folder, since, root in self._memory.read("SELECT * FROM workplaces ORDER BY since"):
            known.setdefault(folder, []).append((since, root))
        self._known = known

    def look_at(self, folder: str) -> None:
        if not os.path.isdir(folder):
            require_access(folder)  # or one that the system hides would be taken to have gone
            return
        root, earlier = root_of(folder), self._known.get(folder, [])
        if earlier and earlier[-1][1] == root:
            return
        since = time.time() if earlier else 0
        with contextlib.suppress(OSError):  # a checkout that was made here earlier has been this project's since then
            since = since and max(os.path.getmtime(os.path.join(folder, ".git")), earlier[-1][0] + 1)
        self._known[folder] = [*earlier, (since, root)]
        with contextlib.suppress(sqlite3.Error, UnicodeError):  # on a full disk, it is known until the next start
            self._memory.write("INSERT OR REPLACE INTO workplaces VALUES (?, ?, ?)", folder, since, root)

    def roots_of(self, folder: str) -> list[tuple[float, str]]:
        """Each with the time from which it held. Nothing for a folder that has gone unseen, even inside a repository,
        since it may have been a repository of its own.
        """
        self.look_at(folder)
        if known := self._known.get(folder):
            return known
        if (around := without_worktree(folder)) != folder:
            return self.roots_of(around)
        roots = [root for paths in self._records.places.values() for root in paths]
        # git remembers a worktree that was only deleted, until it is pruned.
        owners = (root for root in roots if root == folder or any(is_within(folder, top) for top in worktrees_of(root)))
        return [(0, owner)] if (owner := next(owners, None)) else []


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def without_worktree(folder: str) -> str:
    """The repository's folder, if this is in one of the usual places for its worktrees."""
    return _USUAL_WORKTREE.sub("", folder)

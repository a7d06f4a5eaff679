"""Which project each working folder belonged to, and when.

The disk only tells for a folder that still exists, and as it is now. A worktree is removed, a nested repository is
deleted, and a path is used again for another project, so every answer that the disk gives is written down.

Another repository may also be cloned at a project's own path. So the records of `ROOT/.git/HEAD`, which is no folder,
say which checkout stood there: when it was made, a commit of it, and its remote.
"""

import contextlib
import os
import re
import sqlite3
import time
from functools import cache
from itertools import pairwise
from pathlib import Path

from bridged.host.git import Git, Unfinished
from bridged.host.paths import head_of
from bridged.host.repositories import Refused, remote_of, require_access, root_of, worktrees_of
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
        self._seen: dict[str, tuple[int, float]] = {}  # by root: when its .git had changed, and when we looked

    def look_at(self, folder: str) -> None:
        if not os.path.isdir(folder):
            require_access(folder)  # or one that the system hides would be taken to have gone
            return
        root, earlier = root_of(folder), self._known.get(folder, [])
        with contextlib.suppress(OSError, Refused):  # it is no repository, or one that is just being removed
            self._look_at_checkout(root)
        if earlier and earlier[-1][1] == root:
            return
        since = time.time() if earlier else 0
        with contextlib.suppress(OSError):  # a checkout that was made here earlier has been this project's since then
            since = since and max(os.path.getmtime(os.path.join(folder, ".git")), earlier[-1][0] + 1)
        self._record(folder, since, root)

    def _record(self, path: str, since: float, what: str) -> None:
        self._known[path] = sorted((dict(self._known.get(path, ())) | {since: what}).items())
        with contextlib.suppress(sqlite3.Error, UnicodeError):  # on a full disk, it is known until the next start
            self._memory.write("INSERT OR REPLACE INTO workplaces VALUES (?, ?, ?)", path, since, what)

    def _look_at_checkout(self, root: str) -> None:
        since, earlier = self._known.get(f"{root}/.git/HEAD", [(time.time(), "")])[-1]
        changed, (was_changed, seen) = os.stat(f"{root}/.git").st_ctime_ns, self._seen.get(root, (0, since))
        if changed != was_changed:
            made = min((each.stat().st_mtime for each in Path(root, ".git").iterdir()), default=0)
            commit = head_of(f"{root}/.git/logs/HEAD", 200).partition(b" ")[2].partition(b" ")[0]
            checkout = f"{made} {commit.decode() if commit.isalnum() else ''} {remote_of(root) or ''}"
            if (is_new := not earlier.startswith(f"{made} ")) and earlier:
                oldest = min(made, *(each.lstat().st_ctime for each in Path(root).iterdir()))
                if made < seen:  # it was moved here
                    since = max(seen, os.path.getctime(root))
                elif oldest > seen:  # otherwise `git init` was run again among the same files
                    since = oldest
            if checkout != earlier and (commit or is_new):  # one that is being removed may have lost its log
                self._record(f"{root}/.git/HEAD", since, checkout)
        self._seen[root] = changed, time.time()

    def times_of_others(self, root: str) -> list[tuple[float, float]]:
        """When a repository other than the present one stood at this path."""
        with contextlib.suppress(OSError, Refused):
            self._look_at_checkout(root)
        known = self._known.get(f"{root}/.git/HEAD", [])
        return [
            (start if at else 0, end)
            for at, ((start, checkout), (end, _)) in enumerate(pairwise(known))
            if not _are_one_repository(root, checkout, known[-1][1])
        ]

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


@cache
def _are_one_repository(root: str, earlier: str, present: str) -> bool:
    """A fork, or one that has been renamed, has another remote but the same commits."""
    _, commit, remote = earlier.split(" ", 2) if earlier.count(" ") > 1 else ("", "", "")
    if remote and present.endswith(f" {remote}"):
        return True
    with contextlib.suppress(Unfinished):
        return commit.isalnum() and Git(root)("rev-list", "-1", commit, "--").code == 0
    return False


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def without_worktree(folder: str) -> str:
    """The repository's folder, if this is in one of the usual places for its worktrees."""
    return _USUAL_WORKTREE.sub("", folder)

"""A repository's default branch: the paths that it has, those that it lost, and where they went."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bridged.host.git import Git, Output, Unfinished
from bridged.host.repositories import git_folder

_USUAL_NAMES = ("main", "master", "trunk", "develop")
_MAX_COMMITS, _MAX_UNMERGED, _MAX_BRANCHES = 20_000, 2000, 20
_MAX_MOVES = 10  # of one file
_RENAME_LIMIT = 2000  # files in one commit; beyond it git pairs only those that are unchanged
_SAMPLE = 12  # of a folder's files, which say where it went
_DIFF = ("-r", "-z", "--raw", "--no-ext-diff", "--no-textconv")


@dataclass(frozen=True)
class Commit:
    id: str
    time: int


def stamp_of(root: str) -> tuple[int, ...]:
    """It changes when a branch does, since git replaces a ref's file. It takes no process to tell."""
    folder = git_folder(root)[0] if os.path.exists(os.path.join(root, ".git")) else root
    paths = [os.path.join(folder, name) for name in ("HEAD", "packed-refs", "reftable", "shallow")]
    paths += [each for kind in ("heads", "remotes") for each, _, _ in os.walk(os.path.join(folder, "refs", kind))]
    return tuple(map(_modified, paths))


def _modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def _with_folders(path: str) -> Iterator[str]:
    yield path
    while path := path.rpartition("/")[0]:
        yield f"{path}/"


class TrackedPaths:
    """From the top of the repository. A folder's ends with a slash."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[self._name(path)].append(path)

    @staticmethod
    def _name(path: str) -> str:
        return path.rstrip("/").rpartition("/")[2]

    def __contains__(self, path: str) -> bool:
        return path in self._by_name.get(self._name(path), ())

    def ending_in(self, tail: str) -> list[str]:
        """The files and folders that it could mean, seen from some folder."""
        tails = (f"/{tail}", f"/{tail}/")
        return [path for path in self._by_name.get(self._name(tail), ()) if f"/{path}".endswith(tails)]


class Trunk:
    """Each part is read when it is first needed, which raises Unfinished if it can't be."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._renames: dict[Commit, dict[str, str]] = {}

    @cached_property
    def _tips(self) -> list[str]:
        """The default branch's last commit. If no branch is that, HEAD's and then every local one's."""
        listed = self._git("for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads", "refs/remotes")
        if listed.code != 0:
            raise Unfinished("git can't read the repository")
        refs = {name: (id, target) for name, id, target in (line.split(" ") for line in listed.text.split("\n")[:-1])}
        heads = [name for name in refs if name.startswith("refs/remotes/") and name.endswith("/HEAD") and refs[name][1]]
        head = min(heads, key=lambda name: name != "refs/remotes/origin/HEAD", default=None)
        remote = head.removesuffix("HEAD") if head else "refs/remotes/origin/"
        for name in (*([refs[head][1].removeprefix(remote)] if head else []), *_USUAL_NAMES):
            tips = [refs[ref][0] for ref in (f"refs/heads/{name}", remote + name) if ref in refs]
            if tips:  # the local one, unless it has only fallen behind
                return [tips[-1] if len(set(tips)) > 1 and self._precedes(*tips) else tips[0]]
        current = self._git("rev-parse", "--verify", "--quiet", "HEAD").text.split()
        local = [id for name, (id, _) in refs.items() if name.startswith("refs/heads/")]
        return list(dict.fromkeys([*current, *local[:_MAX_BRANCHES]])) if current else []

    def _precedes(self, *commits: str) -> bool:
        return self._git("merge-base", "--is-ancestor", *commits).code == 0

    @cached_property
    def present(self) -> TrackedPaths:
        paths: set[str] = set()
        for tip in self._tips:
            if (listed := self._git("ls-tree", "-r", "-z", "--full-tree", "--name-only", tip)).code != 0:
                raise Unfinished("git can't list the files")  # and with some missing, they would seem gone
            paths.update(each for path in listed.records for each in _with_folders(path))
        return TrackedPaths(paths)

    @cached_property
    def deletions(self) -> dict[str, Commit]:
        """The last deletion of each file, and of any file in each folder. If time runs out, the newest of them."""
        last: dict[str, Commit] = {}
        for commit, path in self._changes("D", f"--max-count={_MAX_COMMITS}", self._tips[0]) if self._tips else ():
            for each in _with_folders(path):
                last.setdefault(each, commit)
        return last

    @cached_property
    def deleted(self) -> TrackedPaths:
        return TrackedPaths(self.deletions)

    @cached_property
    def _unmerged(self) -> dict[str, Commit]:
        added: dict[str, Commit] = {}
        others = (f"--max-count={_MAX_UNMERGED}", "--branches", "--remotes", "--not", self._tips[0])
        for commit, path in self._changes("A", *others):
            for each in _with_folders(path):
                added.setdefault(each, commit)
        return added

    def _changes(self, kind: str, *revisions: str) -> Iterator[tuple[Commit, str]]:
        lines = self._git("rev-list", "--timestamp", "--date-order", *revisions, "--").text.split("\n")[:-1]
        commits = {id: Commit(id, int(time)) for time, id in map(str.split, lines)}
        given = "".join(f"{id}\n" for id in commits)
        output = self._git("diff-tree", "--stdin", *_DIFF, "-c", "--no-renames", f"--diff-filter={kind}", given=given)
        records, commit = iter(output.records), None
        for record in records:
            if not record.startswith(":"):
                commit = commits.get(record)
            elif (path := next(records, None)) and commit:
                yield commit, path

    def has(self, path: str) -> bool:
        """Or may have, inside what is now a submodule or a link."""
        return path in self.present or any(each.rstrip("/") in self.present for each in _with_folders(path))

    def is_back_on_a_branch(self, path: str) -> bool:
        """A branch that merely began before the deletion has not brought it back."""
        added = self._unmerged.get(path)
        return bool(added and self._precedes(self.deletions[path].id, added.id))

    def ignored(self, paths: Sequence[str]) -> set[str]:
        """Or may be: git refuses a path beyond a link in the checkout, and then answers for none that follow it."""
        linked = {path for path in paths if any(map(self._is_link, _with_folders(path)))}
        given = "".join(f"./{path}\0" for path in paths if path not in linked)
        found = self._git("check-ignore", "--no-index", "--stdin", "-z", given=given) if given else Output("", 0)
        return linked | {path.removeprefix("./") for path in found.records}

    def _is_link(self, folder: str) -> bool:
        return folder.endswith("/") and os.path.islink(os.path.join(self._git.root, folder.rstrip("/")))

    def destination(self, path: str) -> str | None:
        """Where it is now, if git takes its deletion for a move."""
        if path.endswith("/"):
            return self._folder_destination(path)
        for _ in range(_MAX_MOVES):
            if not (commit := self.deletions.get(path)) or not (path := self._renames_in(commit).get(path, "")):
                return None
            if path in self.present:
                return path
        return None

    def _folder_destination(self, folder: str) -> str | None:
        """Most of its last files must have gone there, and kept their names."""
        last = self.deletions[folder]
        files = [path for path, commit in self.deletions.items() if commit is last and path.startswith(folder)]
        files = [path for path in files if not path.endswith("/")]
        files = files[:: len(files) // _SAMPLE + 1]
        votes: Counter[str] = Counter()
        for path in files:
            if (moved := self.destination(path)) and moved.endswith(tail := path[len(folder) - 1 :]):
                votes[posixpath.join(moved.removesuffix(tail), "")] += 1
        return next((where for where, count in votes.items() if 2 * count > len(files)), None)

    def _renames_in(self, commit: Commit) -> dict[str, str]:
        if commit not in self._renames:
            options = (*_DIFF, "--no-commit-id", "--diff-filter=R", f"-l{_RENAME_LIMIT}")
            if (output := self._git("diff-tree", *options, "-M", commit.id)).code != 0:
                output = self._git("diff-tree", *options, "-M100%", commit.id)  # a partial clone lacks the contents
            self._renames[commit] = dict(zip(output.records[1::3], output.records[2::3], strict=False))
        return self._renames[commit]

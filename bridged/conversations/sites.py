"""The folders that conversations were held in: whose each is, and whether the user has left it out."""

import contextlib
import os
import re
from functools import cache
from itertools import accumulate, pairwise
from pathlib import PurePath
from typing import NamedTuple

from bridged.agents.claude_code.slugs import chosen_slug
from bridged.agents.step import READS, Step, Transcript
from bridged.cues.failures import error_head, error_lines
from bridged.host.repositories import Refused, root_of
from bridged.index.document import Bookmark, Place
from bridged.notes.exclusions import Exclusions
from bridged.projects.registry import Projects
from bridged.projects.workplaces import is_within, without_worktree

_WORD = re.compile(r"(?:\\ |[^\s;&|<>()=:`'\"])+")
_QUOTED = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'")
_PUNCTUATION = re.compile(r"(?<=\w)[.,?!]+$")
_WORDED = ("command", "errand", "task")  # the steps whose text is more than a path
_HOME = re.compile(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)")
_MAX_MOVES = 4  # of one command, from folder to folder


class Site(NamedTuple):
    root: str  # of its project; empty if that is unknown
    group: str | None
    is_excluded: bool


class Sites:
    """As they are during one pass."""

    def __init__(self, projects: Projects, exclusions: Exclusions) -> None:
        self._projects = projects
        self._exclusions = exclusions
        self._roots: dict[str, list[tuple[float, str]]] = {}
        self._sites: dict[tuple[str, str], Site] = {}
        self._fence = cache(self._find_fence)

    def launch_folder(self, transcript: Transcript, cwd: str) -> str:
        """The first row may be from after a `cd`, so the client's name for the folder picks among those around it."""
        folders = map(str, (PurePath(cwd), *PurePath(cwd).parents))
        return next((each for each in folders if self._projects.is_named_after(transcript.project, each)), cwd)

    def project(self, transcript: Transcript, mark: Bookmark) -> str | None:
        if not transcript.project.startswith("-") and (chosen := chosen_slug(transcript.project)):
            return self._projects.current_name(chosen)
        root = self.site(mark.cwd, mark).root or without_worktree(mark.cwd)
        return self._projects.current_name(self._projects.name_for(root)) if root else None

    def place(self, transcript: Transcript, mark: Bookmark) -> Place:
        folder = mark.folder or mark.cwd
        if mark.folder and not self._projects.group_at(folder):
            folder = self.site(folder, mark).root or folder  # a worktree is in its repository's group
        return Place(self.project(transcript, mark), self.site(mark.cwd, mark).root, folder, is_conversation=True)

    def site(self, folder: str, mark: Bookmark) -> Site:
        """A folder that has gone from inside the one that the conversation was launched in counts as that."""
        if not folder:
            return Site("", None, False)
        if folder not in self._roots:
            self._roots[folder] = self._projects.workplaces.roots_of(folder)
        root = next((root for since, root in reversed(self._roots[folder]) if since <= mark.began), "")
        if not root and folder != mark.cwd and is_within(folder, mark.cwd):
            root = self.site(mark.cwd, mark).root
        if (folder, root) not in self._sites:
            self._sites[folder, root] = self._look_at(folder, root)
        return self._sites[folder, root]

    def _look_at(self, folder: str, root: str) -> Site:
        projects = self._projects
        project = projects.current_name(projects.name_for(root or folder))
        earlier = (path for path in projects.paths().get(project, ()) if not os.path.isdir(path))
        notes = projects.folder_of(project)
        is_excluded = any(self._exclusions.cover_all_in(each, notes) for each in (folder, root or folder, *earlier))
        is_excluded = is_excluded or self._exclusions.cover(os.path.join(notes, "\1.md"), notes)
        return Site(root, projects.group_at(folder) or projects.group_at(root or folder), is_excluded)

    def fenced_folder(self, step: Step, cwd: str, mark: Bookmark) -> str:
        """The top of an excluded folder, or of another group's, that a call names, or what is kept of its error."""
        projects = self._projects
        if not (projects.walled or projects.has_exclusions):
            return ""
        if step.kind == "error" or (step.kind == "result" and error_lines(step.text)):
            words = _paths_in(error_head(step.text))
        elif step.kind in (*_WORDED, "edit", *READS):
            words = _paths_in(step.text) if step.kind in _WORDED else [step.text]
        else:
            return ""
        if (start := step.cwd or cwd) != cwd:
            words.append(".")
        paths = (os.path.normpath(os.path.join(start or "/", word.replace("\0", "")[:1000])) for word in words)
        for path in sorted(paths, key=lambda path: (not self._fence(path)[0], path)):
            is_excluded, group = fence = self._fence(path)
            if is_excluded or group not in (None, self.site(cwd, mark).group):
                return next(top for top in map(str, (*PurePath(path).parents[::-1], path)) if self._fence(top) == fence)
        return ""

    def _find_fence(self, path: str) -> tuple[bool, str | None]:
        root = path
        with contextlib.suppress(Refused, ValueError):  # a worktree goes with its repository
            root = root_of(path)
        is_excluded = any(self._exclusions.cover_all_in(each, self._projects.claude) for each in {path, root})
        return is_excluded, None if is_excluded else self._projects.group_at(path) or self._projects.group_at(root)

    def excludes_file(self, transcript: Transcript) -> bool:
        """By its own path, or along with all of the notes beside it."""
        notes = self._projects.folder_of(transcript.project) if transcript.project else os.path.dirname(transcript.path)
        return any(self._exclusions.cover(path, notes) for path in (transcript.path, os.path.join(notes, "\1.md")))


def _paths_in(command: str) -> list[str]:
    """Whatever could be one, also inside a quoted script."""
    command = command[:4000]
    words = [word.replace("\\ ", " ") for word in _WORD.findall(command.replace('HOME"', "HOME"))]
    words += (each[1:-1] for each in _QUOTED.findall(command))
    words = [_HOME.sub(lambda _: os.path.expanduser("~"), _PUNCTUATION.sub("", word)) for word in words]
    entered = [word for before, word in pairwise(words) if before in ("cd", "pushd", "-C")]
    starts = accumulate(entered[:_MAX_MOVES], os.path.join, initial="")
    return [*entered, *(os.path.join(start, word) for start in starts for word in words if "/" in word)]

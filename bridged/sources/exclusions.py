"""What the user has left out. In doubt a glob matches: in any letter case, and through links."""

import fnmatch
import os
import re
from collections.abc import Iterable

from bridged.agents.agent import MEMORY_FOLDER
from bridged.repositories import folded, real_path


class Exclusions:
    """A glob matches a whole path or any trailing part of one, such as `drafts/*` or `*.private.md`."""

    def __init__(self, globs: Iterable[str]) -> None:
        self.used: set[str] = set()
        self._patterns = {written: _pattern(written) for written in globs}

    def match(self, path: str) -> bool:
        caseless = folded(path) if self._patterns else ""
        matching = [written for written, pattern in self._patterns.items() if pattern.match(caseless)]
        self.used.update(matching)
        return bool(matching)

    def cover(self, path: str, root: str) -> bool:
        """Whether they match it, where it leads, or a folder on the way there from the one that holds the root."""
        if not self._patterns:
            return False
        top = os.path.dirname(root) if os.path.basename(root) == MEMORY_FOLDER else root
        for each in {path, real_path(path) or path}:
            above = min(os.path.commonpath([each, os.path.dirname(top)]), os.path.dirname(top), key=len)
            while len(each) > len(above):
                if self.match(each):
                    return True
                each = os.path.dirname(each)
        return False


def _pattern(written: str) -> re.Pattern[str]:
    glob = os.path.expanduser(written.strip()).removeprefix("./").removeprefix("**/").rstrip("/")
    # A name may hold brackets, and `a/**/b` also means `a/b`.
    readings = {glob, glob.replace("[", "[[]"), glob.replace("/**/", "/")}
    forms = ("{}", "{}/*", "*/{}") if glob.startswith("/") else ("{}", "*/{}")
    return re.compile("|".join(fnmatch.translate(folded(form.format(each))) for each in readings for form in forms))

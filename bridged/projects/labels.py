"""Where a project is on this machine, and what to call it for a person: `shop`, and not `-home-dev-shop`."""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from bridged.agents.claude_code.slugs import slug_of
from bridged.secrets.filenames import printable

_MAX_FOLDERS_READ = 50
_HOME = re.compile(r"-(?:(?:home|Users)-[^-]+|root)-+")
_RESERVED = ("global", "", ".", "..")


def folders_named(slug: str) -> list[str]:
    """A slug can't be read backwards, so this walks down from the root, into the folders that its start could mean."""
    found: list[str] = []
    waiting = ["/"]
    for _ in range(_MAX_FOLDERS_READ):
        if not waiting:
            break
        with contextlib.suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if f"{slug}-".startswith(f"{(own := slug_of(entry.path))}-") and entry.is_dir():
                    (found if own == slug else waiting).append(entry.path)
    return found


_found = lru_cache(maxsize=2048)(folders_named)


def labels(paths: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Takes each slug's known folders. A name that may mean several projects gives way to a path, or to the slug."""
    named = [os.path.basename(path).lower() for its in paths.values() for path in its]
    unplaced = [slug.lower() for slug, its in paths.items() if not its]
    home = os.path.expanduser("~")

    def label(slug: str) -> str:
        folder = next(iter(paths[slug] or _found(slug)), "")
        name = os.path.basename(folder) or (slug[start.end() :] if (start := _HOME.match(slug)) else slug)
        ending = "-" + slug_of(name).lower()
        meanings = named.count(name.lower()) + sum(each.endswith(ending) for each in unplaced)
        if meanings == 1 and folder != home and name.lower() not in _RESERVED:
            return name
        return ("~" + folder[len(home) :] if f"{folder}/".startswith(f"{home}/") else folder) or slug

    return {slug: printable(label(slug)) for slug in paths}

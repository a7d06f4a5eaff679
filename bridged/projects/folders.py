"""Where a project is on this machine, even if no session has said so yet."""

import contextlib
import os

from bridged.agents.claude_code.slugs import slug_of

_MAX_FOLDERS_READ = 50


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

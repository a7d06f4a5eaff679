"""What an edit that is about to be made would add."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bridged.agents.moment import Moment
from bridged.host.paths import head_of

_MAX_FILE_BYTES = 4 << 20


def before_edit(moment: Moment, arguments: Mapping[str, Any]) -> Moment:
    """For a tool that takes a file, and either its whole content or old and new texts."""
    path = os.path.join(moment.cwd, str(arguments.get("file_path") or arguments.get("notebook_path") or ""))
    edits = (
        [each for each in listed if isinstance(each, dict)]
        if isinstance(listed := arguments.get("edits"), list)
        else [arguments]
    )
    new = "\n".join(
        str(each.get("new_string") or each.get("content") or each.get("new_source") or "") for each in edits
    )
    old = "\n".join(str(each.get("old_string") or "") for each in edits)
    if "content" in arguments and "\0" not in path:
        old = head_of(path, _MAX_FILE_BYTES).decode(errors="replace")
    return replace(moment, trigger="edit", path=path, added=((path, lines_added(old, new)),))


def lines_added(old: str, new: str) -> str:
    """One that is only moved or indented is not added."""
    before, after = (Counter(map(str.strip, text.splitlines())) for text in (old, new))
    return "\n".join(after - before)

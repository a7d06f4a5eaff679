"""Why a note that the page has shown can't be shown any more. The daemon only knows that it has no such id."""

import os
from collections.abc import Callable

from bridged.wire.errors import BridgedError, NotFound
from bridged.wire.protocol import Message

_HIDDEN = (
    "its file is still there, but it can't be read, is excluded or is in another group. Health lists what is skipped"
)


class Shown:
    def __init__(self) -> None:
        self._paths: dict[str, str] = {}  # by the id that was asked for

    def memory(self, id: object, fetch: Callable[[], Message]) -> Message:
        try:
            memory = fetch()
        except NotFound:
            if not (path := self._paths.get(str(id))):
                raise
            if os.path.lexists(path):
                raise BridgedError(_HIDDEN, "hidden") from None
            folder, name = os.path.split(path)
            lost = (
                f"there is no longer a file {name} in its folder"
                if os.path.isdir(folder)
                else f"the folder {folder} has gone"
            )
            raise BridgedError(
                f"{lost}. If it was moved to where bridged looks, a search finds it", "deleted"
            ) from None
        if memory["path"] and memory["source"] != "brain":
            self._paths[str(id)] = memory["path"]
        return memory

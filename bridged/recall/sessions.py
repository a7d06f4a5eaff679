"""What each conversation has been handed, and the recent recalls.

This is disposable and bounded. It reaches the disk only when the daemon stops, with no text of a prompt or a note.
"""

import contextlib
import threading
import time
from collections import deque
from pathlib import Path

import msgspec
from msgspec import field

_MAX_CONVERSATIONS = 500
_MAX_RECALLS = 300
_MAX_TASK_CHARACTERS = 20_000
_TASK_SECONDS = 60


class Conversation(msgspec.Struct):
    given: set[bytes] = field(default_factory=set)  # by content, so a changed note comes again and a copy does not
    pointed_to: set[bytes] = field(default_factory=set)  # matches in other projects that have had their one line
    characters: int = 0


class Given(msgspec.Struct, frozen=True):
    id: str
    confidence: float
    why: dict[str, float]


class PastRecall(msgspec.Struct, frozen=True):
    time: float
    event: str
    session: str
    project: str | None
    given: list[Given]
    elsewhere: bool
    characters: int


_Saved = tuple[dict[str, Conversation], list[PastRecall]]


class Sessions:
    def __init__(self, path: str) -> None:
        self.lock = threading.RLock()
        self._path = Path(path)
        try:
            self._by_key, recalls = msgspec.msgpack.decode(self._path.read_bytes(), type=_Saved)
        except (OSError, ValueError, msgspec.DecodeError):
            self._by_key, recalls = {}, []
        self._tasks: deque[tuple[float, str, str]] = deque(maxlen=64)  # never saved
        self.recalls = deque(recalls, _MAX_RECALLS)

    def get(self, session: str, agent: str) -> Conversation:
        """A subagent has its own."""
        key = f"{session[:100]}/{agent[:100]}"
        with self.lock:
            self._by_key[key] = conversation = self._by_key.pop(key, None) or Conversation()
            if len(self._by_key) > _MAX_CONVERSATIONS:
                del self._by_key[next(iter(self._by_key))]
        return conversation

    def reset(self, session: str, agent: str) -> None:
        with self.lock:
            self._by_key.pop(f"{session[:100]}/{agent[:100]}", None)

    def expect_subagent(self, key: str, task: str) -> None:
        with self.lock:
            self._tasks.append((time.monotonic(), key, task[:_MAX_TASK_CHARACTERS]))

    def task_of_subagent(self, key: str) -> str:
        """Subagents of one type that are launched together start in the order that they were asked for."""
        with self.lock:
            for waiting in list(self._tasks):
                asked, its_key, task = waiting
                stale = time.monotonic() - asked > _TASK_SECONDS  # a launch that the user refused
                if stale or its_key == key:
                    self._tasks.remove(waiting)
                    if not stale:
                        return task
        return ""

    def save(self) -> None:
        with self.lock, contextlib.suppress(OSError):
            self._path.write_bytes(msgspec.msgpack.encode((self._by_key, list(self.recalls))))

"""Which Gemini sessions have a subagent at work. Its events look like its parent's, so only their order tells."""

import threading
import uuid

_MAX_SESSIONS = 100


class Subagents:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._at_work: dict[str, list[str]] = {}  # by session, an id for each

    def began(self, session: str) -> None:
        with self._lock:
            self._at_work.setdefault(session, []).append(uuid.uuid4().hex)
            if len(self._at_work) > _MAX_SESSIONS:
                del self._at_work[next(iter(self._at_work))]

    def ended(self, session: str) -> None:
        with self._lock:
            del self._at_work.get(session, [])[-1:]

    def all_ended(self, session: str) -> None:
        """One that the user declined or cancelled has no end of its own."""
        with self._lock:
            self._at_work.pop(session, None)

    def current(self, session: str) -> str:
        """Those that work at the same time can't be told apart, so they all go by the first one's id."""
        with self._lock:
            return next(iter(self._at_work.get(session, [])), "")

"""Whether a client need tell us when a reply's calls are over. That matters only after a hold, and costs a process.

While it doesn't matter, a file named for the client's pid says so, and the hook's command looks for that first. With
no file the event is sent, which is always safe.
"""

import contextlib
import threading
from pathlib import Path

from bridged.agents.moment import Moment
from bridged.recall.sessions import Session

_MAX_CLIENTS = 100


class ReplyEnds:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._lock = threading.Lock()
        self._waiting: dict[str, set[tuple[str, str]]] = {}  # for each client that has sent one: whose it must send
        for mark in self._folder.glob("unwanted-*"):
            self._unmark(mark.name.removeprefix("unwanted-"))

    def follow(self, pid: str, moment: Moment, session: Session) -> None:
        """After a moment has been decided, and before the client has the reply. Not every client gives its pid."""
        with self._lock:
            if moment.trigger == "results" and (pid.isdecimal() or not pid):
                self._waiting[pid] = self._waiting.pop(pid, set())
            if (waiting := self._waiting.get(pid)) is None:
                return
            session.marks_replies |= bool(pid)  # what a client does for one conversation, it does for all
            if session.hold.calls or not session.marks_replies:
                waiting.add((moment.session, moment.subagent))
                session.marks_replies &= self._unmark(pid)  # or the retry would be held too
                return
            waiting.discard((moment.session, moment.subagent))
            if moment.trigger == "results" and not waiting:
                with contextlib.suppress(OSError):
                    self._folder.mkdir(0o700, exist_ok=True)
                    (self._folder / f"unwanted-{pid}").touch()
            if len(self._waiting) > _MAX_CLIENTS and self._unmark(oldest := next(iter(self._waiting))):
                del self._waiting[oldest]

    def _unmark(self, pid: str) -> bool:
        try:
            (self._folder / f"unwanted-{pid}").unlink(missing_ok=True)
        except OSError:
            return False
        return True

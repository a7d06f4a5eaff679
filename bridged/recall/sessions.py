"""What each conversation has been handed, and the recent recalls.

This is disposable and bounded. It is saved whenever something is said, with no text of a prompt or a command.
"""

import contextlib
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Set
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import field

from bridged.agents.moment import Moment
from bridged.index.catalog import Entry
from bridged.index.document import Place, digest
from bridged.secrets import redact
from bridged.wire.records import AnySource, Response

_MAX_CONVERSATIONS = 500
_MAX_RECALLS = 300
_MAX_FILES = 300
_MAX_TOLD = 10_000
_MAX_TASK_CHARACTERS = 20_000
_TASK_SECONDS = 60
BRIEFED, HELD_FOR_FINISHING = "briefing", "held for finishing"
_FIRST_GUESSES, _CALLS_TO_A_GUESS = 4, 30


class Hold(msgspec.Struct):
    """What was held in the reply that is under way. The model has not been shown why yet."""

    notes: set[bytes] = field(default_factory=set)
    calls: dict[bytes, str] = field(default_factory=dict)  # the client's id for each, by the command's digest


class Session(msgspec.Struct):
    launched_in: str = ""
    is_resumed: bool = False
    has_edited: bool = False
    told: set[str] = field(default_factory=set)  # what is said only once in it, such as the briefing
    # Notes are known by their content, so a changed note comes again and a copy does not.
    given: set[bytes] = field(default_factory=set)
    pointed_to: set[bytes] = field(default_factory=set)
    characters: int = 0
    warned: set[bytes] = field(default_factory=set)  # those that have held a command, or told of one: see names_of
    offences: set[bytes] = field(default_factory=set)  # the simple commands that it was warned of
    hold: Hold = field(default_factory=Hold)
    marks_replies: bool = False  # its client says when a reply's calls are over
    files: dict[bytes, int] = field(default_factory=dict)  # when each note was last written, as the agent saw it
    read_to: int = 0  # in its transcript
    coached: set[bytes] = field(default_factory=set)  # each remark on cues, with its file
    folders: dict[str, str] = field(default_factory=dict)  # in which the latest commands started, by call
    calls: int = 0
    guesses: int = 0  # remarks at a tool call that no cue asked for

    @property
    def may_guess(self) -> bool:
        return self.guesses < _FIRST_GUESSES + self.calls // _CALLS_TO_A_GUESS

    def has_read_its_holds(self) -> None:
        self.hold, self.folders = Hold(), {}

    def has_read(self, paths: Iterable[str]) -> None:
        for path in (path for path in paths if path.lower().endswith(".md")):
            self.saw(path, just_now=True)

    def saw(self, path: str, *, just_now: bool) -> None:
        written = _written(path)
        if written and ((key := digest(os.path.realpath(path))) not in self.files or just_now):
            self.files[key] = written
            if len(self.files) > _MAX_FILES:
                del self.files[next(iter(self.files))]

    def knows(self, entry: Entry) -> bool:
        if entry.fingerprint in self.given:
            return True
        path = entry.path or ""
        return bool(path and self.files) and self.files.get(digest(os.path.realpath(path))) == _written(path)

    def was_warned_by(self, entry: Entry) -> bool:
        return not self.warned.isdisjoint(names_of(entry))

    def would_hold(self, command: str, call: str, notes: Iterable[Entry]) -> set[bytes]:
        """Those of the matching notes that stop this call."""
        if held_as := self.hold.calls.get(command_key(command)):
            if held_as == call:  # one call, seen by two hooks
                return set()
            if not self.marks_replies:  # then a retry is the one sign that the reason has been read
                self.hold = Hold()
        return {
            note.fingerprint for note in notes if not self.was_warned_by(note) or note.fingerprint in self.hold.notes
        }

    def held(self, command: str, call: str, notes: Set[bytes]) -> None:
        self.hold.notes |= notes
        self.hold.calls[command_key(command)] = call or "?"


def command_key(command: str) -> bytes:
    """It is saved, and a secret in the command could be guessed from it."""
    return digest(redact(command.strip())[0])


def names_of(entry: Entry) -> set[bytes]:
    """Its content and its id, so that neither a copy nor an edit makes a note hold the retry."""
    return {entry.fingerprint, digest(entry.id)}


def _written(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except (OSError, ValueError):
        return 0


class NoteThen(msgspec.Struct, frozen=True, array_like=True):
    """Enough of a note to name it after its file has gone."""

    title: str
    path: str
    source: AnySource
    project: str | None
    place: Place
    modified: float


def note_then(entry: Entry) -> NoteThen | None:
    """A stored memory goes only when it is forgotten, and a teammate's when they withdraw it: neither leaves a name."""
    if not entry.path or entry.masked_path or entry.source == "brain":
        return None
    return NoteThen(entry.title, entry.path, entry.source, entry.project, entry.place, entry.modified)


class Given(msgspec.Struct, omit_defaults=True):
    id: str
    confidence: float
    why: dict[str, float]
    cue: str = ""
    is_pointer: bool = False
    holds: bool = False
    then: NoteThen | None = None
    outcome: Response | None = None


class PastRecall(msgspec.Struct, omit_defaults=True):
    time: float
    event: str
    session: str
    project: str | None
    given: list[Given]
    elsewhere: bool
    characters: int
    trigger: str = ""
    held: bool = False
    subagent: str = ""
    call: str = ""
    command: bytes = b""  # the key of one that was held
    turns_left: int = 0  # in which a command still counts as the answer to the hold
    ran: bool = False  # it, or its like, has been let through since
    is_recap: bool = False
    traps: list[str] = []  # their ids
    nudge: str = ""  # the turn that it quoted
    earlier: list[str] = []  # the turns that it named
    agent: str = ""  # its title

    @property
    def outcome(self) -> Response | None:
        """Of a hold, if it was one. One note that was overridden makes it so."""
        outcomes = {given.outcome for given in self.given if given.holds == self.held}
        ranked: tuple[Response, ...] = ("overridden", "changed", "followed")
        return next((each for each in ranked if each in outcomes), None)


class _Saved(msgspec.Struct, array_like=True):
    sessions: dict[str, Session] = {}
    recalls: list[PastRecall] = []
    ever_told: list[str] = []


class Sessions:
    def __init__(self, path: str) -> None:
        self.lock = threading.RLock()
        self._path = Path(path)
        try:
            saved = msgspec.msgpack.decode(self._path.read_bytes(), type=_Saved)
        except (OSError, ValueError, msgspec.DecodeError):
            saved = _Saved()
        self._by_key, recalls = saved.sessions, saved.recalls
        self.ever_told = dict.fromkeys(saved.ever_told)  # what is said only once at all, the latest last
        for conversation in self._by_key.values():  # the end of its reply may have come while we were down
            conversation.hold = Hold()
        self._tasks: deque[tuple[float, str, str]] = deque(maxlen=64)  # never saved
        self.recalls = deque(recalls, _MAX_RECALLS)

    def get(self, session: str, agent: str) -> Session:
        """A subagent has its own."""
        key = f"{session[:100]}/{agent[:100]}"
        with self.lock:
            self._by_key[key] = conversation = self._by_key.pop(key, None) or Session()
            if len(self._by_key) > _MAX_CONVERSATIONS:
                del self._by_key[next(iter(self._by_key))]
        return conversation

    def placed(self, moment: Moment, first_folder: Callable[[], str]) -> Moment:
        """The moment, with the folder that its session started in. `first_folder` is asked if that was not seen."""
        conversation = self.get(moment.session, "")
        was_compacted = moment.has_forgotten and moment.is_resumed
        if moment.launched_in or not moment.session or (moment.trigger == "start" and not was_compacted):
            conversation.launched_in = moment.launched_in or moment.cwd
        elif not conversation.launched_in:
            conversation.launched_in = first_folder() or moment.cwd
        return replace(moment, launched_in=conversation.launched_in)

    def reset(self, session: str, agent: str) -> None:
        with self.lock:
            if earlier := self._by_key.pop(f"{session[:100]}/{agent[:100]}", None):
                fresh = self.get(session, agent)
                fresh.launched_in, fresh.has_edited = earlier.launched_in, earlier.has_edited
                fresh.told = earlier.told & {HELD_FOR_FINISHING}
                self.save()  # or after a crash, what the agent has forgotten would count as given

    def latest_in(self, project: str | None) -> Session | None:
        """A copy of the last that was given anything there."""
        with self.lock:
            own = (each.session for each in reversed(self.recalls) if each.project == project)
            return None if (session := next(own, None)) is None else deepcopy(self.get(session, ""))

    def recalls_of(self, moment: Moment) -> list[PastRecall]:
        """Those of its conversation, the oldest first."""
        session, subagent = moment.session[:100], moment.subagent[:100]
        with self.lock:
            return [past for past in self.recalls if past.session == session and past.subagent == subagent]

    def paths(self) -> set[str]:
        """Of the notes in the past recalls."""
        with self.lock:
            return {given.then.path for past in self.recalls for given in past.given if given.then}

    def withdraw(self, is_unwanted: Callable[[Given], bool]) -> None:
        """Takes memories out of the past recalls, and out of the file."""
        with self.lock:
            if affected := [past for past in self.recalls if any(map(is_unwanted, past.given))]:
                for past in affected:
                    past.given = [given for given in past.given if not is_unwanted(given)]
                self.save()

    def forget_projects(self, projects: Set[str]) -> None:
        with self.lock:
            self.recalls = deque((past for past in self.recalls if past.project not in projects), _MAX_RECALLS)
            self.save()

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
        """Not synced: it is to outlive the daemon, and need not outlive the machine."""
        with self.lock, contextlib.suppress(OSError):
            draft = self._path.with_name(f"{self._path.name}.new")
            draft.write_bytes(
                msgspec.msgpack.encode(_Saved(self._by_key, [*self.recalls], [*self.ever_told][-_MAX_TOLD:]))
            )
            draft.replace(self._path)

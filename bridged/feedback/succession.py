"""Keeps a mute, votes and an unshare with the words that they were given for, when those move to another id.

`Renames` pairs a note that goes with one that comes. This covers the rest: a copy whose original is deleted later, a
note renamed and edited at once or moved over another, a teammate's rename, and a note that has another id on this
machine.
"""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Set
from dataclasses import replace

from bridged.feedback.standings import Standings, Trace
from bridged.index.catalog import Catalog, Entry
from bridged.index.collection import Collection
from bridged.index.reconcile import REMEMBERED_SECONDS
from bridged.index.snapshot import Snapshot
from bridged.projects.registry import Projects
from bridged.text.wording import MOST, phrases, sample, share_held


class Succession:
    def __init__(self, index: Collection, standings: Standings, projects: Projects) -> None:
        self._index = index
        self._standings = standings
        self._projects = projects
        self._lock = threading.Lock()
        self._complete = False  # the index holds all that exists, so that what it lacks has gone
        self._arrivals: set[str] = set()  # since it last did
        self._missed: dict[str, float] = {}  # when each id with a standing was first seen to have gone

    @contextlib.contextmanager
    def during_whole_pass(self) -> Iterator[None]:
        with self._lock:
            self._complete = False
        yield
        self._complete = True

    def settle(self, linked_ids: Mapping[str, str] = {}, arrivals: Set[str] = frozenset()) -> None:
        """`linked_ids` gives a note's id here for the one that it had before its project was linked.

        `arrivals` are the notes that have just come, with a new id and new words.
        """
        standings = self._standings
        with self._lock, contextlib.suppress(sqlite3.OperationalError):  # on a full disk, a later pass does it
            self._arrivals |= arrivals
            held = standings.held()
            moves: list[tuple[str, str]] = []
            muted: list[str] = []
            missed: dict[str, float] = {}
            lately_gone: dict[str, Trace] = {}
            traces: dict[str, Trace | None] = dict.fromkeys(standings.traces.keys() - held.keys())
            with self._index.read() as snapshot:
                for id, withheld in held.items():
                    entry, trace = snapshot.catalog.by_id.get(id), standings.traces.get(id)
                    if entry and (not trace or (not trace.phrases and _is_current(trace, entry))):
                        traces[id] = _trace(snapshot, entry, withheld)
                    elif not self._complete:
                        continue
                    elif not entry:
                        heirs = [linked_ids[id]] if id in linked_ids else self._holders(snapshot.catalog, trace)
                        moves += [(id, heir) for heir in heirs[:1] if id[0] == heir[0]]
                        missed[id] = self._missed.get(id, time.monotonic())
                        if trace and not heirs and time.monotonic() - missed[id] < REMEMBERED_SECONDS:
                            lately_gone[id] = trace
                        elif trace and not withheld:  # a like note that is written later is a new one
                            traces[id] = replace(trace, phrases="")
                    elif trace and not _is_current(trace, entry):
                        muted += self._holders(snapshot.catalog, trace) if id in standings.muted else []
                        now = _trace(snapshot, entry, withheld)
                        traces[id] = (
                            replace(now, phrases=_with_earlier(now.phrases, trace.phrases)) if withheld else now
                        )
                moves += self._edited_moves(snapshot, lately_gone)
            for id in muted:
                standings.mark(id, "muted", True)
            if traces := {id: trace for id, trace in traces.items() if trace != standings.traces.get(id)}:
                standings.put_traces(traces)
            if moves:
                standings.follow_renames(moves)
            if self._complete:
                self._arrivals, self._missed = set(), missed

    def _edited_moves(self, snapshot: Snapshot, gone: Mapping[str, Trace]) -> list[tuple[str, str]]:
        """Pairs each with the arrival in its project that holds most of its words, the closest pairs first."""
        homes = {id: trace.home and self._projects.current_name(trace.home) for id, trace in gone.items()}
        pairs: list[tuple[float, str, str]] = []
        for entry in filter(None, map(snapshot.catalog.by_id.get, self._arrivals if gone else ())):
            if candidates := [id for id in gone if homes[id] == entry.home and id[0] == entry.id[0]]:
                body = snapshot.body(entry).strip()
                # A note of one or two words has no phrase in common with a longer one, except with its first line.
                now = phrases(body) | phrases(body.partition("\n")[0]) | phrases(entry.description)
                pairs += [(share_held(now, gone[id].phrases.partition("\n")[0]), id, entry.id) for id in candidates]
        moves: dict[str, str] = {}
        for share, old, new in sorted(pairs, reverse=True):
            if share >= MOST and old not in moves and new not in moves.values():
                moves[old] = new
        return list(moves.items())

    def _holders(self, catalog: Catalog, trace: Trace | None) -> list[str]:
        """The memories of its project that say what it said."""
        if not trace:
            return []
        home = trace.home and self._projects.current_name(trace.home)
        alike = catalog.saying(bytes.fromhex(trace.fingerprint))
        return [entry.id for entry in sorted(alike, key=lambda entry: -entry.modified) if entry.home == home]


def _trace(snapshot: Snapshot, entry: Entry, withheld: bool) -> Trace:
    sampled = sample(snapshot.body(entry).strip() or entry.description) if withheld or entry.path else ""
    return Trace(entry.home, entry.fingerprint.hex(), sampled)


def _is_current(trace: Trace, entry: Entry) -> bool:
    return (trace.home, trace.fingerprint) == (entry.home, entry.fingerprint.hex())


def _with_earlier(latest: str, earlier: str) -> str:
    """One line for each of the last few states of a withheld text: a copy may be of any of them."""
    return "\n".join(list(dict.fromkeys([latest, *earlier.split("\n")]))[:4]) if latest else ""

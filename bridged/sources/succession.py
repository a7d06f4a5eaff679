"""Keeps a mute, votes and an unshare with the words that they were given for, when those move to another id.

`Renames` pairs a note that goes with one that comes. This covers the rest: a copy whose original is deleted later, a
note moved over another, a teammate's rename, and a note that has another id on this machine.
"""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator, Mapping

from bridged.index.catalog import Catalog, Entry
from bridged.index.collection import Collection
from bridged.index.snapshot import Snapshot
from bridged.projects.registry import Projects
from bridged.store.standings import Standings, Trace
from bridged.text.phrases import sample


class Succession:
    def __init__(self, index: Collection, standings: Standings, projects: Projects) -> None:
        self._index = index
        self._standings = standings
        self._projects = projects
        self._lock = threading.Lock()
        self._complete = False  # the index holds all that exists, so that what it lacks has gone

    @contextlib.contextmanager
    def during_whole_pass(self) -> Iterator[None]:
        with self._lock:
            self._complete = False
        yield
        self._complete = True

    def settle(self, linked_ids: Mapping[str, str] = {}) -> None:
        """`linked_ids` gives a note's id here for the one that it had before its project was linked."""
        standings = self._standings
        with self._lock, contextlib.suppress(sqlite3.OperationalError):  # on a full disk, a later pass does it
            held = standings.held()
            moves: list[tuple[str, str]] = []
            muted: list[str] = []
            traces: dict[str, Trace | None] = dict.fromkeys(standings.traces.keys() - held.keys())
            with self._index.read() as snapshot:
                for id, withheld in held.items():
                    entry, trace = snapshot.catalog.by_id.get(id), standings.traces.get(id)
                    if entry and (
                        not trace or (withheld and not trace.phrases and trace == _trace(snapshot, entry, False))
                    ):
                        traces[id] = _trace(snapshot, entry, withheld)
                    elif not self._complete:
                        continue
                    elif not entry:
                        heirs = [linked_ids[id]] if id in linked_ids else self._holders(snapshot.catalog, trace)
                        moves += [(id, heir) for heir in heirs[:1] if id[0] == heir[0]]
                    elif trace and (trace.home, trace.fingerprint) != (entry.home, entry.fingerprint.hex()):
                        muted += self._holders(snapshot.catalog, trace) if id in standings.muted else []
                        now = _trace(snapshot, entry, withheld)
                        traces[id] = Trace(now.home, now.fingerprint, _with_earlier(now.phrases, trace.phrases))
            for id in muted:
                standings.mark(id, "muted", True)
            if traces := {id: trace for id, trace in traces.items() if trace != standings.traces.get(id)}:
                standings.put_traces(traces)
            if moves:
                standings.follow_renames(moves)

    def _holders(self, catalog: Catalog, trace: Trace | None) -> list[str]:
        """The memories of its project that say what it said."""
        if not trace:
            return []
        home = trace.home and self._projects.current_name(trace.home)
        alike = catalog.saying(bytes.fromhex(trace.fingerprint))
        return [entry.id for entry in sorted(alike, key=lambda entry: -entry.modified) if entry.home == home]


def _trace(snapshot: Snapshot, entry: Entry, withheld: bool) -> Trace:
    phrases = sample(snapshot.body(entry).strip() or entry.description) if withheld else ""
    return Trace(entry.home, entry.fingerprint.hex(), phrases)


def _with_earlier(latest: str, earlier: str) -> str:
    """One line for each of the last few states of a withheld text: a copy may be of any of them."""
    return "\n".join(list(dict.fromkeys([latest, *earlier.split("\n")]))[:4]) if latest else ""

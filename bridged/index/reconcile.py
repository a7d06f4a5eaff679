"""The one pass that brings a collection up to a source: at start, on a change, for `import` and for repair.

Stamp, then hash, then index. Additions go in before removals, and a rename is recorded before either, so a crash at
any point loses nothing and the next pass finishes the job.
"""

import os
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import structlog

from bridged.host.foreground import Foreground
from bridged.index.catalog import Catalog, Entry
from bridged.index.document import Document
from bridged.index.embedding_queue import Backlog
from bridged.index.prepared import Prepared, prepare

LARGE = 128 << 10  # bytes or characters: from here on, other saves don't wait for a document to be read
REMEMBERED_SECONDS = 30  # a move during a long pass is seen as a removal, and only by the next pass as an arrival
log = structlog.get_logger()

_BATCH_SECONDS = 0.15  # of parsing; committing a batch holds searches off for about a tenth of that
_BATCH = 32  # removals; and documents of a source that a request may be waiting for


class Source(ABC):
    origins: tuple[str, ...]  # the `source` of its documents; a pass removes no other's
    is_files = False  # then only one thread reads it, and a memory may move to another id

    @abstractmethod
    def stamps(self, ids: Sequence[str] | None) -> Mapping[str, str]:
        """Which of these exist, or all that do. A stamp changes with its memory, and an empty one says nothing."""

    @abstractmethod
    def read(self, id: str) -> Document | None:
        """None if it has gone."""

    def following(self, id: str) -> Sequence[str]:
        """Those that reading this one brought to light, as when a file holds more than one document can."""
        return ()

    def skip(self, id: str, error: Exception) -> None:
        """It can't be read, and leaves the collection. If this raises, the whole pass fails instead."""
        raise error

    def is_unwanted(self, entry: Entry) -> bool:
        """Of one that no longer counts: whether it must leave before anything else is read."""
        return False


class Renames:
    def __init__(self) -> None:
        self._gone: dict[bytes, dict[str, dict[str, Entry]]] = {}  # by fingerprint, then file name, then id
        self._since: dict[bytes, float] = {}  # the oldest first

    def vanished(self, entries: Iterable[Entry]) -> None:
        now = time.monotonic()
        for fingerprint in list(takewhile(lambda key: now - self._since[key] > REMEMBERED_SECONDS, self._since)):
            del self._gone[fingerprint], self._since[fingerprint]
        for entry in entries:
            self._gone.setdefault(entry.fingerprint, {}).setdefault(_name(entry.path), {})[entry.id] = entry
            self._since.pop(entry.fingerprint, None)
            self._since[entry.fingerprint] = now

    def match(self, document: Document, catalog: Catalog) -> tuple[str, str] | None:
        """The old id and the new one. A file of the same name is preferred."""
        gone, name = self._gone.get(document.content.fingerprint, {}), _name(document.path)
        if gone.get(name, {}).pop(document.id, None) is not None or document.id in catalog.by_id:
            return None
        while gone:
            called = name if name in gone else next(reversed(gone))
            if not gone[called]:
                del gone[called]
            elif catalog.by_id.get((old := gone[called].popitem()[1]).id, old) is old:  # or it has come back
                return old.id, document.id
        return None


def _name(path: str | None) -> str:
    return os.path.basename(path or "")


@dataclass
class Changes:
    changed: int = 0
    removed: int = 0
    complete: bool = True


@dataclass(eq=False)
class Reconciler:
    _source: Source
    _backlog: Backlog
    _foreground: Foreground
    _on_renamed: Callable[[list[tuple[str, str]]], None] | None = None

    def __post_init__(self) -> None:
        self._collection = self._backlog.collection
        self._renames = Renames()
        self._lock = threading.RLock()  # from reading a batch to committing it, so that the last reading wins

    def run(
        self,
        ids: Sequence[str] | None = None,
        *,
        distrust: bool = False,
        keep_going: Callable[[], bool] = lambda: True,
        while_reading: Callable[[str], None] = lambda id: None,
    ) -> Changes:
        """For these memories, which is all that a save needs however many others there are, or for all.

        `while_reading` is called now and then with the id of a large document, and may run other passes.
        """
        source, changes = self._source, Changes()
        with self._collection.read() as snapshot:
            catalog = snapshot.catalog
            own = catalog.sources.among(source.origins)
            known = {entry.id: entry for entry in catalog.entries(own if ids is None else own & catalog.mask_of(ids))}
        stamps = source.stamps(ids)
        gone = [entry for id, entry in known.items() if id not in stamps]
        self._remove(list(filter(source.is_unwanted, gone)), changes)
        self._renames.vanished(gone if source.is_files else ())
        unchanged = {id for id, entry in known.items() if entry.stamp and entry.stamp == stamps.get(id)}
        waiting = [id for id in reversed(list(stamps)) if distrust or id not in unchanged]
        while waiting:
            with self._lock:
                gone += self._index_some(waiting, changes, while_reading, saved=ids is not None)
            if waiting and not keep_going():
                changes.complete = False
                return changes
        self._remove(gone, changes)
        if source.is_files and (changes.changed or changes.removed):
            log.info("reconciled", changed=changes.changed, removed=changes.removed)
        return changes

    def _index_some(
        self, waiting: list[str], changes: Changes, while_reading: Callable[[str], None], *, saved: bool
    ) -> list[Entry]:
        """Returns the entries of those that turned out to be gone or unreadable."""
        source, due = self._source, time.monotonic() + _BATCH_SECONDS
        put: list[Prepared] = []
        restamp: list[tuple[str, str]] = []
        gone: list[Entry] = []
        while waiting and time.monotonic() < due and (source.is_files or len(put) < _BATCH):
            if source.is_files:
                self._foreground.give_way()
            with self._collection.read() as snapshot:
                known = snapshot.catalog.by_id.get(id := waiting.pop())
            try:
                if not (document := source.read(id)):
                    gone += filter(None, [known])
                    self._renames.vanished([known] if known and source.is_files else ())
                elif known and document.digest and known.digest == document.digest:
                    restamp += [(id, document.stamp)] if document.stamp != known.stamp else []
                elif len(document.content.text) < LARGE:
                    put.append(prepare(document))
                else:  # in a batch of its own, or the others would overwrite what is saved while it is read
                    self._commit(put, restamp, changes, saved)
                    put.append(prepare(document, partial(while_reading, id)))
                waiting += source.following(id)
            except sqlite3.Error:
                raise
            except Exception as error:  # one bad file never holds up another
                source.skip(id, error)
                gone += filter(None, [known])
        self._commit(put, restamp, changes, saved)
        return gone

    def _commit(self, put: list[Prepared], restamp: list[tuple[str, str]], changes: Changes, saved: bool) -> None:
        with self._collection.read() as snapshot:
            moved = [pair for item in put if (pair := self._renames.match(item.document, snapshot.catalog))]
        if moved and self._on_renamed:
            self._on_renamed(moved)
        if put or restamp:
            self._collection.apply(put=put, restamp=restamp)
            self._backlog.add_indexed([item.document for item in put], saved=saved)
            changes.changed += len(put)
            put.clear()
            restamp.clear()

    def _remove(self, gone: list[Entry], changes: Changes) -> None:
        for start in range(0, len(gone), _BATCH):
            if start:
                self._foreground.give_way()
            with self._lock:
                with self._collection.read() as snapshot:
                    # An entry that has been replaced since it went missing has come back.
                    ids = [
                        each.id for each in gone[start : start + _BATCH] if snapshot.catalog.by_id.get(each.id) is each
                    ]
                self._collection.apply(remove=ids)
            changes.removed += len(ids)

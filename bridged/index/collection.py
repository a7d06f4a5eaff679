"""A collection: a database and its resident half (catalog, postings, vectors), kept in step.

One thread at a time may change it. That thread shuts readers out only to commit, and to mirror that commit in memory.
So each reader sees one whole moment, and readers never wait for each other.
"""

import contextlib
import json
import os
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path

import msgspec
import numpy as np
import structlog

from bridged.embedding.arrays import Floats, Ints
from bridged.embedding.profile import Profile
from bridged.index import conflicts, document
from bridged.index.catalog import TEXT, Catalog, Entry
from bridged.index.folds import FoldRules, Folds
from bridged.index.look_alikes import Likeness, LookAlikes
from bridged.index.prepared import Prepared
from bridged.index.snapshot import Resident, Snapshot
from bridged.index.tables import open_writer
from bridged.index.vectors import Graph, empty_vectors, load_vectors, needs_rebuild
from bridged.store.sqlite import empty_wal, is_out_of_room, transaction
from bridged.text.words import LIBRARIES
from bridged.wire.records import timestamp

log = structlog.get_logger()

_CHECKPOINT_WAL_BYTES = 6 << 20
_MAX_CHUNKS_TRACED = 1000  # of one change; after a larger one every cached posting is dropped
_LAYOUT = 11  # of the tables that hold parsed text, and of Entry
_COMPARING_SECONDS = 0.02  # at a stretch
_COMPARED_IN_A_REQUEST = 4
_SWEEP = 500  # memories compared at one go


class Access:
    """Many readers at once, or one writer. A waiting writer goes before new readers, or searches would starve it."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._readers = 0
        self._wanted = False

    def enter(self) -> None:
        with self._changed:
            while self._wanted:
                self._changed.wait()
            self._readers += 1

    def leave(self) -> None:
        with self._changed:
            self._readers -= 1
            if self._wanted and not self._readers:
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """For one writer at a time, which is not also reading."""
        with self._changed:
            self._wanted = True
            self._changed.wait_for(lambda: not self._readers)
        try:
            yield
        finally:
            with self._changed:
                self._wanted = False
                self._changed.notify_all()


class Collection:
    """Its files are `stem` with `.db`, `.hnsw` and `.closed`. With `fold_rules`, it has duplicates and conflicts."""

    def __init__(self, stem: str, preference: str, fold_rules: Callable[[], FoldRules] | None = None) -> None:
        self.preference = preference  # "auto", "exact" or "hnsw"
        self.rebuilt: str | None = None  # when and why, if it has been since the daemon started
        self._path, self._graph, self._seal = f"{stem}.db", f"{stem}.hnsw", Path(f"{stem}.closed")
        self._fold_rules = fold_rules
        self._writing = threading.RLock()
        self._access = Access()
        self._reading = threading.local()
        self.unverified = os.path.exists(self._path) and not self._take_seal()
        try:
            self._open()
        except Exception as error:  # garbage can surface as any error at all
            if is_out_of_room(error):
                raise
            self._start_afresh(error)

    @contextlib.contextmanager
    def read(self) -> Iterator[Snapshot]:
        """The one way to read it. Nothing may be written, or waited for, inside. A nested read sees the same moment."""
        if outer := getattr(self._reading, "snapshot", None):
            yield outer
            return
        self._access.enter()
        snapshot = self._reading.snapshot = Snapshot(self._resident)
        try:
            yield snapshot
        finally:
            self._reading.snapshot = None
            snapshot.close()
            self._access.leave()

    # Its file

    def _file_stamp(self) -> str:
        found = os.stat(self._path)
        return f"{found.st_size} {found.st_ctime_ns} {found.st_ino}"

    def _take_seal(self) -> bool:
        """True if the file is as a clean stop left it, so that it need not be verified."""
        intact = self._seal.exists() and self._seal.read_bytes() == self._file_stamp().encode()
        self._seal.unlink(missing_ok=True)
        return intact

    def verify(self, keep_going: Callable[[], bool]) -> None:
        """A damaged collection is emptied, for the next pass to fill."""
        steps = self._writer.verification()
        while keep_going():
            with self._writing:
                try:
                    next(steps)
                except StopIteration:
                    self.unverified = False
                    return
                except Exception as error:
                    if is_out_of_room(error) and "SHORT_READ" not in getattr(error, "sqlite_errorname", ""):
                        raise
                    with self._access.alone():
                        self._start_afresh(error)
                    return

    def _start_afresh(self, error: Exception) -> None:
        reason = str(error).partition(" with text")[0] if isinstance(error, sqlite3.Error) else "a value is garbled"
        self._note_rebuild(f"{os.path.basename(self._path)} was damaged: {reason}")
        self._replace_file()

    def erase(self) -> None:
        with self._writing, self._access.alone():
            self._replace_file()

    def _replace_file(self) -> None:
        self._disconnect()
        for suffix in ("-wal", "-shm", ""):
            Path(self._path + suffix).unlink(missing_ok=True)
        self._open()
        self.unverified = False

    def _note_rebuild(self, reason: str) -> None:
        log.warning("rebuilding", reason=reason)
        self.rebuilt = f"{timestamp(time.time())}: {reason}"

    def _open(self) -> None:
        self._writer, emptied = open_writer(self._path, f"{_LAYOUT} {document.VERSION} {LIBRARIES}")
        if emptied:
            self._note_rebuild(
                f"{os.path.basename(self._path)} was made by another version of bridged or its libraries"
            )
        writer, catalog = self._writer, Catalog()
        for entry, chunks in writer.entries():
            catalog.add(entry, chunks)
        self._resident = Resident(
            path=self._path,
            catalog=catalog,
            vectors=load_vectors(writer, catalog, self.preference, self._graph, self._note_rebuild),
            look_alikes=LookAlikes(writer.look_alikes(), writer.uncompared()),
            folds=Folds(catalog, self._fold_rules),
            model=writer.fact("model"),
            profile=Profile(*json.loads(writer.fact("profile") or "[]")),
        )

    def _disconnect(self) -> None:
        for reader in self._resident.readers if hasattr(self, "_resident") else ():
            reader.sql.close()
        if hasattr(self, "_writer"):
            self._writer.sql.close()

    def close(self) -> None:
        with contextlib.suppress(OSError, sqlite3.Error):  # an unsaved graph is only built again
            self.save_graph()
        with self._writing, self._access.alone():
            self._disconnect()
            if not self.unverified:
                with contextlib.suppress(OSError):
                    self._seal.write_text(self._file_stamp())

    @contextlib.contextmanager
    def _changing(self) -> Iterator[Callable[[], contextlib.AbstractContextManager[None]]]:
        """A transaction. Inside it, `with commit():` commits, and holds readers off while memory catches up."""

        @contextlib.contextmanager
        def commit() -> Iterator[None]:
            with self._access.alone():
                self._writer.sql.execute("COMMIT")
                yield

        assert not getattr(self._reading, "snapshot", None), "a reader would wait for itself"
        with self._writing:
            with transaction(self._writer.sql):
                yield commit
            with contextlib.suppress(OSError):
                if os.path.getsize(self._path + "-wal") > _CHECKPOINT_WAL_BYTES:
                    self._writer.checkpoint()

    def purge(self) -> None:
        """Leaves no trace in the file or its WAL of what has been removed. FTS5 keeps deleted words until it merges."""
        with self._changing():
            self._writer.merge_keywords()
        self.checkpoint()

    def checkpoint(self) -> bool:
        with self._writing, self._access.alone():
            return empty_wal(self._writer.sql)

    # Documents

    def apply(
        self, put: Sequence[Prepared] = (), remove: Sequence[str] = (), restamp: Sequence[tuple[str, str]] = ()
    ) -> None:
        """One atomic change: documents to add or replace, ids to remove, and new stamps for unchanged ones."""
        with self._changing() as commit:
            resident = self._resident
            catalog, look_alikes = resident.catalog, resident.look_alikes
            by_id = catalog.by_id
            leaving = [by_id[id] for id in {*remove, *(item.document.id for item in put)} if id in by_id]
            restamped = [msgspec.structs.replace(by_id[id], stamp=stamp) for id, stamp in restamp if id in by_id]
            touched_terms = self._terms_in(put, leaving)
            for entry in leaving:
                self._writer.delete(entry.slot)
            for entry in restamped:
                self._writer.put_entry(entry, catalog.chunks_of(entry.slot))
            arriving = list(map(self._insert, put, catalog.free_slots(len(put))))
            self._release_texts(leaving, [chunks for _, chunks in arriving])
            with_room = look_alikes.making_room({entry.slot for entry in leaving})
            uncompared = [entry.slot for entry, _ in arriving if self._fold_rules]
            self._writer.compare_again([*with_room, *uncompared])
            with commit():
                for entry in restamped:
                    catalog.replace(entry)
                texts = [catalog.remove(entry) for entry in leaving]
                for entry in leaving:
                    look_alikes.remove(entry.slot)
                look_alikes.uncompared |= with_room
                for entry, chunks in arriving:
                    catalog.add(entry, chunks)
                    texts.append(chunks[TEXT])
                for slot in uncompared:
                    look_alikes.add(slot)
                resident.postings.invalidate(touched_terms)
                if texts:
                    resident.vectors.mirror(np.unique(np.concatenate(texts)), catalog, self._writer)

    def _terms_in(self, put: Sequence[Prepared], leaving: Sequence[Entry]) -> set[str] | None:
        """None if they are too many to be worth listing."""
        arriving = [terms for item in put for terms in item.terms]
        if (
            len(arriving) + sum(self._resident.catalog.chunk_count[entry.slot] for entry in leaving)
            > _MAX_CHUNKS_TRACED
        ):
            return None
        listed = {term for terms in arriving for term in terms.listed()}
        return listed.union(*(self._writer.terms_of(entry.slot) for entry in leaving))

    def _insert(self, item: Prepared, slot: int) -> tuple[Entry, Ints]:
        entry = item.entry(slot)
        rows = []
        for chunk, terms in zip(item.chunks, item.terms, strict=True):
            text_id = self._writer.text_id(chunk.embedded) if chunk.embedded else 0
            rows.append((slot, text_id, chunk.span.start, chunk.span.end, chunk.span.line, terms.count))
        chunks = np.array(rows, np.int32).T
        keywords = [(terms.words, terms.extras) for terms in item.terms]
        self._writer.insert(entry, chunks, item.document.content.text, keywords)
        return entry, chunks

    def _release_texts(self, leaving: Sequence[Entry], arriving: Sequence[Ints]) -> None:
        """A file may come back, so its vectors stay. Any other memory may have been forgotten."""
        catalog = self._resident.catalog
        uses = Counter(text for entry in leaving for text in catalog.chunks_of(entry.slot)[TEXT].tolist())
        kept = {0, *(text for chunks in arriving for text in chunks[TEXT].tolist())}
        unused = {text for text, count in uses.items() if count == catalog.uses[text]} - kept
        self._writer.blank_texts(list(unused))
        stored = (catalog.chunks_of(entry.slot)[TEXT].tolist() for entry in leaving if not entry.path)
        self._writer.delete_texts([text for texts in stored for text in texts if text in unused])

    def drop_unused_texts(self, now: float, grace: float) -> int:
        with self._changing():
            return self._writer.delete_unused_texts(self._resident.catalog.used_texts().tolist(), now, grace)

    # Conflicts

    def compare_new(self, keep_going: Callable[[], bool]) -> None:
        """A memory whose vectors are still to come stays for a later call."""
        compared, is_sweep = True, len(self._resident.look_alikes.uncompared) > _SWEEP
        while compared:
            compared, waiting = False, sorted(self._resident.look_alikes.uncompared.copy(), reverse=True)
            while waiting and keep_going():
                compared |= self._compare_some(waiting)
        if is_sweep:  # it has filled the cache with every memory's rarest words, which few searches will want
            with self._writing, self._access.alone():
                self._resident.postings.invalidate(None)
            if not self._resident.look_alikes.uncompared:
                with self._changing():  # an import leaves the words in several segments, each of which a search reads
                    self._writer.merge_keywords()

    def compare_latest(self) -> None:
        """A memory that arrived a moment ago is checked for conflicts before a search can show it."""
        few = 0 < len(self._resident.look_alikes.uncompared) <= _COMPARED_IN_A_REQUEST
        if few and self._writing.acquire(timeout=_COMPARING_SECONDS):
            try:
                with contextlib.suppress(sqlite3.Error):
                    self._compare_some(list(self._resident.look_alikes.uncompared))
            finally:
                self._writing.release()

    def _compare_some(self, waiting: list[int]) -> bool:
        lists: dict[int, dict[int, Likeness]] = {}
        again: set[int] = set()
        with self._writing:
            known, due = self._resident.look_alikes, time.monotonic() + _COMPARING_SECONDS
            with self.read() as snapshot:
                while waiting and time.monotonic() < due:
                    if (slot := waiting.pop()) in known.uncompared and (
                        found := conflicts.compare(snapshot, known, slot)
                    ):
                        lists[slot], again = found[0], again | found[1]
            if lists:
                with self._changing() as commit:
                    for slot, others in lists.items():
                        self._writer.put_look_alikes(slot, others)
                    self._writer.compare_again(again - lists.keys())
                    with commit():
                        for slot, others in lists.items():
                            known.put(slot, others)
                        known.uncompared |= again - lists.keys()
        return bool(lists)

    # Vectors

    def use_model(self, model: str, dimension: int, profile: Profile) -> None:
        """Drops another model's vectors, in one transaction, so that no crash leaves two models' side by side."""
        with self._writing:
            resident = self._resident
            if (model, profile) == (resident.model, resident.profile):
                return
            is_new, slots = model != resident.model, set(resident.catalog.by_slot if self._fold_rules else ())
            with self._changing() as commit:
                self._writer.set_fact("profile", json.dumps(astuple(profile)))
                self._writer.compare_again(slots)
                if is_new:
                    log.info("embedding with a new model", model=model, dropped=len(resident.vectors))
                    self._writer.delete_vectors()
                    for name, value in (("model", model), ("dimension", str(dimension)), ("graph", "")):
                        self._writer.set_fact(name, value)
                with commit():
                    resident.model, resident.profile = model, profile
                    resident.look_alikes.uncompared |= slots
                    if is_new:
                        resident.catalog.sum_lengths[:] = 0
                        resident.vectors = empty_vectors(dimension, 0, self.preference)

    def put_vectors(self, read_from: Catalog, model: str, text_ids: Ints, matrix: Floats) -> None:
        """They are dropped if the model has changed since their texts were read, or the collection was rebuilt."""
        with self._changing() as commit:
            resident = self._resident
            if (read_from, model) == (resident.catalog, resident.model):
                used = read_from.uses[text_ids] > 0
                self._writer.put_vectors(text_ids[used].tolist(), matrix[used])
                with commit():
                    resident.vectors.add(text_ids[used], matrix[used])

    @property
    def needs_rebuild(self) -> bool:
        return needs_rebuild(self._resident.vectors, self.preference)

    def rebuild_vectors(self, keep_going: Callable[[], bool]) -> None:
        """Builds the kind of vector index that suits the collection, in slices, while the present one serves."""
        with self._writing:
            old = self._resident.vectors
            ids = old.ids()
        new = empty_vectors(old.dimension, len(ids), self.preference, old.name)
        for piece in np.array_split(ids, len(ids) // 16 + 1):
            with self._writing:
                if self._resident.vectors is not old:
                    return
                found = self._writer.vectors(piece.tolist(), old.dimension)
            new.add(*found)
            if not keep_going():
                return
        with self._writing:
            if self._resident.vectors is old:
                new.mirror(np.union1d(old.ids(), new.ids()), self._resident.catalog, self._writer)
                with self._access.alone():
                    self._resident.vectors = new
                log.info("switched vector index", index=new.name, vectors=len(new))
        self.save_graph()

    def save_graph(self) -> None:
        """Saving holds the GIL and so every request, which is why only a rebuild, housekeeping and a stop do it."""
        with self._writing:
            if isinstance(vectors := self._resident.vectors, Graph) and vectors.unsaved:
                self._writer.set_fact("graph", vectors.save(self._graph))

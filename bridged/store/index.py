"""The index: index.db and its resident half (catalog, postings, vectors), kept in step.

Two locks, always taken in this order. `writing` lets one thread at a time change anything. `lock` is held by a search
while it ranks, and by the writer only to commit and mirror that commit in memory. So a search sees one moment.
"""

import contextlib
import os
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from pathlib import Path

import msgspec
import numpy as np
import structlog

from bridged.operations import timestamp
from bridged.paths import Paths
from bridged.store import vector_choice
from bridged.store.catalog import END, TEXT, Catalog, Entry, Floats, Ints
from bridged.store.index_db import Reader, open_writer
from bridged.store.look_alikes import Likeness, LookAlikes
from bridged.store.postings import Postings
from bridged.store.prepared import Prepared
from bridged.store.sqlite import connect, empty_wal, is_out_of_room, transaction
from bridged.store.vectors import Graph
from bridged.text import document
from bridged.text.document import claim_of
from bridged.text.words import LIBRARIES

log = structlog.get_logger()

_CHECKPOINT_WAL_BYTES = 6 << 20
_MAX_CHUNKS_TRACED = 1000  # of one change; after a larger one every cached posting is dropped
_LAYOUT = 8  # of the tables that hold parsed text, and of Entry


class Index:
    def __init__(self, paths: Paths, preference: str) -> None:
        self.writing = threading.RLock()
        self.lock = threading.RLock()
        self.preference = preference  # "auto", "exact" or "hnsw"
        self._paths = paths
        self.rebuilt: str | None = None  # when and why, if it has been since the daemon started
        self.unverified = os.path.exists(paths.index_db) and not self._take_seal()
        try:
            self._open()
        except Exception as error:  # garbage can surface as any error at all
            if is_out_of_room(error):
                raise
            self._start_afresh(error)

    def _file_stamp(self) -> str:
        found = os.stat(self._paths.index_db)
        return f"{found.st_size} {found.st_ctime_ns} {found.st_ino}"

    def _take_seal(self) -> bool:
        """True if the file is as a clean stop left it, so that it need not be verified."""
        seal = Path(self._paths.index_seal)
        intact = seal.exists() and seal.read_bytes() == self._file_stamp().encode()
        seal.unlink(missing_ok=True)
        return intact

    def verify(self, keep_going: Callable[[], bool]) -> None:
        """A damaged index is emptied, for the next pass to fill."""
        steps = self._writer.verification()
        while keep_going():
            with self.writing:
                try:
                    next(steps)
                except StopIteration:
                    self.unverified = False
                    return
                except Exception as error:
                    if is_out_of_room(error) and "SHORT_READ" not in getattr(error, "sqlite_errorname", ""):
                        raise
                    with self.lock:
                        self._start_afresh(error)
                    return

    def _start_afresh(self, error: Exception) -> None:
        reason = str(error).partition(" with text")[0] if isinstance(error, sqlite3.Error) else "a value is garbled"
        self._note_rebuild(f"index.db was damaged: {reason}")
        for name in ("reader", "_writer"):
            if hasattr(self, name):
                getattr(self, name).sql.close()
        for suffix in ("-wal", "-shm", ""):
            Path(self._paths.index_db + suffix).unlink(missing_ok=True)
        self._open()
        self.unverified = False

    def _note_rebuild(self, reason: str) -> None:
        log.warning("rebuilding", reason=reason)
        self.rebuilt = f"{timestamp(time.time())}: {reason}"

    def _open(self) -> None:
        derivation = f"{_LAYOUT} {document.VERSION} {LIBRARIES}"
        self._writer, emptied = open_writer(self._paths.index_db, derivation)
        if emptied:
            self._note_rebuild("index.db was made by another version of the parser")
        self.reader = Reader(connect(self._paths.index_db))
        self.catalog = Catalog()
        self.postings = Postings(self.reader, self.catalog)
        for entry, chunks in self.reader.entries():
            self.catalog.add(entry, chunks)
        self.look_alikes = LookAlikes(self.reader.look_alikes(), self.reader.uncompared())
        self.model = self.reader.fact("model")  # every stored vector is this model's
        self.vectors = vector_choice.load(
            self.reader, self.catalog, self.preference, self._paths.graph, self._note_rebuild
        )

    def close(self) -> None:
        with self.writing, self.lock:
            with contextlib.suppress(OSError, sqlite3.Error):  # an unsaved graph is only built again
                self.save_graph()
            self.reader.sql.close()
            self._writer.sql.close()
            if not self.unverified:
                with contextlib.suppress(OSError):
                    Path(self._paths.index_seal).write_text(self._file_stamp())

    # Documents

    def apply(
        self, put: Sequence[Prepared] = (), remove: Sequence[str] = (), restamp: Sequence[tuple[str, str]] = ()
    ) -> None:
        """One atomic change: documents to add or replace, ids to remove, and new stamps for unchanged ones."""
        with self._changing() as commit:
            by_id = self.catalog.by_id
            leaving = [by_id[id] for id in {*remove, *(item.document.id for item in put)} if id in by_id]
            restamped = [msgspec.structs.replace(by_id[id], stamp=stamp) for id, stamp in restamp if id in by_id]
            touched_terms = self._terms_in(put, leaving)
            for entry in leaving:
                self._writer.delete(entry.slot)
            for entry in restamped:
                self._writer.put_entry(entry, self.catalog.chunks_of(entry.slot))
            arriving = list(map(self._insert, put, self.catalog.free_slots(len(put))))
            self._release_texts(leaving, [chunks for _, chunks in arriving])
            self._writer.compare_again(with_room := self.look_alikes.making_room({entry.slot for entry in leaving}))
            with commit():
                for entry in restamped:
                    self.catalog.replace(entry)
                texts = [self.catalog.remove(entry) for entry in leaving]
                for entry in leaving:
                    self.look_alikes.remove(entry.slot)
                self.look_alikes.uncompared |= with_room
                for entry, chunks in arriving:
                    self.catalog.add(entry, chunks)
                    self.look_alikes.add(entry.slot)
                    texts.append(chunks[TEXT])
                self.postings.invalidate(touched_terms)
                if texts:
                    self.vectors.mirror(np.unique(np.concatenate(texts)), self.catalog, self.reader)

    def _release_texts(self, leaving: Sequence[Entry], arriving: Sequence[Ints]) -> None:
        """A file may come back, so its vectors stay. Any other memory may have been forgotten."""
        uses = Counter(text for entry in leaving for text in self.catalog.chunks_of(entry.slot)[TEXT].tolist())
        kept = {0, *(text for chunks in arriving for text in chunks[TEXT].tolist())}
        unused = {text for text, count in uses.items() if count == self.catalog.uses[text]} - kept
        self._writer.blank_texts(list(unused))
        stored = (self.catalog.chunks_of(entry.slot)[TEXT].tolist() for entry in leaving if not entry.path)
        self._writer.delete_texts([text for texts in stored for text in texts if text in unused])

    def _terms_in(self, put: Sequence[Prepared], leaving: Sequence[Entry]) -> set[str] | None:
        """None if they are too many to be worth listing."""
        arriving = [terms for item in put for terms in item.terms]
        if len(arriving) + sum(self.catalog.chunk_count[entry.slot] for entry in leaving) > _MAX_CHUNKS_TRACED:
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

    @contextlib.contextmanager
    def _changing(self) -> Iterator[Callable[[], contextlib.AbstractContextManager[None]]]:
        """A transaction. Inside it, `with commit():` commits, and holds searches off while memory catches up."""

        @contextlib.contextmanager
        def commit() -> Iterator[None]:
            with self.lock:
                self._writer.sql.execute("COMMIT")
                yield

        with self.writing:
            with transaction(self._writer.sql):
                yield commit
            with contextlib.suppress(OSError):
                if os.path.getsize(self._paths.index_db + "-wal") > _CHECKPOINT_WAL_BYTES:
                    self._writer.checkpoint()

    def claims(self, entries: Sequence[Entry]) -> list[str]:
        texts = self.reader.contents([entry.slot for entry in entries])
        bodies = (texts[entry.slot][self.catalog.chunks_of(entry.slot)[END, 0] :] for entry in entries)
        return [claim_of(body, entry.description, entry.title) for body, entry in zip(bodies, entries, strict=True)]

    def body(self, entry: Entry) -> str:
        text = self.reader.contents([entry.slot])[entry.slot]
        return text[self.catalog.chunks_of(entry.slot)[END, 0] :].strip() or entry.description

    def conflicts_of(self, entry: Entry) -> list[Entry]:
        with self.lock:
            return [self.catalog.by_slot[slot] for slot in self.look_alikes.conflicts_of(entry.slot)]

    def disputed(self) -> Set[int]:
        """The slots that have a conflict."""
        return self.look_alikes.disputed()

    def record_look_alikes(self, lists: Mapping[int, Mapping[int, Likeness]], again: Set[int]) -> None:
        """The caller has held `writing` since it read them."""
        with self._changing() as commit:
            for slot, others in lists.items():
                self._writer.put_look_alikes(slot, others)
            self._writer.compare_again(again - lists.keys())
            with commit():
                for slot, others in lists.items():
                    self.look_alikes.put(slot, others)
                self.look_alikes.uncompared |= again - lists.keys()

    def drop_unused_texts(self, now: float, grace: float) -> int:
        with self._changing():
            return self._writer.delete_unused_texts(self.catalog.used_texts().tolist(), now, grace)

    def purge(self) -> None:
        """Leaves no trace in index.db or its WAL of what has been removed. FTS5 keeps deleted words until it merges."""
        with self.writing:
            with self._changing():
                self._writer.merge_keywords()
            self.checkpoint()

    def checkpoint(self) -> bool:
        with self.writing, self.lock:
            return empty_wal(self._writer.sql)

    # Vectors

    def texts_in_use(self, text_ids: Sequence[int]) -> dict[int, str]:
        uses = self.catalog.uses
        return self.reader.texts([text_id for text_id in text_ids if text_id < len(uses) and uses[text_id]])

    def body_vectors(self, slots: Ints) -> Floats | None:
        """One for each memory, the mean of its passages'; None while any of those is still to come."""
        rows, starts = self.catalog.rows_of(slots)
        texts = self.catalog.chunks[TEXT][rows]
        texts[starts[self.catalog.chunk_count[slots] > 1]] = 0
        if not self.vectors.holds(texts[texts > 0]).all():
            return None
        sums = np.add.reduceat(self.vectors.get(texts), starts)
        vectors: Floats = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)
        return vectors

    def use_model(self, model: str, dimension: int) -> None:
        """Drops another model's vectors, in one transaction, so that no crash leaves two models' side by side."""
        if model != self.model:
            log.info("embedding with a new model", model=model, dropped=len(self.vectors))
            with self._changing() as commit:
                self._writer.delete_vectors()
                self._writer.compare_again(self.catalog.by_slot)
                for name, value in (("model", model), ("dimension", str(dimension)), ("graph", "")):
                    self._writer.set_fact(name, value)
                with commit():
                    self.model = model
                    self.look_alikes.uncompared |= self.catalog.by_slot.keys()
                    self.catalog.sum_lengths[:] = 0
                    self.vectors = vector_choice.empty(
                        vector_choice.kind_for(0, self.preference), dimension, self.reader
                    )

    def put_vectors(self, model: str, text_ids: Ints, matrix: Floats) -> None:
        with self._changing() as commit:
            if model != self.model:
                return
            used = self.catalog.uses[text_ids] > 0
            self._writer.put_vectors(text_ids[used].tolist(), matrix[used])
            with commit():
                self.vectors.add(text_ids[used], matrix[used])

    @property
    def lacks_vectors(self) -> bool:
        return len(self.vectors) < int(np.count_nonzero(self.catalog.uses[1:]))

    @property
    def needs_rebuild(self) -> bool:
        return vector_choice.needs_rebuild(self.vectors, self.preference)

    def rebuild_vectors(self, keep_going: Callable[[], bool]) -> None:
        """Builds the kind of vector index that suits the collection, in slices, while the present one serves."""
        with self.lock:
            old, ids = self.vectors, self.vectors.ids()
        kind = vector_choice.kind_for(len(old), self.preference, old.name)
        new = vector_choice.empty(kind, old.dimension, self.reader, len(ids))
        for piece in np.array_split(ids, len(ids) // 16 + 1):
            with self.lock:
                if self.vectors is not old:
                    return
                found = self.reader.vectors(piece.tolist(), old.dimension)
            new.add(*found)
            if not keep_going():
                return
        with self.writing, self.lock:
            if self.vectors is old:
                new.mirror(np.union1d(old.ids(), new.ids()), self.catalog, self.reader)
                self.vectors = new
                log.info("switched vector index", index=new.name, vectors=len(new))

    def save_graph(self) -> None:
        """Saving holds the GIL and so every request, which is why only a rebuild, housekeeping and a stop do it."""
        with self.writing:
            if isinstance(self.vectors, Graph) and self.vectors.unsaved:
                self._writer.set_fact("graph", self.vectors.save(self._paths.graph))

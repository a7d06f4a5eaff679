"""The embedding queue: vectors follow keywords, the most wanted first, giving way to requests."""

import contextlib
import heapq
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum

import numpy as np
import structlog

from bridged.health import Health
from bridged.indexing.conflicts import compare_new
from bridged.indexing.foreground import Foreground
from bridged.store.catalog import SLOT, TEXT, Ints
from bridged.store.embedder import Embedder
from bridged.store.index import Index
from bridged.store.sqlite import is_damage
from bridged.text.document import Document

log = structlog.get_logger()

_BATCH = 8  # texts to a commit
_BEFORE_TAIL = 16  # chunks
_RETRY_SECONDS = 5
_ID_BITS, _TIME_BITS = 32, 46


class Urgency(IntEnum):
    JUST_SAVED = 0
    AWAITED = 1
    DESCRIPTION = 2
    BODY = 3
    TAIL = 4  # of a long note, which must not hold up any other


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class EmbeddingQueue:
    def __init__(
        self,
        index: Index,
        health: Health,
        foreground: Foreground,
        on_idle: Callable[[], None],
        on_damage: Callable[[], None],
    ) -> None:
        self.embedded = self._embedded_when_idle = 0
        self.threads = 1  # how many workers run now; `import` raises it while a user waits
        self._index = index
        self._health = health
        self._foreground = foreground
        self._on_idle = on_idle
        self._on_damage = on_damage
        self._embedder: Embedder | None = None
        self._changed = threading.Condition()
        # A ticket is one number, to keep a long queue small: urgency, then newest first, then the text's id.
        self._tickets: list[int] = []
        self._waiting: set[int] = set()
        self._in_hand: set[int] = set()
        self._tidy = self._sources_changing = False
        self._additions = 0
        self._resumed_at: tuple[int, int] | None = None
        self._stopping = False

    def __len__(self) -> int:
        with self._changed:
            return len(self._waiting) + len(self._in_hand)

    @property
    def busy(self) -> bool:
        return bool(self._embedder) and (len(self) > 0 or self._tidy)

    def awaits(self, texts: Iterable[int]) -> bool:
        with self._changed:
            return any(text in self._waiting or text in self._in_hand for text in texts)

    def use(self, embedder: Embedder) -> None:
        with self._index.writing:
            self._index.use_model(embedder.key, embedder.dimension)
            self._embedder = embedder
        with self._index.lock:
            self._add_rows(np.arange(self._index.catalog.chunks.shape[1]), None, again=False)

    def resume(self) -> None:
        """Queues whatever has no vector: all of a rebuilt index, or what was in hand when the model changed."""
        with self._index.writing:
            if self._embedder and (self._index.lacks_vectors or self._index.model != self._embedder.key):
                self.use(self._embedder)

    @contextlib.contextmanager
    def while_sources_change(self) -> Iterator[None]:
        """Keywords come first: embedding would halve the speed of a whole pass, so it waits for the end."""
        self._sources_changing = True
        try:
            yield
        finally:
            with self._changed:
                self._sources_changing = False
                self._changed.notify_all()

    def set_threads(self, threads: int) -> None:
        with self._changed:
            self.threads = threads
            self._changed.notify_all()

    def add_indexed(self, documents: list[Document], saved: bool = False) -> None:
        """With `saved`, a save brought them in. So it did any source that is too fresh to have a stamp."""
        self.add((document.id for document in documents if saved or not document.stamp), Urgency.JUST_SAVED)
        self.add(document.id for document in documents if document.stamp and not saved)

    def embed_now(self, id: str) -> None:
        """On the caller's thread, so that the next search finds it by meaning. The tail of a long text is queued."""
        with self._index.lock:
            entry = self._index.catalog.by_id.get(id)
            texts = np.unique(self._index.catalog.chunks_of(entry.slot)[TEXT]) if entry else np.zeros(0, np.int32)
            missing = texts[(texts > 0) & ~self._index.vectors.holds(texts)].tolist()
        if self._embedder:
            self._embed(missing[:_BATCH], in_background=False)
        self.add([id], Urgency.JUST_SAVED)

    def add(self, ids: Iterable[str], urgency: Urgency | None = None, *, again: bool = False) -> None:
        """Queues the texts of these memories that have no vector; with `again`, all of them."""
        with self._index.lock:
            catalog = self._index.catalog
            slots = np.array([catalog.by_id[id].slot for id in ids if id in catalog.by_id], np.int64)
            self._add_rows(catalog.rows_of(slots)[0], urgency, again=again)

    def _add_rows(self, rows: Ints, urgency: Urgency | None, *, again: bool) -> None:
        catalog = self._index.catalog
        texts = catalog.chunks[TEXT][rows]
        rows = rows[(texts > 0) & (again | ~self._index.vectors.holds(texts))]
        slots, texts = catalog.chunks[SLOT][rows], catalog.chunks[TEXT][rows]
        levels = np.where(rows == catalog.first_chunk[slots], Urgency.DESCRIPTION, Urgency.BODY)
        moments = catalog.modified[slots]
        if urgency is not None:
            levels[:] = urgency
        if urgency is not Urgency.AWAITED:
            levels[rows - catalog.first_chunk[slots] >= _BEFORE_TAIL] = Urgency.TAIL
        if urgency is Urgency.JUST_SAVED:
            moments[:] = time.monotonic()
        with self._changed:
            for level, moment, text in zip(levels.tolist(), moments.tolist(), texts.tolist(), strict=True):
                if again or text not in self._in_hand:
                    self._waiting.add(text)
                    place = ((level + 1) << _TIME_BITS) - int(moment * 1000) - 1
                    heapq.heappush(self._tickets, place << _ID_BITS | text)
            self._tidy = True
            self._additions += 1
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify_all()

    def work(self, number: int) -> None:
        """One worker's life. The first also tends the vector index once the queue has drained."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopping or self._has_work(number))
                if self._stopping:
                    return
                batch = self._take()
            try:
                if batch:
                    self._embed(batch)
                else:
                    self._settle()
                self._health.clear("embedding")
            except Exception as error:
                log.exception("embedding failed")
                if is_damage(error):
                    self._on_damage()
                fix = "Make sure that the state folder's disk has room; bridged keeps trying"
                self._health.report("embedding", f"New vectors can't be stored ({type(error).__name__})", fix)
                with self._changed:
                    self._waiting.update(batch)
                    for text in batch:
                        heapq.heappush(self._tickets, text)
                    self._changed.wait_for(lambda: self._stopping, _RETRY_SECONDS)
            finally:
                with self._changed:
                    self._in_hand.difference_update(batch)
                    self._changed.notify_all()

    def _has_work(self, number: int) -> bool:
        if self._embedder is None or number >= self.threads or self._sources_changing:
            return False
        return bool(self._waiting) or (number == 0 and self._tidy and not self._in_hand)

    def _take(self) -> list[int]:
        batch: list[int] = []
        while self._waiting and len(batch) < _BATCH:
            text = heapq.heappop(self._tickets) & ((1 << _ID_BITS) - 1)
            if text in self._waiting:
                self._waiting.remove(text)
                batch.append(text)
        self._in_hand.update(batch)
        if not self._waiting:
            self._tickets, self._waiting = [], set()  # a drained set keeps its table
        return batch

    def _embed(self, batch: list[int], *, in_background: bool = True) -> None:
        embedder = self._embedder
        assert embedder
        with self._index.lock:
            texts, catalog = self._index.texts_in_use(batch), self._index.catalog
        vectors = []
        for text in texts.values():
            if in_background:
                self._foreground.give_way()
            vectors.append(embedder.embed(text))
        if vectors:
            with self._index.writing:
                if catalog is self._index.catalog:  # a rebuilt index gives the same ids to other texts
                    self._index.put_vectors(embedder.key, np.array(list(texts)), np.array(vectors))
            with self._changed:
                self.embedded += len(vectors)

    def _settle(self) -> None:
        additions = self._additions
        # Once for each state of the index, so that a text that can't be read does not keep this thread spinning.
        if (state := (self._index.catalog.generation, self.embedded)) != self._resumed_at:
            self._resumed_at = state
            self.resume()
        if self._index.needs_rebuild:
            self._index.rebuild_vectors(self._between_slices)
            self._index.save_graph()
        compare_new(self._index, self._between_slices)
        if self.embedded - self._embedded_when_idle > _BATCH:
            self._embedded_when_idle = self.embedded
            self._on_idle()
        with self._changed:
            self._tidy = self._additions != additions or (self._index.needs_rebuild and not self._stopping)

    def _between_slices(self) -> bool:
        """Building a large graph takes a minute, and a note saved meanwhile does not wait for it."""
        self._foreground.give_way()
        with self._changed:
            batch = self._take()
        try:
            if batch:
                self._embed(batch)
        finally:
            with self._changed:
                self._in_hand.difference_update(batch)
        return not self._stopping

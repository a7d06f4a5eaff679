"""The embedding queue: vectors follow keywords, the most wanted first, giving way to requests."""

import contextlib
import heapq
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import structlog

from bridged import TYPE_CHECKING
from bridged.embedding.arrays import Floats
from bridged.embedding.model import Embedder
from bridged.host.foreground import Foreground
from bridged.host.health import Health
from bridged.index.document import Document
from bridged.store.sqlite import is_damage

if TYPE_CHECKING:
    from bridged.index.collection import Collection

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


class Backlog:
    """One collection's texts that wait for the model."""

    def __init__(self, collection: "Collection", changed: threading.Condition, urgency: Urgency | None) -> None:
        self.collection = collection
        self.embedder: Embedder | None = None
        self.embedded = 0
        self.untended = False  # its vector index and its conflicts have not been looked at since the last addition
        self.waiting: set[int] = set()
        self.in_hand: set[int] = set()
        self.is_held = False
        self._changed = changed
        self._urgency = urgency  # of everything, if it is to go by age alone
        # A ticket is one number, to keep a long queue small: urgency, then newest first, then the text's id.
        self._tickets: list[int] = []
        self._using = threading.Lock()
        self._additions = 0
        self._resumed_at: object = None

    def __len__(self) -> int:
        with self._changed:
            return len(self.waiting) + len(self.in_hand)

    @property
    def busy(self) -> bool:
        return bool(self.embedder) and (len(self) > 0 or self.untended)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keywords come first: embedding would halve the speed of a whole pass, so it waits for the end."""
        self.is_held = True
        try:
            yield
        finally:
            with self._changed:
                self.is_held = False
                self._changed.notify_all()

    def awaits(self, texts: Iterable[int]) -> bool:
        with self._changed:
            return any(text in self.waiting or text in self.in_hand for text in texts)

    def resume(self, embedder: Embedder | None = None) -> None:
        """Queues whatever has no vector: all of a rebuilt collection, or what was in hand when the model changed."""
        with self._using:
            if using := embedder or self.embedder:
                self.collection.use_model(using.key, using.dimension, using.profile)
                self.embedder = using
        with self.collection.read() as snapshot:
            lacking = embedder or snapshot.unembedded
        if using and lacking:
            self.add(None)

    def add_indexed(self, documents: list[Document], *, saved: bool) -> None:
        """With `saved`, a save brought them in. So it did any source that is too fresh to have a stamp."""
        self.add((document.id for document in documents if saved or not document.stamp), Urgency.JUST_SAVED)
        self.add(document.id for document in documents if document.stamp and not saved)

    def embed_now(self, id: str) -> None:
        """On the caller's thread, so that the next search finds it by meaning. The tail of a long text is queued."""
        with self.collection.read() as snapshot:
            texts = np.unique(snapshot.catalog.passages_of(snapshot.catalog.mask_of([id]))[2])
            missing = texts[(texts > 0) & ~snapshot.has_vectors(texts)]
        self._embed(missing[:_BATCH].tolist(), Embedder.embed)
        self.add([id], Urgency.JUST_SAVED)

    def add(self, ids: Iterable[str] | None, urgency: Urgency | None = None, *, again: bool = False) -> None:
        """Queues the texts of these memories, or of all, that have no vector; with `again`, those that have one too."""
        with self.collection.read() as snapshot:
            catalog = snapshot.catalog
            slots, ordinals, texts = catalog.passages_of(catalog.alive if ids is None else catalog.mask_of(ids))
            wanted = (texts > 0) & (again | ~snapshot.has_vectors(texts))
            moments, ordinals, texts = catalog.modified[slots[wanted]], ordinals[wanted], texts[wanted]
        levels = np.where(ordinals == 0, Urgency.DESCRIPTION, Urgency.BODY)
        if (urgency := self._urgency or urgency) is not None:
            levels[:] = urgency
        if urgency is not Urgency.AWAITED:
            levels[ordinals >= _BEFORE_TAIL] = Urgency.TAIL
        if urgency is Urgency.JUST_SAVED:
            moments[:] = time.monotonic()
        with self._changed:
            for level, moment, text in zip(levels.tolist(), moments.tolist(), texts.tolist(), strict=True):
                if again or text not in self.in_hand:
                    self._put(text, ((level + 1) << _TIME_BITS) - int(moment * 1000) - 1)
            self.untended = True
            self._additions += 1
            self._changed.notify_all()

    def _put(self, text: int, place: int) -> None:
        self.waiting.add(text)
        heapq.heappush(self._tickets, place << _ID_BITS | text)

    def embed_next(self, embed: Callable[[Embedder, str], Floats]) -> None:
        """A batch that fails waits again."""
        batch: list[int] = []
        with self._changed:
            while self.waiting and len(batch) < _BATCH:
                if (text := heapq.heappop(self._tickets) & ((1 << _ID_BITS) - 1)) in self.waiting:
                    self.waiting.remove(text)
                    batch.append(text)
            self.in_hand.update(batch)
            if not self.waiting:
                self._tickets, self.waiting = [], set()  # a drained set keeps its table
        failed = batch
        try:
            self._embed(batch, embed)
            failed = []
        finally:
            with self._changed:
                self.in_hand.difference_update(batch)
                for text in failed:
                    self._put(text, 0)
                self._changed.notify_all()

    def _embed(self, batch: list[int], embed: Callable[[Embedder, str], Floats]) -> None:
        if not (batch and (embedder := self.embedder)):
            return
        with self.collection.read() as snapshot:
            texts, catalog = snapshot.passages(batch), snapshot.catalog
        if vectors := [embed(embedder, text) for text in texts.values()]:
            self.collection.put_vectors(catalog, embedder.key, np.array(list(texts)), np.array(vectors))
            with self._changed:
                self.embedded += len(vectors)

    def tend(self, keep_going: Callable[[], bool]) -> None:
        additions = self._additions
        with self.collection.read() as snapshot:
            state = snapshot.moment, self.embedded
        if state != self._resumed_at:  # once for each, so that a text that can't be read does not keep us spinning
            self._resumed_at = state
            self.resume()
        if self.collection.needs_rebuild:
            self.collection.rebuild_vectors(keep_going)
        self.collection.compare_new(keep_going)
        with self._changed:
            self.untended = self._additions != additions or self.collection.needs_rebuild


@dataclass(eq=False)
class EmbeddingQueue:
    """The workers, which serve every collection's backlog: the one that was opened first, first."""

    _health: Health
    _foreground: Foreground
    _on_damage: Callable[[], None]

    def __post_init__(self) -> None:
        self._changed = threading.Condition()
        self._backlogs: list[Backlog] = []
        self._threads: int | None = None
        self._users_waiting = 0
        self._stopping = False
        self._embedder: Embedder | None = None
        self._opening = threading.Lock()

    def open(self, collection: "Collection", urgency: Urgency | None = None) -> Backlog:
        with self._opening:
            self._backlogs.append(backlog := Backlog(collection, self._changed, urgency))
            backlog.resume(self._embedder)
        return backlog

    def use(self, embedder: Embedder) -> None:
        with self._opening:
            self._embedder = embedder
            for backlog in self._backlogs:
                backlog.resume(embedder)

    def set_threads(self, threads: int | None) -> None:
        with self._changed:
            self._threads = threads
            self._changed.notify_all()

    @contextlib.contextmanager
    def at_full_speed(self) -> Iterator[None]:
        """Background work takes half the cores at most, and all of them only while a user waits."""
        with self._changed:
            self._users_waiting += 1
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._users_waiting -= 1

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify_all()

    def work(self, number: int) -> None:
        """One worker's life. The first also tends each collection once its backlog has drained."""
        while True:
            with self._changed:
                while not (self._stopping or (ready := self._with_work(number))):
                    self._changed.wait()
                if self._stopping:
                    return
            try:
                self._serve(ready[0], tending=number == 0)
                self._health.clear("embedding")
            except Exception as error:
                log.exception("embedding failed")
                if is_damage(error):
                    self._on_damage()
                fix = "Make sure that the state folder's disk has room; bridged keeps trying"
                self._health.report("embedding", f"New vectors can't be stored ({type(error).__name__})", fix)
                with self._changed:
                    self._changed.wait_for(lambda: self._stopping, _RETRY_SECONDS)

    def _with_work(self, number: int) -> list[Backlog]:
        threads = self._threads or (cores() if self._users_waiting else max(1, min(cores() // 2, 2)))
        if number >= threads or self._backlogs[0].is_held:
            return []
        ready = (backlog for backlog in self._backlogs if backlog.embedder and not backlog.is_held)
        return [each for each in ready if each.waiting or (number == 0 and each.untended and not each.in_hand)]

    def _serve(self, backlog: Backlog, *, tending: bool) -> None:
        if backlog.waiting or not tending:
            backlog.embed_next(self._embed if backlog is self._backlogs[0] else self._embed_after_notes)
        else:
            backlog.tend(self._between_slices)

    def _embed(self, embedder: Embedder, text: str) -> Floats:
        self._foreground.give_way()
        return embedder.embed_behind(self._foreground, text)

    def _embed_after_notes(self, embedder: Embedder, text: str) -> Floats:
        self._between_slices()
        return embedder.embed_behind(self._foreground, text)

    def _between_slices(self) -> bool:
        """A note that is saved does not wait for a large graph to be built, nor for another collection's batch."""
        self._foreground.give_way()
        self._backlogs[0].embed_next(self._embed)
        return not self._stopping

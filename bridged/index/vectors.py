"""The resident vectors: a matrix that is scanned exactly, or an HNSW graph. Both are labelled by text id.

Any number of threads may query either, but not while it is changed.
"""

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

import numpy as np
import simsimd

from bridged.embedding.arrays import Floats, Ints, Mask, best, grown
from bridged.index.catalog import Catalog
from bridged.index.tables import Reader

# Set on 100,000 chunks of real text for a recall@10 of 0.98 or more: docs/measurements.md.
_LINKS = 16
_EF_CONSTRUCTION = 100
_EF_SEARCH = 200
_EXACT_SCOPE = 4_000  # a scope this narrow is read from disk and scanned, which is as quick and misses nothing
_FINE = 32_767  # a unit vector's parts as 16-bit numbers, which leaves a cosine right to four places
_MEASURED_AGAIN = 3  # times as many as are wanted; a rough cosine is within about 0.002 of the true one
HNSW_FROM = 400_000  # vectors; the exact scan's time grows with them, and the graph's hardly: docs/measurements.md
_HNSW_DOWN_TO = 0.75  # of that, so that a collection near the line does not go back and forth
_MAX_TOMBSTONES = 0.5  # of a graph's live vectors
_MAX_CATCH_UP = 1_000  # vectors added to a graph at start; more than that is built in the background


def _split(matrix: Floats) -> tuple[Ints, Ints, Ints]:
    """Each row's 16-bit numbers as two rows of bytes and a step, which give them back as rough * step + rest."""
    fine = np.rint(matrix * _FINE).clip(-127 * 255, 127 * 255)
    steps = np.ceil(np.abs(fine).max(axis=1, keepdims=True, initial=1) / 127)
    rough = np.rint(fine / steps)
    return rough.astype(np.int8), steps[:, 0].astype(np.int16), (fine - rough * steps).astype(np.int8)


class Vectors(ABC):
    name: str

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self._held = np.zeros(1, bool)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def ids(self) -> Ints:
        return np.flatnonzero(self._held)

    def holds(self, ids: Ints) -> Mask:
        return self._held.take(ids, mode="clip")  # its last item stays False

    def add(self, ids: Ints, matrix: Floats) -> None:
        """Adds or replaces. The ids are distinct."""
        if len(ids):
            new = ~self.holds(ids)
            self._held = grown(self._held, int(ids.max()) + 2)
            self._add(ids, matrix, new)
            self._held[ids] = True
            self._count += int(new.sum())

    def remove(self, ids: Ints) -> None:
        for text_id in set(ids[self.holds(ids)].tolist()):
            self._remove(text_id)
            self._held[text_id] = False
            self._count -= 1

    def mirror(self, texts: Ints, catalog: Catalog, reader: Reader) -> None:
        """Comes to hold those of these texts that are in use and embedded, and only those."""
        used = (texts > 0) & (texts < len(catalog.uses))
        used[used] = catalog.uses[texts[used]] > 0
        self.remove(texts[~used])
        absent = texts[used & ~self.holds(texts)].tolist()
        for start in range(0, len(absent), 512):
            self.add(*reader.vectors(absent[start : start + 512], self.dimension))

    def cosines(self, query: Floats, ids: Ints, reader: Reader) -> Floats:
        """0 where there is no vector."""
        return self.get(ids, reader) @ query

    @abstractmethod
    def nearest(self, query: Floats, count: int, among: Ints | None, reader: Reader) -> tuple[Ints, Floats]:
        """Up to `count` of the texts `among`, or of all, with their cosines, in no order."""

    def stored(self, ids: Ints, reader: Reader) -> Floats:
        """One row for each id; zeros where there is no vector."""
        found, matrix = reader.vectors(ids.tolist(), self.dimension)
        if not len(found):
            return np.zeros((len(ids), self.dimension), np.float32)
        places = np.searchsorted(found, ids).clip(max=len(found) - 1)
        rows: Floats = matrix[places]
        rows[found[places] != ids] = 0
        return rows

    def get(self, ids: Ints, reader: Reader) -> Floats:
        """Likewise, but perhaps rounded, if that is quicker."""
        return self.stored(ids, reader)

    @abstractmethod
    def _add(self, ids: Ints, matrix: Floats, new: Mask) -> None: ...

    @abstractmethod
    def _remove(self, text_id: int) -> None: ...


class Exact(Vectors):
    """A scan takes as long as memory takes to read, so it reads half of each number, and measures the best again."""

    name = "exact"

    def __init__(self, dimension: int, expected: int = 0) -> None:
        super().__init__(dimension)
        self._rough = np.zeros((expected + 1024, dimension), np.int8)  # row 0 stays zero, for absent ids
        self._rest = np.zeros(self._rough.shape, np.int8)
        self._steps = np.zeros(1, np.int16)
        self._id_at = np.zeros(1, np.int32)
        self._row_of = np.zeros(1, np.int32)

    def nearest(self, query: Floats, count: int, among: Ints | None, reader: Reader) -> tuple[Ints, Floats]:
        rows = self._count + 1
        ids = self._id_at[1:rows] if among is None else among[self.holds(among)]
        if len(ids) > max(_MEASURED_AGAIN * count, rows // 8):
            rough = np.empty((1, rows), np.float32)
            simsimd.cdist(_split(query[None])[0], self._rough[:rows], "dot", out=rough)
            scaled = rough[0] * self._steps[:rows]
            ids = ids[best(scaled[1:] if among is None else scaled[self._row_of[ids]], _MEASURED_AGAIN * count)]
        cosines = self.cosines(query, ids, reader)
        top = best(cosines, count)
        return ids[top], cosines[top]

    def get(self, ids: Ints, reader: Reader) -> Floats:
        return self._unscaled(ids) / _FINE

    def cosines(self, query: Floats, ids: Ints, reader: Reader) -> Floats:
        return self._unscaled(ids) @ (query / _FINE)

    def _unscaled(self, ids: Ints) -> Floats:
        rows = self._row_of.take(ids, mode="clip")
        fine = self._rough.take(rows, axis=0).astype(np.int16)
        fine *= self._steps.take(rows)[:, None]
        fine += self._rest.take(rows, axis=0)
        return fine.astype(np.float32)

    def _add(self, ids: Ints, matrix: Floats, new: Mask) -> None:
        first = self._count + 1
        needed = first + int(new.sum())
        if needed > len(self._rough):
            rough, rest = np.zeros((2, 2 * needed, self.dimension), np.int8)  # untouched pages cost nothing
            rough[:first], rest[:first] = self._rough[:first], self._rest[:first]
            self._rough, self._rest = rough, rest
        self._id_at, self._steps = grown(self._id_at, needed), grown(self._steps, needed)
        self._row_of = grown(self._row_of, int(ids.max()) + 2)  # its last item stays 0, for ids beyond it
        self._id_at[first:needed], self._row_of[ids[new]] = ids[new], np.arange(first, needed)
        rows = self._row_of[ids]
        self._rough[rows], self._steps[rows], self._rest[rows] = _split(matrix)

    def _remove(self, text_id: int) -> None:
        row, last = self._row_of[text_id], self._count
        for column in (self._rough, self._rest, self._steps, self._id_at):
            column[row] = column[last]
        self._row_of[self._id_at[row]] = row
        self._row_of[text_id] = 0


class Graph(Vectors):
    """hnswlib gives vectors back slowly, so `get` reads them from index.db, and only the graph's copy is resident."""

    name = "hnsw"

    def __init__(self, dimension: int, expected: int = 0, path: str | None = None) -> None:
        import hnswlib

        super().__init__(dimension)
        self._graph = hnswlib.Index("ip", dimension)
        room = expected + expected // 2 + 1024
        if path:
            self._graph.load_index(path, max_elements=room)
            ids = np.array(self._graph.get_ids_list(), np.int64)
            self._held = grown(self._held, int(ids.max(initial=0)) + 2)
            self._held[[text_id for text_id in ids.tolist() if self._is_live(text_id)]] = True
            self._count = int(self._held.sum())
        else:
            self._graph.init_index(room, M=_LINKS, ef_construction=_EF_CONSTRUCTION)
        self._graph.set_ef(_EF_SEARCH)
        self._graph.set_num_threads(1)
        self.unsaved = path is None

    @property
    def tombstones(self) -> int:
        return int(self._graph.get_current_count()) - self._count

    def nearest(self, query: Floats, count: int, among: Ints | None, reader: Reader) -> tuple[Ints, Floats]:
        ids = None if among is None else among[self.holds(among)]
        if ids is None or len(ids) > _EXACT_SCOPE:
            allowed = self._held
            if ids is not None:
                allowed = np.zeros(len(self._held), bool)
                allowed[ids] = True
            size = self._count if ids is None else len(ids)
            # A narrow scope is not spread evenly through the graph, so widen the search until enough of it is seen.
            wanted = count * self._count // max(size, 1)
            while 0 < wanted < size:
                try:
                    labels, distances = self._graph.knn_query(query, wanted)
                except RuntimeError:  # fewer can be reached than were asked for
                    break
                found = labels[0].astype(np.int64)
                if (kept := allowed[found]).sum() >= count:
                    return found[kept][:count], 1 - distances[0][kept][:count]
                wanted *= 4
        return self._scan(query, count, self.ids() if ids is None else ids, reader)

    def save(self, path: str) -> str:
        """Returns the file's checksum. hnswlib reports no failed write, so the size is checked before the rename."""
        draft = path + ".tmp"
        try:
            self._graph.save_index(draft)
            if os.path.getsize(draft) != self._graph.index_file_size():
                raise OSError(f"{draft} was cut short; is the disk full?")
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
        self.unsaved = False
        return checksum(path)

    def _scan(self, query: Floats, count: int, ids: Ints, reader: Reader) -> tuple[Ints, Floats]:
        slices = np.array_split(ids, len(ids) // 512 + 1)
        cosines = np.concatenate([self.get(piece, reader) @ query for piece in slices])
        top = best(cosines, count)
        return ids[top], cosines[top]

    def _revive(self, text_id: int) -> bool:
        try:
            self._graph.unmark_deleted(text_id)
        except RuntimeError:
            return False
        return True

    def _is_live(self, text_id: int) -> bool:
        """hnswlib lists deleted ids with the rest, and tells them apart only by refusing to delete one again."""
        try:
            self._graph.mark_deleted(text_id)
        except RuntimeError:
            return False
        self._graph.unmark_deleted(text_id)
        return True

    def _add(self, ids: Ints, matrix: Floats, new: Mask) -> None:
        needed = self._graph.get_current_count() + len(ids)
        if needed > self._graph.get_max_elements():
            self._graph.resize_index(2 * needed)
        # A label's text never changes, and so neither does its vector: one that was deleted is only brought back.
        unknown = [at for at in new.nonzero()[0].tolist() if not self._revive(int(ids[at]))]
        if unknown:
            self._graph.add_items(matrix[unknown], ids[unknown])
        self.unsaved = True

    def _remove(self, text_id: int) -> None:
        self._graph.mark_deleted(text_id)
        self.unsaved = True


def checksum(path: str) -> str:
    """Of a graph file, which hnswlib would load damaged and then crash on."""
    crc = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}"


def kind_for(count: int, preference: str, current: str = "exact") -> str:
    if preference != "auto":
        return preference
    return "hnsw" if count >= HNSW_FROM * (_HNSW_DOWN_TO if current == "hnsw" else 1) else "exact"


def empty_vectors(dimension: int, expected: int, preference: str, current: str = "exact") -> Vectors:
    kind = Graph if kind_for(expected, preference, current) == "hnsw" else Exact
    return kind(dimension, expected)


def needs_rebuild(vectors: Vectors, preference: str) -> bool:
    worn = isinstance(vectors, Graph) and vectors.tombstones > _MAX_TOMBSTONES * len(vectors) + _MAX_CATCH_UP
    return worn or kind_for(len(vectors), preference, vectors.name) != vectors.name


def load_vectors(
    reader: Reader, catalog: Catalog, preference: str, path: str, on_damage: Callable[[str], None]
) -> Vectors:
    """The graph saved at `path` if it is wanted, sound and nearly current. Otherwise the exact scan serves for now."""
    dimension, used = int(reader.fact("dimension") or 1), catalog.used_texts()
    vectors: Vectors = Exact(dimension, len(used))
    if kind_for(len(used), preference, "hnsw") == "hnsw":
        graph = _saved_graph(path, reader, dimension, len(used), on_damage)
        if reader.count_embedded(used[~graph.holds(used)].tolist()) <= _MAX_CATCH_UP:
            vectors = graph
    vectors.mirror(np.union1d(used, vectors.ids()), catalog, reader)
    return vectors


def _saved_graph(path: str, reader: Reader, dimension: int, expected: int, on_damage: Callable[[str], None]) -> Graph:
    """An empty one, if none was saved or it is damaged."""
    if recorded := reader.fact("graph"):
        try:
            if checksum(path) == recorded:
                return Graph(dimension, expected, path)
            reason = "its checksum is wrong"
        except (OSError, RuntimeError) as error:
            reason = str(error)
        on_damage(f"the HNSW file was damaged: {reason}")
    return Graph(dimension, expected)

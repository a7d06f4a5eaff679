"""The sentences that the user has typed in a project, with the vectors that were made as its transcripts were read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bridged.conversations.archive import Archive
from bridged.conversations.matches import is_subagents
from bridged.conversations.pages import placed_in
from bridged.embedding.arrays import Floats, Ints, Mask
from bridged.index.catalog import END, SLOT, START, TEXT, Entry
from bridged.index.snapshot import Snapshot

_MAX_SENTENCES = 4000  # the latest


@dataclass(frozen=True)
class Typed:
    """Good only inside the snapshot that it was made of. A sentence is known by its place in each of these."""

    snapshot: Snapshot
    pages: list[Entry]
    keys: list[int]
    rows: Ints  # among the catalog's chunks

    @classmethod
    def of(cls, snapshot: Snapshot, archive: Archive, project: str) -> Self:
        catalog, pages, keys, rows = snapshot.catalog, list[Entry](), list[int](), list[int]()
        for page in archive.own_pages(snapshot, project):
            if page.bookmark and (own := page.bookmark.sentences) and not is_subagents(page):
                end = int(catalog.first_chunk[page.slot] + catalog.chunk_count[page.slot])
                pages += [page] * len(own)
                keys += own
                rows += range(end - len(own), end)
                if len(keys) >= _MAX_SENTENCES:
                    break
        return cls(snapshot, pages, keys, np.array(rows, np.int64))

    def likeness(self, vectors: Floats) -> Floats:
        """Of each sentence to each of these; 0 for one that has no vector yet."""
        texts = self.snapshot.catalog.chunks[TEXT][self.rows]
        return self.snapshot.profile.likeness(self.snapshot.cosines(vectors.T, texts))

    def are_of(self, session: str) -> Mask:
        catalog = self.snapshot.catalog
        own: Mask = catalog.sessions.among([session])[catalog.chunks[SLOT][self.rows]]
        return own

    def vectors(self) -> Floats:
        return self.snapshot.at_hand(self.snapshot.catalog.chunks[TEXT][self.rows])

    def said(self, at: int) -> tuple[str, int]:
        """Its words, and its line in the transcript."""
        start, end = self.snapshot.catalog.chunks[[START, END], self.rows[at]].tolist()
        text = self.snapshot.text(self.pages[at])
        steps = (each for each in placed_in(text) if each.start <= start < each.start + len(each.step.text))
        return text[start:end], next(steps).step.line

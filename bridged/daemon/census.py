"""The counts that `status` and `import` give. They are of every group, so that they add up; names are the caller's."""

import typing
from dataclasses import dataclass

from bridged import operations as ops
from bridged.arrays import Mask
from bridged.embedding.loader import ModelLoader
from bridged.embedding.queue import Backlog
from bridged.index.catalog import Catalog
from bridged.index.collection import Collection
from bridged.projects.callers import Caller
from bridged.sources.notes import Notes
from bridged.text.filenames import printable


def of_project(catalog: Catalog, project: str | None) -> Mask:
    return catalog.projects.among([project]) if project else catalog.alive


@dataclass(frozen=True)
class Census:
    index: Collection
    notes: Notes
    backlog: Backlog
    model: ModelLoader

    def projects(self) -> int:
        with self.index.read() as snapshot:
            return sum(1 for home in snapshot.catalog.homes.counts if home and home[0] != "/")

    def entries(self) -> dict[str, int]:
        with self.index.read() as snapshot:
            catalog = snapshot.catalog
            live = catalog.states.among(["live"]) & ~catalog.sources.among(["brain"])
            return {kind: int((live & catalog.kinds.among([kind])).sum()) for kind in typing.get_args(ops.Kind)}

    def sources(self) -> dict[str, int]:
        with self.index.read() as snapshot:
            return {source: snapshot.catalog.sources.counts[source] for source in typing.get_args(ops.Source)}

    def files(self, caller: Caller, project: str | None) -> ops.Files:
        skipped = [
            ops.Skipped(printable(note.path) if caller.sees(*note.place) else "(in another group)", reason)
            for note, reason in self.notes.skipped.copy().items()
            if project in (None, note.root.project)
        ]
        skipped.sort(key=lambda file: file.path)
        with self.index.read() as snapshot:
            notes = of_project(snapshot.catalog, project) & snapshot.catalog.sources.among(self.notes.origins)
            indexed, shown = int(notes.sum()), int(snapshot.folds.view(notes).mask.sum())
        return ops.Files(indexed + len(skipped), indexed, shown, indexed - shown, skipped)

    def vectors(self) -> ops.VectorCounts:
        queued = len(self.backlog)  # --force queues embedded texts too
        with self.index.read() as snapshot:
            used = snapshot.embedded + snapshot.unembedded
            pending = min(used, max(snapshot.unembedded, queued))
            return ops.VectorCounts(
                done=used - pending,
                pending=pending,
                embedded_since_start=self.backlog.embedded,
                model=(self.model.embedder or self.model).settings.name,
                index=snapshot.vector_index,
                model_state=self.model.state,
                download=self.model.download,
            )

"""The counts that `status` and `import` give. They are of what the caller sees."""

import typing
from dataclasses import dataclass

from bridged.daemon import operations as ops
from bridged.embedding.arrays import Mask
from bridged.index.catalog import Catalog
from bridged.index.embedding_queue import Backlog
from bridged.notes.notes import Notes
from bridged.search.view import View
from bridged.secrets.filenames import printable
from bridged.wire.records import Kind, Source


def of_project(catalog: Catalog, project: str | None) -> Mask:
    return catalog.projects.among([project]) if project else catalog.alive


@dataclass(frozen=True)
class Census:
    view: View
    notes: Notes
    backlog: Backlog

    def projects(self) -> int:
        return len(self.view.names.with_memories())

    def entries(self) -> dict[str, int]:
        with self.view.index.read() as snapshot:
            catalog = snapshot.catalog
            live = catalog.states.among(["live"]) & ~catalog.sources.among(["brain"])
            return {kind: int((live & catalog.kinds.among([kind])).sum()) for kind in typing.get_args(Kind)}

    def sources(self) -> dict[str, int]:
        with self.view.index.read() as snapshot:
            return {source: snapshot.catalog.sources.counts[source] for source in typing.get_args(Source)}

    def learning(self) -> dict[str, int]:
        by_id = self.view.standings.tallies.copy()
        if not self.view.caller.sees_all:
            with self.view.index.read() as snapshot:
                entries = snapshot.catalog.by_id
                by_id = {id: by_id[id] for id in by_id if id in entries}
        names = ("helpful", "unhelpful", "validations")
        votes = {name: sum(getattr(tally, name) for tally in by_id.values()) for name in names}
        return {"memories": len(by_id), "signals": sum(votes.values()), **votes}

    def files(self, project: str | None) -> ops.Files:
        skipped = [
            ops.Skipped(printable(note.path), reason)
            for note, reason in self.notes.skipped.copy().items()
            if project in (None, note.root.project) and self.view.caller.sees(*note.place)
        ]
        skipped.sort(key=lambda file: file.path)
        with self.view.index.read() as snapshot:
            notes = of_project(snapshot.catalog, project) & snapshot.catalog.sources.among(self.notes.origins)
            indexed, shown = int(notes.sum()), int(snapshot.folds.view(notes).mask.sum())
        return ops.Files(indexed + len(skipped), indexed, shown, indexed - shown, skipped)

    def exclusions(self) -> list[ops.ImportExclusion]:
        exclusions = self.notes.import_exclusions
        rules = sorted(set(map(exclusions.as_now, exclusions.seen_by(self.view.caller))))
        return [ops.ImportExclusion(rule.glob, rule.reach, rule.name or None) for rule in rules]

    def vectors(self) -> ops.VectorCounts:
        queued = len(self.backlog)  # --force queues embedded texts too
        with self.view.index.read() as snapshot:
            embedded, unembedded = snapshot.progress()
            used = embedded + unembedded
            pending = min(used, max(unembedded, queued - (snapshot.unembedded - unembedded)))
            return ops.VectorCounts(
                done=used - pending,
                pending=pending,
                embedded_since_start=self.backlog.embedded,
                model=(self.view.model.embedder or self.view.model).settings.name,
                index=snapshot.vector_index,
                model_state=self.view.model.state,
                download=self.view.model.download,
                by_meaning=self.view.model.embedder is not None,
            )

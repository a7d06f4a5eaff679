"""The counts that `status` and `import` give. They are of what the caller sees."""

import typing
from dataclasses import dataclass

from bridged.daemon import operations as ops
from bridged.embedding.arrays import Mask
from bridged.embedding.loader import ModelLoader
from bridged.embedding.queue import Backlog
from bridged.feedback.standings import Standings
from bridged.index.catalog import Catalog
from bridged.index.collection import Collection
from bridged.notes.notes import Notes
from bridged.projects.callers import Caller
from bridged.secrets.filenames import printable
from bridged.wire.records import Kind, Source


def of_project(catalog: Catalog, project: str | None) -> Mask:
    return catalog.projects.among([project]) if project else catalog.alive


@dataclass(frozen=True)
class Census:
    index: Collection
    notes: Notes
    backlog: Backlog
    model: ModelLoader

    def projects(self, caller: Caller) -> int:
        with self.index.read() as snapshot:
            return sum(1 for home in snapshot.catalog.homes.counts if home and home[0] != "/" and caller.sees(home))

    def entries(self, caller: Caller) -> dict[str, int]:
        with self.index.read() as snapshot:
            catalog = snapshot.catalog
            live = caller.visible(catalog) & catalog.states.among(["live"]) & ~catalog.sources.among(["brain"])
            return {kind: int((live & catalog.kinds.among([kind])).sum()) for kind in typing.get_args(Kind)}

    def sources(self, caller: Caller) -> dict[str, int]:
        with self.index.read() as snapshot:
            sources, visible = snapshot.catalog.sources, caller.visible(snapshot.catalog)
            return {source: int((visible & sources.among([source])).sum()) for source in typing.get_args(Source)}

    def learning(self, caller: Caller, standings: Standings) -> dict[str, int]:
        by_id = standings.tallies.copy()
        if not caller.sees_all:
            with self.index.read() as snapshot:
                entries = snapshot.catalog.by_id
                by_id = {id: by_id[id] for id in by_id if id in entries and caller.sees(*entries[id].place)}
        names = ("helpful", "unhelpful", "validations")
        votes = {name: sum(getattr(tally, name) for tally in by_id.values()) for name in names}
        return {"memories": len(by_id), "signals": sum(votes.values()), **votes}

    def files(self, caller: Caller, project: str | None) -> ops.Files:
        skipped = [
            ops.Skipped(printable(note.path), reason)
            for note, reason in self.notes.skipped.copy().items()
            if project in (None, note.root.project) and caller.sees(*note.place)
        ]
        skipped.sort(key=lambda file: file.path)
        with self.index.read() as snapshot:
            notes = of_project(snapshot.catalog, project) & snapshot.catalog.sources.among(self.notes.origins)
            notes &= caller.visible(snapshot.catalog)
            indexed, shown = int(notes.sum()), int(snapshot.folds.view(notes).mask.sum())
        return ops.Files(indexed + len(skipped), indexed, shown, indexed - shown, skipped)

    def exclusions(self, caller: Caller) -> list[ops.ImportExclusion]:
        exclusions = self.notes.import_exclusions
        rules = sorted(set(map(exclusions.as_now, exclusions.seen_by(caller))))
        return [ops.ImportExclusion(rule.glob, rule.reach, rule.name or None) for rule in rules]

    def vectors(self, caller: Caller) -> ops.VectorCounts:
        queued = len(self.backlog)  # --force queues embedded texts too
        with self.index.read() as snapshot:
            embedded, unembedded = caller.passages(snapshot)
            used = embedded + unembedded
            pending = min(used, max(unembedded, queued - (snapshot.unembedded - unembedded)))
            return ops.VectorCounts(
                done=used - pending,
                pending=pending,
                embedded_since_start=self.backlog.embedded,
                model=(self.model.embedder or self.model).settings.name,
                index=snapshot.vector_index,
                model_state=self.model.state,
                download=self.model.download,
            )

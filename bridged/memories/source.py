"""The patterns, episodes and skills in memory.db, as a source."""

from collections.abc import Mapping, Sequence

from bridged.index.document import Document, Place, State, printable_time
from bridged.index.reconcile import Source
from bridged.memories.intake import masked_fields
from bridged.memories.table import Memories
from bridged.memories.texts import content_of, title_of
from bridged.projects.registry import Projects

LOW_REWARD = "low reward"


class StoredMemories(Source):
    origins = ("agentdb",)

    def __init__(self, memories: Memories, projects: Projects) -> None:
        self._memories = memories
        self._projects = projects

    def stamps(self, ids: Sequence[str] | None) -> Mapping[str, str]:
        return {id: self._stamp(*revision) for id, *revision in self._memories.revisions(ids)}

    def read(self, id: str) -> Document | None:
        if not (memory := self._memories.get(id)):
            return None
        fields = masked_fields(memory.fields)
        state: State = "archived" if memory.archived else "live"
        if memory.archived == LOW_REWARD and fields.get("critique") and not fields.get("success"):
            state = "lesson"  # failures are what a critique is for
        return Document(
            id=memory.id,
            kind=memory.kind,
            source="agentdb",
            project=self._current(memory.project),
            place=Place(self._current(memory.home)),
            content=content_of(memory.kind, fields),
            modified=printable_time(memory.modified),
            fallback_title=title_of(memory.kind, fields),
            state=state,
            reward=fields.get("reward"),
            stamp=self._stamp(memory.project, memory.home, memory.modified, memory.archived),
        )

    def _stamp(self, project: str | None, home: str | None, modified: float, archived: str | None) -> str:
        return repr((self._current(project), self._current(home), modified, archived))

    def _current(self, slug: str | None) -> str | None:
        return slug and self._projects.current_name(slug)

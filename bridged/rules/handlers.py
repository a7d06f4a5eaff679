"""reflect and reviewed. An agent is their reader, so they cover the caller's project alone, whatever the settings."""

from dataclasses import dataclass

from bridged.conversations.archive import Archive, Archives
from bridged.conversations.reader import Conversations
from bridged.projects.callers import Caller
from bridged.rules import operations as ops
from bridged.rules import reflection
from bridged.rules.corrections import ranked
from bridged.rules.exchanges import Exchange, exchanges_in
from bridged.rules.reflection import put_reviews, reviewed_marks
from bridged.search.scope import Scope, scope_of
from bridged.search.view import View
from bridged.store.memory_db import MemoryDb
from bridged.wire.errors import BadRequest, BridgedError, NotFound
from bridged.wire.records import Filters

_PATIENCE_SECONDS = 5
_RECENT = 300  # prompts; each is embedded sentence by sentence while the caller waits


@dataclass(frozen=True)
class RuleHandlers:
    archive: Archives
    conversations: Conversations
    memory: MemoryDb

    @ops.REFLECT.handler
    def reflect(self, args: ops.Reflect, view: View) -> ops.Reflection:
        caller, since = view.caller, scope_of(Filters(since=args.since), view.names).since or 0
        if refusal := self.archive(view).refusal:
            return ops.Reflection([], 0, "", [f"{refusal}."])
        notices, embedder = [], view.model.embedder
        try:
            self.conversations.catch_up().result(_PATIENCE_SECONDS)
        except TimeoutError:
            notices.append("Transcripts are still being read, the newest first; `bridgectl status` shows how far.")
        if not embedder:
            notices.append("The model is not loaded, so the order is rougher than usual.")
        done = set() if args.again else reviewed_marks(self.memory)
        waiting = [
            each for each in _typed(self.archive(view), caller) if each.time >= since and done.isdisjoint(each.marks)
        ]
        prompts = reflection.within(args.characters, ranked(waiting[:_RECENT], embedder), view)
        notices += [] if waiting else self.archive(view).unshared()
        remaining = len({each.id for each in waiting}) - len(prompts)
        return ops.Reflection(prompts, remaining, reflection.context_of(prompts), notices)

    @ops.REVIEWED.handler
    def reviewed(self, args: ops.Review, view: View) -> ops.Reviewed:
        if refusal := self.archive(view).refusal:
            raise BridgedError(refusal)
        self.conversations.first_pass.wait(_PATIENCE_SECONDS)
        ids, typed = {id.strip() for id in args.ids}, _typed(self.archive(view), view.caller)
        if unknown := sorted(ids - {each.id for each in typed}):
            raise NotFound(
                f"no prompt of this project has the id {', '.join(repr(id[:40]) for id in unknown[:10])}, so none was "
                "marked; `bridgectl reflect` shows ids"
            )
        put_reviews(
            self.memory, (mark for each in typed if each.id in ids for mark in each.marks), view.caller.project or ""
        )
        done = reviewed_marks(self.memory)
        return ops.Reviewed(len(ids), len({each.id for each in typed if done.isdisjoint(each.marks)}))


def _typed(archive: Archive, caller: Caller) -> list[Exchange]:
    if not caller.project:
        raise BadRequest("this is about one project's prompts, so give a cwd inside that project")
    return exchanges_in(archive.pages, Scope(caller, caller.project))

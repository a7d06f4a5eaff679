"""reflect and reviewed. An agent is their reader, so they cover the caller's project alone, whatever the settings."""

from bridged.conversations.archive import Archive
from bridged.conversations.reader import Conversations
from bridged.projects.callers import Caller
from bridged.projects.names import ProjectNames
from bridged.rules import operations as ops
from bridged.rules import reflection
from bridged.rules.corrections import ranked
from bridged.rules.exchanges import Exchange, exchanges_in
from bridged.rules.reflection import put_reviews, reviewed_marks
from bridged.search.library import Library
from bridged.search.scope import Scope, scope_of
from bridged.store.memory_db import MemoryDb
from bridged.wire.errors import BadRequest, BridgedError, NotFound
from bridged.wire.records import Filters

_PATIENCE_SECONDS = 5
_RECENT = 300  # prompts; each is embedded sentence by sentence while the caller waits


def reflect(
    args: ops.Reflect,
    names: ProjectNames,
    archive: Archive,
    conversations: Conversations,
    library: Library,
    memory: MemoryDb,
) -> ops.Reflection:
    caller, since = names.caller, scope_of(Filters(since=args.since), names).since or 0
    if refusal := archive.refusal:
        return ops.Reflection([], 0, "", [f"{refusal}."])
    notices, embedder = [], library.model.embedder
    try:
        conversations.catch_up().result(_PATIENCE_SECONDS)
    except TimeoutError:
        notices.append("Transcripts are still being read, the newest first; `bridgectl status` shows how far.")
    if not embedder:
        notices.append("The model is not loaded, so the order is rougher than usual.")
    done = set() if args.again else reviewed_marks(memory)
    waiting = [each for each in _typed(conversations, caller) if each.time >= since and done.isdisjoint(each.marks)]
    prompts = reflection.within(args.characters, ranked(waiting[:_RECENT], embedder), library, caller)
    notices += [] if waiting else archive.unshared(caller)
    remaining = len({each.id for each in waiting}) - len(prompts)
    return ops.Reflection(prompts, remaining, reflection.context_of(prompts), notices)


def reviewed(
    args: ops.Review, caller: Caller, archive: Archive, conversations: Conversations, memory: MemoryDb
) -> ops.Reviewed:
    if refusal := archive.refusal:
        raise BridgedError(refusal)
    conversations.first_pass.wait(_PATIENCE_SECONDS)
    ids, typed = {id.strip() for id in args.ids}, _typed(conversations, caller)
    if unknown := sorted(ids - {each.id for each in typed}):
        raise NotFound(
            f"no prompt of this project has the id {', '.join(repr(id[:40]) for id in unknown[:10])}, so none was "
            "marked; `bridgectl reflect` shows ids"
        )
    put_reviews(memory, (mark for each in typed if each.id in ids for mark in each.marks), caller.project or "")
    done = reviewed_marks(memory)
    return ops.Reviewed(len(ids), len({each.id for each in typed if done.isdisjoint(each.marks)}))


def _typed(conversations: Conversations, caller: Caller) -> list[Exchange]:
    if not caller.project:
        raise BadRequest("this is about one project's prompts, so give a cwd inside that project")
    return exchanges_in(conversations.collection, Scope(caller, caller.project))

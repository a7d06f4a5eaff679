"""What users and agents say about one memory: feedback, mute, unmute and scope."""

from bridged.feedback import operations as ops
from bridged.feedback.succession import Succession
from bridged.index.catalog import Entry
from bridged.projects.callers import Caller
from bridged.search.library import Library
from bridged.wire.errors import BadRequest
from bridged.wire.records import ById


def feedback(args: ops.Feedback, caller: Caller, library: Library, succession: Succession) -> ops.Tallied:
    if args.clear == (args.helpful is not None):
        raise BadRequest("give either `helpful`, true or false, or `clear`")
    entry, standings = library.entry(args.id, caller), library.standings
    if args.helpful is None:
        tally = standings.clear_votes(entry.id)
    elif args.toggle:
        tally = standings.toggle_vote(entry.id, "helpful" if args.helpful else "unhelpful")
    else:
        tally = standings.give_feedback(entry.id, args.helpful)
    succession.settle()
    counts = tally.helpful, tally.unhelpful, tally.validations
    return ops.Tallied(entry.id, entry.title, *counts, standings.votes.get(entry.id), library.is_muted(entry.id))


def mute(args: ops.Mute, caller: Caller, library: Library, succession: Succession) -> ops.Marked:
    entry, mutes = _with_mutes(args.id, caller, library)
    for id in {entry.id} if args.muted else mutes:
        library.standings.mark(id, "muted", args.muted)
    succession.settle()
    return ops.Marked(entry.id, entry.title, args.muted, library.standings.scope_of(entry.id))


def unmute(args: ById, caller: Caller, library: Library, succession: Succession) -> ops.Marked:
    return mute(ops.Mute(id=args.id, muted=False), caller, library, succession)


def scope(args: ops.SetScope, caller: Caller, library: Library, succession: Succession) -> ops.Marked:
    entry, mutes = _with_mutes(args.id, caller, library)
    library.standings.mark(entry.id, "everywhere", args.scope == "all")
    succession.settle()
    return ops.Marked(entry.id, entry.title, bool(mutes), args.scope)


def _with_mutes(id: str, caller: Caller, library: Library) -> tuple[Entry, set[str]]:
    with library.index.read() as snapshot:
        entry = library.entry(id, caller)
        return entry, library.mutes(snapshot).get(entry.slot, set())

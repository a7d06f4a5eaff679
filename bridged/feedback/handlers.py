"""What users and agents say about one memory: feedback, mute, unmute and scope."""

from dataclasses import dataclass

from bridged.conversations.archive import Archives
from bridged.feedback import operations as ops
from bridged.feedback.succession import Succession
from bridged.index.catalog import Entry
from bridged.rules.traps import trap_called
from bridged.search.view import View
from bridged.wire.errors import BadRequest
from bridged.wire.records import ById


@dataclass(frozen=True)
class FeedbackHandlers:
    succession: Succession
    archive: Archives

    @ops.FEEDBACK.handler
    def feedback(self, args: ops.Feedback, view: View) -> ops.Tallied:
        if args.clear == (args.helpful is not None):
            raise BadRequest("give either `helpful`, true or false, or `clear`")
        entry, standings = view.entry(args.id), view.standings
        if args.helpful is None:
            tally = standings.clear_votes(entry.id)
        elif args.toggle:
            tally = standings.toggle_vote(entry.id, "helpful" if args.helpful else "unhelpful")
        else:
            tally = standings.give_feedback(entry.id, args.helpful)
        self.succession.settle()
        counts = tally.helpful, tally.unhelpful, tally.validations
        return ops.Tallied(entry.id, entry.title, *counts, standings.votes.get(entry.id), view.is_muted(entry.id))

    @ops.MUTE.handler
    def mute(self, args: ops.Mute, view: View) -> ops.Marked:
        if trap := trap_called(args.id.strip(), self.archive(view)):
            view.standings.mark(trap.id, "muted", args.muted)
            return ops.Marked(trap.id, trap.command, args.muted, "project")
        entry, mutes = _with_mutes(args.id, view)
        for id in {entry.id} if args.muted else mutes:
            view.standings.mark(id, "muted", args.muted)
        self.succession.settle()
        return ops.Marked(entry.id, entry.title, args.muted, view.standings.scope_of(entry.id))

    @ops.UNMUTE.handler
    def unmute(self, args: ById, view: View) -> ops.Marked:
        return self.mute(ops.Mute(id=args.id, muted=False), view)

    @ops.SCOPE.handler
    def scope(self, args: ops.SetScope, view: View) -> ops.Marked:
        entry, mutes = _with_mutes(args.id, view)
        view.standings.mark(entry.id, "everywhere", args.scope == "all")
        self.succession.settle()
        return ops.Marked(entry.id, entry.title, bool(mutes), args.scope)


def _with_mutes(id: str, view: View) -> tuple[Entry, set[str]]:
    with view.index.read():
        entry = view.entry(id)
        return entry, view.mutes().get(entry.slot, set())

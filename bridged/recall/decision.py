"""What a moment gets, and what was turned down and why. The hook and a trial both make one, in the same way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from bridged.agents.moment import Remark
from bridged.index.catalog import Entry
from bridged.index.snapshot import Snapshot
from bridged.recall import frame
from bridged.recall.choice import MAX_MEMORIES, Choice, Chosen
from bridged.recall.disputes import with_rivals_named
from bridged.recall.occasion import Occasion, Rejection, too_unsure
from bridged.recall.sessions import BRIEFED
from bridged.rules.rule import is_the_users, line_of
from bridged.text.excerpts import clipped
from bridged.text.quotes import as_name, in_quotes, one_line, size

_CHARACTERS_AT_A_CALL = 2400
_USED_UP = "has used up its recall.conversation_characters, or its remarks at calls"


@dataclass(frozen=True)
class Decision:
    context: str = ""  # for the agent
    notice: str = ""  # for the user
    quoted: Sequence[Choice] = ()
    pointers: Sequence[Choice] = ()
    elsewhere: Entry | None = None
    holds: bool = False
    is_recap: bool = False
    against: Sequence[Choice] = ()  # every note that warns against the command, even if it is not named again
    rejections: Sequence[Rejection] = ()  # of what was chosen; the occasion has those of what was not
    listed: Sequence[Choice] = ()  # rules, each on a line
    traps: Sequence[str] = ()  # their ids
    nudge: str = ""  # the turn that it quotes
    earlier: Sequence[str] = ()  # the turns that it names
    late: Sequence[str] = ()  # the rules that the user has had to say again
    once: Sequence[str] = ()  # what it counts as: then the same is not said in this conversation again,
    once_ever: Sequence[str] = ()  # or in any other

    def then(self, other: "Decision") -> "Decision":
        """Both, as one."""
        parts: dict[str, Any] = {}
        for name, own in vars(self).items():
            theirs = getattr(other, name)
            if name in ("context", "notice"):
                parts[name] = "\n".join(filter(None, (own, theirs)))
            else:
                parts[name] = [*own, *theirs] if isinstance(own, list | tuple) else own or theirs
        return Decision(**parts)

    @property
    def named(self) -> list[Choice]:
        return [*self.quoted, *self.pointers]

    @property
    def is_of_the_past(self) -> bool:
        """Whether it tells of earlier conversations."""
        return bool(self.is_recap or self.traps or self.nudge or self.earlier)

    @property
    def remark(self) -> Remark:
        return Remark(self.context, self.notice, self.holds)


def joined(occasion: Occasion, besides: Sequence[Decision], memories: Decision) -> Decision:
    """Calls that are made together are decided on at the same time, and only one may say what is said once.

    A hold's reason comes first. The lists have limits of their own; what else is said gives way to the budget.
    """
    session, settings = occasion.session, occasion.settings
    room = min(settings.prompt_characters, settings.conversation_characters - session.characters) - size(
        memories.context
    )
    due = [each for each in besides if not (each.once and session.told.issuperset(each.once))]
    parts = []
    for each in due:
        if (
            not (each.nudge or each.earlier or each.late)
            or not each.context
            or (room := room - size(each.context) - 1) >= 0
        ):
            parts.append(each)
    return reduce(Decision.then, sorted((*parts, memories), key=lambda each: not each.holds))


def marked(occasion: Occasion, chosen: Chosen) -> Chosen:
    """With a word on each that disagrees with another, or names a file that has gone."""
    view, choices = occasion.view, chosen.choices
    if len(choices) > 1:
        with view.index.read() as snapshot:
            choices = with_rivals_named(snapshot, choices)
    stale = [replace(each, item=replace(each.item, gone=view.staleness.of(each.entry))) for each in choices]
    return replace(chosen, choices=stale)


def handing_over(occasion: Occasion, chosen: Chosen, *, at_a_call: bool) -> Decision:
    """What has been given is dropped after the choice, so that a repeated prompt can't dredge up the next best."""
    settings, session, elsewhere = occasion.settings, occasion.session, chosen.elsewhere
    left = settings.conversation_characters - session.characters
    budget = min(settings.prompt_characters, left, _CHARACTERS_AT_A_CALL if at_a_call else left)
    may_guess = session.may_guess or not at_a_call
    if elsewhere and (elsewhere.fingerprint in session.pointed_to or not may_guess):
        elsewhere = None
    surest = [choice for choice in chosen.choices if choice.is_sure][:MAX_MEMORIES]
    sure, unsure, rejections = list[Choice](), list[Choice](), list[Rejection]()
    for choice in chosen.choices:
        if session.knows(choice.entry) or (choice not in surest and choice.entry.fingerprint in session.pointed_to):
            rejections.append(Rejection(choice.entry, "given", "has already been given it"))
        elif comes_in_a_list(occasion, choice):
            rejections.append(Rejection(choice.entry, "cue", "its `at` cue puts it in a list, so it is not guessed at"))
        elif not (may_guess or choice.cue):
            rejections.append(Rejection(choice.entry, "budget", _USED_UP))
        else:
            (sure if choice in surest else unsure).append(choice)
    decision = framed(occasion, sure, unsure if settings.pointers else [], elsewhere, budget)
    no_room = f"there is no room for it in recall.prompt_characters, which is {settings.prompt_characters:,}"
    for choice in (each for each in (*sure, *unsure) if each not in decision.quoted):
        if budget == left and choice not in decision.pointers:
            rejections.append(Rejection(choice.entry, "budget", _USED_UP))
        else:
            rejections.append(Rejection(choice.entry, "budget", no_room) if choice in sure else _not_quoted(choice))
    return replace(decision, rejections=rejections)


def comes_in_a_list(occasion: Occasion, choice: Choice) -> bool:
    """Then a guess would say it twice. One that the briefing has left out can come in no other way."""
    rule, session = choice.entry, occasion.session
    is_briefed = rule.cues.is_for("start") and (BRIEFED not in session.told or rule.fingerprint in session.pointed_to)
    return not choice.cue and (is_briefed or rule.cues.is_for("finishing")) and is_the_users(rule, occasion.view)


def crowded(entry: Entry) -> Rejection:
    return Rejection(entry, "crowded", f"others came before it or say the same, and {MAX_MEMORIES} are given at most")


def _not_quoted(choice: Choice) -> Rejection:
    if choice.is_sure:
        return crowded(choice.entry)
    if choice.needed:
        return too_unsure(choice.entry, choice.confidence, choice.needed, "a quote")
    return Rejection(
        choice.entry, "unsure", "it doesn't name this file plainly enough to be quoted, and has no paths cue"
    )


def framed(
    occasion: Occasion,
    sure: Sequence[Choice],
    unsure: Sequence[Choice],
    elsewhere: Entry | None,
    budget: int,
    lead: str = frame.NOTES,
) -> Decision:
    homes = (occasion.caller.project, None, "")
    pointers = [replace(each.item, is_foreign=each.entry.home not in homes) for each in unsure]
    made = frame.frame([choice.item for choice in sure], pointers, budget, elsewhere=elsewhere is not None, lead=lead)
    quoted = sure[: made.quoted]
    notice = f"bridged recalled: {titles(quoted)}" if quoted else ""
    return Decision(made.text, notice, quoted, unsure[: made.pointers], elsewhere)


def titles(choices: Sequence[Choice]) -> str:
    entries = (choice.entry for choice in choices)
    return ", ".join(
        one_line(clipped(each.title, 48) + (f" (from {each.author})" if each.author else "")) for each in entries
    )


def on_a_line(snapshot: Snapshot, entry: Entry, cue: str) -> Choice:
    return Choice(frame.Item(entry, line_of(snapshot, entry), (), 0), 1, True, cue=cue)


def line_for(rule: Choice) -> str:
    return f"- {in_quotes(rule.item.text)} (id {as_name(rule.entry.id)})"

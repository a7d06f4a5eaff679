"""What a transcript's later rows change about its earlier ones. It is worked out before any page is made.

It is kept in memory only, and only for the files that were read last. A page records no more than its signature.
"""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field

from bridged.agents.agent import Agent
from bridged.agents.step import TYPED, Row, Step
from bridged.conversations.lines import checksum, lines_of, starts_with
from bridged.conversations.pages import searched_text
from bridged.cues.failures import hidden_error
from bridged.index.document import digest
from bridged.secrets import Secrets, answers, secrets_entered, secrets_in, secrets_in_output

_ASKED_CHARACTERS, _TALK_CHARACTERS = 1000, 300
_MAX_SECRETS = 2000  # beyond these, what tools print is not read: every step is searched for each


@dataclass
class Hindsight:
    """Of one file, as far as `offset`. A range is of byte offsets, and holds the rows that start in it."""

    offset: int = 0
    checksum: int = 0
    secrets: dict[str, str] = field(default_factory=dict)  # the kind of each value
    _asked: str = ""  # the end of what the agent has said in its latest turn
    _talk: str = ""  # the end of what both have said
    _error: str = ""  # the end of the latest since the user spoke, which may have asked for a password
    _is_answered: bool = False
    _commands: dict[str, str] = field(default_factory=dict)  # by call, those that have not ended
    _turns: dict[str, tuple[int, float]] = field(default_factory=dict)  # by the row before it: its offset and time
    _replaced: list[range] = field(default_factory=list)
    _beyond_tip: range | None = None
    # Some clients tell of one step in several rows. It stays where it was first told, unless its words have changed.
    repeats: set[tuple[int, int]] = field(default_factory=set)  # the row's offset, and the step's place in it
    reworded: int = 0
    _told: dict[int, tuple[int, int, int]] = field(default_factory=dict)  # by step: those two, and a hash of its text
    _offsets: dict[str, int] = field(default_factory=dict)  # by a row's id
    _prompts: list[int] = field(default_factory=list)  # their offsets
    _previous: int = 0  # the offset of the last row
    _is_retelling: bool = False

    @property
    def taken_back(self) -> list[range]:
        return [*self._replaced, *filter(None, [self._beyond_tip])]

    @property
    def signature(self) -> bytes:
        return digest(repr(self.taken_back) + "+" * self.reworded)

    def _note(self, row: Row, at: int) -> None:
        for place, step in enumerate(row.steps):
            if not (row.id and self._is_repeat(step, row.id, at, place)):
                self.learn(step)
            if step.kind == "prompt":
                self._prompts.append(at)
        self._undo(row, at)
        for text, where in row.entered if len(self.secrets) < _MAX_SECRETS else ():
            self.secrets |= secrets_entered(searched_text(Step("result", text)), where)
        if row.tip:
            self._beyond_tip = range(self._turns[row.tip][0], at) if row.tip in self._turns else None
        elif row.is_message:  # the tip may only have lagged behind
            self._beyond_tip = None
        if row.asked_after:
            start, time = self._turns.get(row.asked_after, (at, 0))
            if time != row.steps[0].time:  # otherwise the client has only written the row again
                self._replaced += filter(None, [range(start, at)])
                self._turns[row.asked_after] = at, row.steps[0].time

    def _is_repeat(self, step: Step, id: str, at: int, place: int) -> bool:
        told = at, place, hash(step.text) if step.kind in ("prompt", "answer") else 0
        first = self._told.setdefault(key := hash((step.kind, step.call or id)), told)
        if first[2] != told[2]:
            self.repeats.add(first[:2])
            self._told[key], self.reworded = told, self.reworded + 1
        elif first != told:
            self.repeats.add((at, place))
        return (at, place) in self.repeats

    def _undo(self, row: Row, at: int) -> None:
        if row.id:
            self._offsets.setdefault(row.id, at)
        if isinstance(row.undoes, int) and row.undoes > 0:
            self._replaced += [range(start, at) for start in self._prompts[-row.undoes :][:1]]
            del self._prompts[-row.undoes :]
        elif row.undoes in self._offsets:
            self._replaced.append(range(self._offsets[str(row.undoes)], at))
        if row.follows_summary:
            self._replaced.append(range(self._previous, at))
        elif self._is_retelling and row.is_message:
            self.repeats.update((at, place) for place in range(len(row.steps)))
        self._previous, self._is_retelling = at, row.follows_summary or (self._is_retelling and row.is_message)

    def learn(self, step: Step) -> None:
        """Takes note of the secrets that it shows. Of a call that ended well, no page keeps the output."""
        text, command = searched_text(step), self._commands.pop(step.call, "")
        if step.kind in ("result", "error") and len(self.secrets) < _MAX_SECRETS:
            self.secrets |= secrets_in_output(text, command)
        if step.kind in (*TYPED, "script", "paste"):
            self.secrets |= answers(text, self._asked, f"{self._error}\n{self._talk}")
            self._error = ""
            self._talk, self._is_answered = f"{self._talk}\n{text}"[-_TALK_CHARACTERS:], True
        elif step.kind == "answer" and not step.is_subagent:
            self._asked = (text if self._is_answered else f"{self._asked}\n{text}")[-_ASKED_CHARACTERS:]
            self._talk, self._is_answered = f"{self._talk}\n{text}"[-_TALK_CHARACTERS:], False
        elif step.kind == "command" and step.call:
            self._commands[step.call] = text
        if step.kind != "result" or (command and hidden_error(command, step.text)):
            self.secrets |= secrets_in(text)
            if step.kind in ("result", "error"):
                self._error = text[-_TALK_CHARACTERS:]


def hindsight_of(path: str, agent: Agent, earlier: Hindsight | None, give_way: Callable[[], None]) -> Hindsight:
    """Goes on from the earlier one, if the file has only grown since."""
    with open(path, "rb") as file:
        found = earlier if earlier and starts_with(file, earlier.offset, earlier.checksum) else Hindsight()
        start = file.seek(found.offset)
        for line, end, is_whole in lines_of(file):
            give_way()
            if row := agent.row_in(line):
                found._note(row, found.offset)
            if row or is_whole:
                found.offset = end
        found.checksum = checksum(file, start, found.offset, found.checksum)
    return found


@dataclass(frozen=True)
class Outlook:
    """What hindsight says of one file."""

    end: int
    secrets: Secrets
    taken_back: Sequence[range]
    repeats: Set[tuple[int, int]]
    signature: bytes

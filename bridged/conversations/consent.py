"""What the user has agreed to: whose transcripts are read, and whether one agent is given another's conversations.

Nothing is agreed until the user has been told and has gone on. The answers are words in a file of the state folder.
"""

from pathlib import Path
from typing import Literal

from bridged.agents.agent import Agent
from bridged.host.atomic_file import save
from bridged.host.config import Config
from bridged.host.paths import Paths, head_of

State = Literal["on", "off", "unasked"]

HOW_TO_AGREE = (
    "bridged can search your past conversations, and warn of what failed in them, but reads none until you agree: "
    "run `bridgectl import --conversations`"
)
IS_READ = (
    "bridged reads the transcripts of your conversations with {}, so that you can search them and it can "
    "learn from them. Its index of them has secrets masked, and stays on this machine"
)
HOW_TO_SHARE = (
    "Conversations with another agent are left out, until the user runs `bridgectl install --share-conversations`"
)
HOW_TO_STOP = "`bridgectl install --no-conversations` turns that off, and erases the index"
IS_OFF = "Conversations are turned off: see `enabled` under [conversations] in config.toml"


SHARING = "shared"  # what can be agreed to, beside the name of an agent
_FIRST_AGENT, _ITS_WORD = "claude", "agreed"  # as version 0.2.0 wrote it, when no other agent's were read


def expiry(agent: Agent) -> str:
    """Empty if the agent keeps its transcripts, or the user has chosen for how long."""
    if not (retention := agent.retention()) or retention.chosen is not None:
        return ""
    return (
        f"{agent.title} deletes transcripts after 30 days, and bridged's memory of them goes too, unless you raise "
        f"{'.'.join(retention.keys)} in {agent.footprint().hooks}"
    )


class Consent:
    def __init__(self, paths: Paths) -> None:
        self._path, self._told = Path(paths.consent), Path(paths.told)

    def _words(self) -> set[str]:
        return set(head_of(self._path).decode(errors="replace").split())

    def has(self, subject: str) -> bool:
        return (_ITS_WORD if subject == _FIRST_AGENT else subject) in self._words()

    def is_answered(self, subject: str) -> bool:
        return self.has(subject) or f"no-{subject}" in self._words()

    def record(self, subject: str, *, agreed: bool) -> None:
        word = _ITS_WORD if subject == _FIRST_AGENT else subject
        words = self._words() - {word, f"no-{subject}"} | {word if agreed else f"no-{subject}"}
        save(self._path, "".join(f"{each}\n" for each in sorted(words)).encode())

    def state(self, config: Config, agent: str = _FIRST_AGENT) -> State:
        if (enabled := config.conversations.enabled) is False:
            return "off"
        if self.has(agent) or (enabled and agent == _FIRST_AGENT):
            return "on"
        return "off" if self.is_answered(agent) else "unasked"

    def is_due_a_notice(self) -> bool:
        """True once."""
        try:
            self._told.touch(exist_ok=False)
        except OSError:
            return False
        return "told" not in self._words()

"""The clients' settings: the folders that hold them, the comments that some allow in JSON, and which file decides.

A variable can send some clients to another folder. The daemon and a later `uninstall` may not have that variable, so
each folder has its own receipt, which names it.
"""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bridged.agents.agent import Ban
from bridged.host.paths import Paths, fingerprint, head_of

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|(//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z))')
RECEIPT = "install-receipt.json"


def comments_in(text: str) -> list[str]:
    return list(filter(None, _STRING_OR_COMMENT.findall(text)))


def blanked(text: str) -> str:
    """Plain JSON, in which everything keeps its offset and its line."""
    return _STRING_OR_COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)


@dataclass(frozen=True)
class Layers:
    """The first file to have a switch decides it, and lists add up."""

    read: Callable[[Path], object]
    files: list[Path]

    def values(self, *keys: str) -> Iterator[tuple[object, Ban]]:
        for file in self.files:
            value = self.read(file)
            for key in keys:
                value = value.get(key) if isinstance(value, dict) else None
            if value is not None:
                yield value, Ban(".".join(keys), file)

    def switched_off(self, *keys: str) -> list[Ban]:
        return [ban for is_on, ban in list(self.values(*keys))[:1] if is_on is False]

    def lists(self, *keys: str) -> Iterator[tuple[list[object], Ban]]:
        return ((names, ban) for names, ban in self.values(*keys) if isinstance(names, list))


def prefix_for(agent: str, home: Path) -> str:
    return f"{agent}-{fingerprint(str(home))}-"


def installed_homes(agent: str, paths: Paths) -> list[Path]:
    homes = []
    for receipt in sorted(Path(paths.state).glob(f"{agent}-*-{RECEIPT}")):
        with contextlib.suppress(ValueError, KeyError, TypeError):  # `doctor` reports a damaged one
            homes.append(Path(json.loads(head_of(receipt))["folder"]))
    return homes

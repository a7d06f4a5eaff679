"""Edits to JSON that has comments. Only the members that differ are touched, so the rest keeps every character."""

import json
import re
from dataclasses import dataclass
from typing import Any

from bridged.agents.settings import blanked

_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str | int
    value: Any
    start: int
    value_start: int
    end: int


def edited(text: str, wanted: dict[str, Any], indent: str) -> str:
    if "{" not in blanked(text):
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    while json.loads(plain := blanked(text)) != wanted:
        text = _Editor(text, plain, indent).step(plain.index("{"), wanted, 1)
    return text


@dataclass(frozen=True)
class _Editor:
    text: str
    plain: str
    indent: str

    def step(self, opening: int, wanted: Any, depth: int) -> str:
        """The text after one edit that brings the object or list there nearer to what is wanted."""
        members, closing = self._members(opening)
        targets = wanted if isinstance(wanted, dict) else dict(enumerate(wanted))
        present = {member.key: member for member in members}  # of two with one key, the last counts
        for key, member in present.items():
            if key in targets and member.value == targets[key]:
                continue
            if key not in targets or (
                isinstance(key, int)
                and any(each.value in wanted[key:] for each in members[key + 1 :])
                and member.value not in wanted
            ):
                return self._without(member, members, closing)
            if isinstance(member.value, dict | list) and type(member.value) is type(targets[key]):
                return self.step(member.value_start, targets[key], depth + 1)
            return self.text[: member.value_start] + self._written(targets[key], depth) + self.text[member.end :]
        key = next(key for key in targets if key not in present)
        name = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
        new = f"\n{self.indent * depth}{name}{self._written(targets[key], depth)}"
        last, end = members[-1].end if members else opening + 1, len(self.text[:closing].rstrip())
        tail = (
            self.text[end:] if "\n" in self.text[end:closing] else f"\n{self.indent * (depth - 1)}{self.text[closing:]}"
        )
        return self.text[:last] + "," * bool(members) + self.text[last:end] + new + tail

    def _written(self, value: Any, depth: int) -> str:
        return json.dumps(value, ensure_ascii=False, indent=self.indent).replace("\n", "\n" + self.indent * depth)

    def _skip(self, at: int) -> int:
        gap = _GAP.match(self.plain, at)
        return gap.end() if gap else at

    def _members(self, opening: int) -> tuple[list[_Member], int]:
        members: list[_Member] = []
        start = self._skip(opening + 1)
        while self.plain[start] not in "]}":
            key, end = _DECODER.raw_decode(self.plain, start) if self.plain[opening] == "{" else (len(members), start)
            value, end = _DECODER.raw_decode(self.plain, value_start := self._skip(end))
            members.append(_Member(key, value, start, value_start, end))
            start = self._skip(end)
        return members, start

    def _without(self, member: _Member, members: list[_Member], closing: int) -> str:
        """It goes with one comma, and with its line if nothing else is on that. Comments beside it stay."""
        comma = self.plain.find(",", member.end, closing)
        if comma < 0 and len(members) > 1:
            comma = self.plain.index(",", members[-2].end)
        before, after = self.text[: member.start], self.text[member.end :]
        if comma >= member.end:
            after = self.text[member.end : comma] + self.text[comma + 1 :]
        elif comma >= 0:
            before = self.text[:comma] + self.text[comma + 1 : member.start]
        if before.rstrip(" \t").endswith("\n") and after.lstrip(" \t").startswith("\n"):
            return before.rstrip(" \t") + after.lstrip(" \t")[1:]
        return before + after

"""Text as a person would read it: without colour codes, and with the escapes of JSON, HTML and URLs undone."""

import re
from array import array
from bisect import bisect_right

from bridged.text.redact.findings import Finding

ESCAPED_BREAK = "\v"  # ends a line, but not a quoted value: `\n` may be two characters of a password
MASKED = "\ufffc"  # an earlier mask, which must not be read as a name or a value

MAX_PLACES = 10_000  # under a second of work; ordinary notes have one place in 1,200 characters

_COLOUR = r"\[[0-9;]{0,40}[mK]"
_ESCAPE = re.compile(
    rf"""\x1b(?:\[[0-9;?]{{0,40}}[A-Za-z]|\(B)|\^\[{_COLOUR}|\[(?:REDACTED:[a-z_]{{1,40}}\]|[0-9;]{{1,12}}m(?![\]s]))
    |\\\\{{0,6}}+(?:(?:u001[bB]|x1[bB]|033|e){_COLOUR}|[nrt"'/]|u00(?:2[267]|3[cdeCDE]))
    |&(?:quot|apos|amp|lt|gt|\#3[49]|\#x27);|%(?:2[26]|3[ADFadf])""",
    re.VERBOSE,
)
_WORDS_ONLY = bytes(code if bytes([code]).isalnum() else ord(" ") for code in range(256))
_MAY_HOLD_A_VALUE = re.compile(r"[^\n=:：\d\"']{0,80}+[=:：\d\"'][^\n]*+")
_ENTITIES = {"quot": '"', "#34": '"', "amp": "&", "lt": "<", "gt": ">"}


def _meaning(escape: str) -> str:
    if "[" in escape or escape[0] == "\x1b":
        return MASKED if escape[-1] == "]" else ""
    if escape[0] == "&":
        return _ENTITIES.get(escape[1:-1], "'")
    if len(code := escape.lstrip("\\%u")) > 1:
        return chr(int(code, 16))
    return {"n": ESCAPED_BREAK, "r": ESCAPED_BREAK, "t": "\t"}.get(code, code)


class PlainText:
    def __init__(self, original: str) -> None:
        # From each of these places on, the text and the original run side by side.
        self._places, self._original_places = array("q", [0]), array("q", [0])
        self._ends: dict[int, int] = {}  # where colour codes begin, which belong to neither neighbour
        self.text = _ESCAPE.sub(self._undo, original)
        self.lowered = self.text.replace("İ", "I").lower()  # the one letter whose lower case is longer
        # Asking this set for dozens of words is much quicker than searching the text for each.
        self.words = set(self.lowered.encode("ascii", "replace").translate(_WORDS_ONLY).split())
        self._left = MAX_PLACES

    def affords_a_place(self) -> bool:
        """Counts a place where a secret may stand, and says whether there is still time to judge it."""
        self._left -= 1
        return self._left >= 0

    def unjudged(self, start: int) -> Finding | None:
        """The rest of the line, unless it goes on with mere words."""
        match = _MAY_HOLD_A_VALUE.match(self.text, start)
        return Finding("secret", *match.span()) if match else None

    def _undo(self, escape: re.Match[str]) -> str:
        meaning = _meaning(escape[0])
        place = self._places[-1] + escape.start() - self._original_places[-1] + len(meaning)
        if not meaning:
            self._ends.setdefault(place, escape.start())
        self._places.append(place)
        self._original_places.append(escape.end())
        return meaning

    def _in_original(self, place: int) -> int:
        last = bisect_right(self._places, place) - 1
        return self._original_places[last] + place - self._places[last]

    def in_original(self, finding: Finding) -> Finding:
        end = self._ends.get(finding.end) or self._in_original(finding.end)
        return Finding(finding.kind, self._in_original(finding.start), end)

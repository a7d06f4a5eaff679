"""Text as a person would read it: without colour codes, and with the escapes of JSON, HTML and URLs undone.

It also counts the work done on it. Judging a name or a value takes a hundred times longer than passing over it, so a
text that is made of them is judged only up to a limit, and beyond that whatever may be a secret is masked.
"""

import re
from array import array
from bisect import bisect_right
from functools import lru_cache

from bridged.secrets.looks import MASKED, Look, Secret, look_of

ESCAPED_BREAK = "\v"  # ends a line, but not a quoted value: `\n` may be two characters of a password

MAX_PLACES = 20_000  # under a second of work; ordinary notes have one place in 800 characters

_COLOUR = r"\[[0-9;]{0,40}[mK]"
_ESCAPE = re.compile(
    rf"""\x1b(?:\[[0-9;?]{{0,40}}[A-Za-z]|\(B)|\^\[{_COLOUR}|\[(?:REDACTED:[a-z_]{{1,40}}\]|[0-9;]{{1,12}}m(?![\]s]))
    |\\\\{{0,6}}+(?:(?:u001[bB]|x1[bB]|033|e){_COLOUR}|[nrt"'/]|u00(?:2[267]|3[cdeCDE]))
    |&(?:quot|apos|amp|lt|gt|\#3[49]|\#x27);|%(?:2[26]|3[ADFadf])""",
    re.VERBOSE,
)
_WORDS_ONLY = bytes(code if bytes([code]).isalnum() else ord(" ") for code in range(256))
_REST_OF_LINE = r"[^\n=:：\d\"']*+([^\n]*+)"
_ENTITIES = {"quot": '"', "#34": '"', "amp": "&", "lt": "<", "gt": ">"}


@lru_cache(maxsize=256)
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
        self.unjudged: list[Secret] = []
        self._judged = 0

    @property
    def work(self) -> int:
        """What reading it has cost, in places: one takes about as long as 20 escapes or 150 other characters."""
        return self._judged + len(self._places) // 20 + len(self.text) // 150

    def count_a_place(self) -> None:
        self._judged += 1

    def affords_a_place(self) -> bool:
        """Counts a place where a secret may stand, and says whether there is still time to judge it."""
        self._judged += 1
        return self._judged <= MAX_PLACES

    def look_of(self, value: str) -> Look:
        return look_of(value) if self.affords_a_place() else Look.RANDOM

    def give_up(self, cue: str, start: int) -> None:
        """From `start` on, takes each line for a secret from where the pattern `cue` is, unless mere words follow."""
        lines = re.compile(f"(?:{cue}){_REST_OF_LINE}").finditer(self.lowered, start)
        self.unjudged += [Secret("secret", *line.span()) for line in lines if line[1]]

    def _undo(self, escape: re.Match[str]) -> str:
        meaning, (start, end) = _meaning(escape[0]), escape.span()
        place = self._places[-1] + start - self._original_places[-1] + len(meaning)
        if not meaning:
            self._ends.setdefault(place, start)
        self._places.append(place)
        self._original_places.append(end)
        return meaning

    def _in_original(self, place: int) -> int:
        last = bisect_right(self._places, place) - 1
        return self._original_places[last] + place - self._places[last]

    def in_original(self, finding: Secret) -> Secret:
        if len(self._places) == 1:
            return finding
        end = self._ends.get(finding.end) or self._in_original(finding.end)
        return Secret(finding.kind, self._in_original(finding.start), end)

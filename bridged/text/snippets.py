"""The few lines of a passage that a hit shows, and where the query's words are in them."""

from collections.abc import Sequence
from dataclasses import dataclass

from bridged.text.terms import Term

WIDTH = 280
_LEAD = 50  # characters kept before the first match
_MAX_MATCHES_PER_TERM = 4


@dataclass(frozen=True, slots=True)
class Snippet:
    text: str
    lines_down: int  # from the passage's first line
    highlights: list[tuple[int, int]]


def needles(terms: Sequence[Term]) -> list[str]:
    """What to look for in plain text: as much of each typed word as its other forms share."""
    return list(dict.fromkeys(filter(None, map(_needle, terms))))


def _needle(term: Term) -> str:
    if term.exact or not term.surface.isascii():
        return term.surface
    return next(
        (term.key[:size] for size in range(len(term.key), 0, -1) if term.surface.startswith(term.key[:size])), ""
    )


def snippet(passage: str, wanted: Sequence[str]) -> Snippet:
    flat = " ".join(passage.split())
    matches = _matches(flat, wanted)
    start = 0
    if len(flat) > WIDTH and matches:
        anchor = max(matches, key=lambda m: len({n for s, _, n in matches if m[0] <= s < m[0] + WIDTH - _LEAD}))[0]
        start = min(anchor - _LEAD, len(flat) - WIDTH)
        start = 0 if start < _LEAD else flat.find(" ", start, anchor) + 1 or start
    end = start + WIDTH
    if end < len(flat):
        end = max(flat.rfind(" ", end - _LEAD, end), end - _LEAD)
    lead = "…" if start else ""
    shift = len(lead) - start
    highlights: list[tuple[int, int]] = []
    for left, right, _ in matches:
        if start <= left and right <= end and (not highlights or left + shift >= highlights[-1][1]):
            highlights.append((left + shift, right + shift))
    first = highlights[0][0] - shift if highlights else start
    rest = passage.split(None, flat.count(" ", 0, first))[-1:] or [""]
    lines_down = passage.count("\n", 0, len(passage) - len(rest[0]))
    return Snippet(lead + flat[start:end] + ("…" if end < len(flat) else ""), lines_down, highlights)


def best_line(passage: str, wanted: Sequence[str]) -> str | None:
    """The line with the most of the query's words, if any has one."""
    count, line = max((len({match[2] for match in _matches(line, wanted)}), line) for line in passage.split("\n"))
    return line if count else None


def _matches(text: str, wanted: Sequence[str]) -> list[tuple[int, int, str]]:
    """Start, end and needle, in order, the longest first. A match in Latin script is a whole word."""
    lowered = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    matches = []
    for needle in wanted:
        at = lowered.find(needle)
        for _ in range(_MAX_MATCHES_PER_TERM):
            if at < 0:
                break
            end = at + len(needle)
            if needle[0] > "\u0e00":
                matches.append((at, end, needle))
            elif not (at and _in_word(text[at - 1]) and not text[at].isupper()):
                while end < len(text) and _in_word(text[end]) and not text[end].isupper():
                    end += 1
                if len(needle) > 2 or end - at == len(needle):
                    matches.append((at, end, needle))
            at = lowered.find(needle, end)
    return sorted(matches, key=lambda match: (match[0], -match[1]))


def _in_word(character: str) -> bool:
    return character.isalnum() and character < "\u0e00"

"""The few lines of a passage that a hit shows, and where the query's words are in them."""

import string
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bridged.text.terms import Term, is_plain, is_unspaced, unplain_words
from bridged.text.words import folded
from bridged.text.yaml_fields import Fact

WIDTH = 280
_LEAD = 50  # characters kept before the first match
_MAX_MATCHES_PER_TERM = 4
_MAX_TRIES_PER_TERM = 16  # a needle may be inside other words first
_PLAIN = frozenset(string.ascii_lowercase + string.digits)


@dataclass(frozen=True, slots=True)
class Snippet:
    text: str
    lines_down: int  # from the passage's first line
    highlights: list[tuple[int, int]]


def needles(terms: Sequence[Term]) -> list[str]:
    """What to look for in plain text: as much of each typed word as its other forms share."""
    return list(dict.fromkeys(filter(None, map(_needle, terms))))


def _needle(term: Term) -> str:
    if term.exact:
        return term.surface
    if not term.key.isascii():
        return term.key
    typed = folded(term.surface)
    return next((term.key[:size] for size in range(len(term.key), 0, -1) if typed.startswith(term.key[:size])), "")


def snippet(passage: str, wanted: Sequence[str]) -> Snippet:
    flat = " ".join(passage.split())
    matches = _matches(flat, wanted)
    start = 0
    if len(flat) > WIDTH and matches:
        starts, _, found = zip(*matches, strict=True)
        anchor = max(
            starts, key=lambda at: len(set(found[bisect_left(starts, at) : bisect_left(starts, at + WIDTH - _LEAD)]))
        )
        start = min(anchor - _LEAD, len(flat) - WIDTH)
        from_the_top = start < _LEAD and anchor < WIDTH - _LEAD  # unless that would cut off the match
        start = 0 if from_the_top else flat.find(" ", start, anchor) + 1 or start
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


def facts_snippet(facts: Sequence[Fact], passage: str, description: str, wanted: Sequence[str]) -> Snippet | None:
    """The facts, if they have a word of the query that the passage lacks, or are all that there is to show.

    If the passage does not fit behind them, the one with more of the query's words is shown. Lines count from the top.
    """
    listed = "\n".join(" ".join(fact.text.split()) for fact in facts)
    in_facts, in_passage = found_in(listed, wanted), found_in(passage, wanted)
    if not facts or not (in_facts - in_passage or not (passage or description)):
        return None
    shown = snippet(f"{listed}\n{passage}", wanted)
    if len(listed) + len(passage) >= WIDTH:
        if len(in_passage) > len(in_facts):
            return None
        shown = snippet(listed, wanted)
    return replace(shown, lines_down=facts[min(shown.lines_down, len(facts) - 1)].line - 1)


def best_line(passage: str, wanted: Sequence[str]) -> str | None:
    """The line with the most of the query's words, if any has one."""
    count, line = max((len(found_in(line, wanted)), line) for line in passage.split("\n"))
    return line if count else None


def found_in(text: str, wanted: Sequence[str]) -> set[str]:
    """Which of the needles the text has."""
    return {needle for _, _, needle in _matches(text, wanted)}


def _matches(text: str, wanted: Sequence[str]) -> list[tuple[int, int, str]]:
    """Start, end and needle, in order, the longest first. Where words have spaces, a match is a whole word."""
    lowered = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    matches: list[tuple[int, int, str]] = []
    for needle in [needle for needle in wanted if needle in lowered]:
        at, unspaced = lowered.find(needle), not needle.isascii() and is_unspaced(needle[0])
        enough = len(matches) + _MAX_MATCHES_PER_TERM
        for _ in range(_MAX_TRIES_PER_TERM):
            end = at + len(needle)
            if unspaced:
                matches.append((at, end, needle))
            elif not at or text[at - 1] == " " or text[at].isupper() or not _in_word(text[at - 1]):
                end = _word_end(text, end)
                if len(needle) > 2 or end - at == len(needle):
                    matches.append((at, end, needle))
            if len(matches) == enough or (at := lowered.find(needle, end)) < 0:
                break
    if not is_plain(text):
        matches += _matches_by_stem(text, wanted)
    return sorted(matches, key=lambda match: (match[0], -match[1]))


def _matches_by_stem(text: str, wanted: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """A word with accents, or in another script, may not hold its needle as it is written."""
    counts = dict.fromkeys(wanted, 0)
    for start, end, terms in unplain_words(text):
        for term in terms:
            # An English stem can end in a letter or two that the word lacks, and that its needle leaves off.
            forms = (term, term[:-1], term[:-2]) if term.isascii() and len(term) > 4 else (term,)
            if (needle := next(filter(counts.__contains__, forms), "")) and counts[needle] < _MAX_MATCHES_PER_TERM:
                counts[needle] += 1
                yield start, end, needle


def _word_end(text: str, at: int) -> int:
    """A capital starts the next word."""
    while (after := text[at : at + 1]) in _PLAIN or (after > "~" and _in_word(after) and not after.isupper()):
        at += 1
    return at


def _in_word(character: str) -> bool:
    return character.isalnum() and (character.isascii() or not is_unspaced(character))

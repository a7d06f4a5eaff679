"""Cuts a note's body into chunks, without the model.

Every place where a cut could go has a strength: a heading, then a paragraph or fence, a list item, a sentence, a line,
a word. Stronger places are tried first, and equals in the order of a hash of the words that follow. So a cut depends
on the text near it, not on its distance from the top, and an edit leaves the other chunks as they were.
"""

import re
import zlib
from array import array
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from bridged.text.blocks import blocks_in

# In estimated tokens. The model reads 256, and the estimate runs low on hashes and rare words.
MIN_TOKENS = 36
MAX_TOKENS = 170
MAX_CHUNKS = 16_384  # about; a note that could have more, which no prose has, is cut into larger ones
_RAMBLING_CHUNKS = 3
_MIN_SENTENCE_TOKENS = 8
_HASHED_CHARACTERS = 16

_PARAGRAPH_END = re.compile(r"\n\n(?=[^\n])")
_TOKEN = re.compile(r"[A-Za-z]{1,7}|[0-9]{1,3}|[\u00c0-\u052f]{1,2}|\S")
_SENTENCE_END = re.compile(r"[.!?][*_)\"'”]{0,3}\s+(?=[^a-z\s])|[。！？]")
_FINER_CUTS = [
    re.compile(r"\n(?=[ \t]{0,8}(?:[-*+|]|\d{1,4}[.)])[ \t])"),
    _SENTENCE_END,
    re.compile(r"\n|[.;:]\s+"),
    re.compile(r"\s+"),
    re.compile(r"\S{24}"),
]


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
    line: int  # of `start`, from 1


def cut(text: str, start: int = 0) -> list[Span]:
    """Spans that cover all of `text[start:]` but the white space between them."""
    body = text[start:]
    cutter = _Cutter(body)
    line_starts = array("i", chain([0], _ends(re.finditer("\n", body))))
    headings: list[int] = []
    others: list[int] = []
    after_heading, parsed = False, 0
    for block in blocks_in(body, nested=False):
        if not after_heading:  # a heading stays with what it introduces
            (headings if block.kind == "heading" else others).append(line_starts[block.start])
        after_heading, parsed = block.kind == "heading", block.end
    unparsed = line_starts[parsed] if parsed < len(line_starts) else len(body)
    cutter.try_at(headings)
    cutter.try_at(chain(others, _ends(_PARAGRAPH_END.finditer(body, unparsed))))
    cutter.free_last_sentences()
    for pattern in _FINER_CUTS:
        found = chain.from_iterable(pattern.finditer(body, left, right) for left, right in cutter.oversized())
        cutter.try_at(_ends(found), only_oversized=True)

    first_line = text.count("\n", 0, start)
    spans = []
    for left, right in cutter.spans():
        piece = body[left:right]
        if stripped := piece.strip():
            left += len(piece) - len(piece.lstrip())
            spans.append(Span(start + left, start + left + len(stripped), first_line + bisect_right(line_starts, left)))
    return spans


def _ends(matches: Iterable[re.Match[str]]) -> Iterator[int]:
    """Not `map`, which would hold the GIL through a million of them."""
    return (found.end() for found in matches)


class _Cutter:
    """A note can have two million tokens and a million places to cut, so both are kept in arrays."""

    def __init__(self, body: str) -> None:
        self._body = body
        self._token_starts = array("i", (found.start() for found in _TOKEN.finditer(body)))
        self._cuts = [0, len(body)]
        scale = 1 << (len(self._token_starts) // (MAX_CHUNKS * MIN_TOKENS)).bit_length()
        self._min, self._max = scale * MIN_TOKENS, scale * MAX_TOKENS

    def spans(self) -> list[tuple[int, int]]:
        return list(zip(self._cuts, self._cuts[1:], strict=False))

    def oversized(self) -> list[tuple[int, int]]:
        return [(left, right) for left, right in self.spans() if self._tokens(left, right) > self._max]

    def free_last_sentences(self) -> None:
        """What is added to a rambling paragraph goes on its end, where a full chunk would drown it."""
        for left, right in self.spans():
            if self._tokens(left, right) > _RAMBLING_CHUNKS * self._max:
                latest = self._token_starts[self._token_at(right) - _MIN_SENTENCE_TOKENS]
                ends = _ends(_SENTENCE_END.finditer(self._body, left, right))
                if (last := max(filter(latest.__ge__, ends), default=left)) > left:
                    insort(self._cuts, last)

    def try_at(self, places: Iterable[int], *, only_oversized: bool = False) -> None:
        """Cuts at each place that leaves enough on both sides."""
        if not (listed := array("i", places)):
            return
        ordered = np.asarray(listed)[np.argsort(np.fromiter(map(self._priority, listed), np.uint32), kind="stable")]
        tokens = np.searchsorted(self._token_starts, ordered)
        refused = bytearray(len(self._token_starts) + 1)  # by token: a place there has been found to be no use
        for place, token in zip(ordered.data, tokens.data, strict=True):
            if refused[token] or not 0 < place < len(self._body):
                continue
            index = bisect_right(self._cuts, place)
            left, right = self._token_at(self._cuts[index - 1]), self._token_at(self._cuts[index])
            if right - left < 2 * self._min or (only_oversized and right - left <= self._max):
                useless = range(left, right)
            elif token - left < self._min:
                useless = range(left, left + self._min)
            elif right - token < self._min:
                useless = range(right - self._min + 1, right)
            else:
                useless = range(token - self._min + 1, token + self._min)
                self._cuts.insert(index, place)
            refused[useless.start : useless.stop] = b"\1" * len(useless)

    def _priority(self, place: int) -> int:
        return zlib.crc32(self._body[place : place + _HASHED_CHARACTERS].encode("utf-8", "replace"))

    def _token_at(self, place: int) -> int:
        return bisect_left(self._token_starts, place)

    def _tokens(self, left: int, right: int) -> int:
        return self._token_at(right) - self._token_at(left)

"""Cuts a note's body into chunks, without the model.

Every place where a cut could go has a strength: a heading, then a paragraph or fence, a list item, a sentence, a line,
a word. Stronger places are tried first, and equals in the order of a hash of the words that follow. So a cut depends
on the text near it, not on its distance from the top, and an edit leaves the other chunks as they were.
"""

import re
import zlib
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from dataclasses import dataclass

from markdown_it import MarkdownIt

# In estimated tokens. The model reads 256, and the estimate runs low on hashes and rare words.
MIN_TOKENS = 36
MAX_TOKENS = 170
_RAMBLING_TOKENS = 3 * MAX_TOKENS
_MIN_SENTENCE_TOKENS = 8
_HASHED_CHARACTERS = 16

_BLOCKS = MarkdownIt("zero").enable(["heading", "fence"]).disable(["normalize", "inline", "text_join"])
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
    line_starts = [0, *(found.end() for found in re.finditer("\n", body))]
    headings: list[int] = []
    blocks: list[int] = []
    after_heading = False
    for token in _BLOCKS.parse(body):
        if token.map and token.level == 0:
            is_heading = token.type == "heading_open"
            if not after_heading:  # a heading stays with what it introduces
                (headings if is_heading else blocks).append(line_starts[token.map[0]])
            after_heading = is_heading
    cutter.try_at(headings, over=0)
    cutter.try_at(blocks, over=0)
    cutter.free_last_sentences()
    for pattern in _FINER_CUTS:
        for left, right in cutter.oversized():
            cutter.try_at((found.end() for found in pattern.finditer(body, left, right)), over=MAX_TOKENS)

    first_line = text.count("\n", 0, start)
    spans = []
    for left, right in cutter.spans():
        piece = body[left:right]
        if stripped := piece.strip():
            left += len(piece) - len(piece.lstrip())
            spans.append(Span(start + left, start + left + len(stripped), first_line + bisect_right(line_starts, left)))
    return spans


class _Cutter:
    def __init__(self, body: str) -> None:
        self._body = body
        self._token_starts = [found.start() for found in _TOKEN.finditer(body)]
        self._cuts = [0, len(body)]

    def spans(self) -> list[tuple[int, int]]:
        return list(zip(self._cuts, self._cuts[1:], strict=False))

    def oversized(self) -> list[tuple[int, int]]:
        return [(left, right) for left, right in self.spans() if self._tokens(left, right) > MAX_TOKENS]

    def free_last_sentences(self) -> None:
        """What is added to a rambling paragraph goes on its end, where a full chunk would drown it."""
        for left, right in self.spans():
            if self._tokens(left, right) > _RAMBLING_TOKENS:
                ends = (found.end() for found in _SENTENCE_END.finditer(self._body, left, right))
                last = max((end for end in ends if self._tokens(end, right) >= _MIN_SENTENCE_TOKENS), default=left)
                if last > left:
                    insort(self._cuts, last)

    def try_at(self, places: Iterable[int], *, over: int) -> None:
        """Cuts at each place whose span is over `over` tokens, if that leaves enough on both sides."""
        for place in sorted(places, key=self._priority):
            if not 0 < place < len(self._body):
                continue
            index = bisect_right(self._cuts, place)
            before = self._tokens(self._cuts[index - 1], place)
            after = self._tokens(place, self._cuts[index])
            if before + after > over and min(before, after) >= MIN_TOKENS:
                insort(self._cuts, place)

    def _priority(self, place: int) -> int:
        return zlib.crc32(self._body[place : place + _HASHED_CHARACTERS].encode(errors="replace"))

    def _tokens(self, left: int, right: int) -> int:
        return bisect_left(self._token_starts, right) - bisect_left(self._token_starts, left)

"""Whether one text holds most of another, told from a few hashes, so that the other need not be kept."""

import heapq
import re
import zlib

from bridged.text.wording import CJK

_WORD = re.compile(rf"[{CJK}\u0e00-\u0e7f]|[^\W_{CJK}]{{1,12}}")  # by the character, where there are no spaces
_PHRASE_WORDS = 3
_SAMPLE = 48
MOST = 0.6


def phrases(text: str) -> set[int]:
    """Of every run of a few words. A shorter text has one, which only its equal shares."""
    words = _WORD.findall(text.casefold())
    starts = range(max(len(words) - _PHRASE_WORDS + 1, bool(words)))
    return {zlib.crc32(" ".join(words[start : start + _PHRASE_WORDS]).encode()) for start in starts}


def sample(text: str) -> str:
    return " ".join(f"{each:x}" for each in heapq.nsmallest(_SAMPLE, phrases(text)))


def share_held(held: set[int], sampled: str) -> float:
    wanted = [int(each, 16) for each in sampled.split()]
    return len(held.intersection(wanted)) / (len(wanted) or 1)


def hold_most_of(held: set[int], sampled: str) -> bool:
    return share_held(held, sampled) >= MOST

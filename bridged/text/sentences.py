"""The sentences of a prompt in which the user may be saying how they want the work done."""

import re
import zlib

from bridged.text.prompts import gist_of
from bridged.text.terms import is_unspaced

# Set on the histories of benchmarks/replay.py.
_MAX_PROMPT = 1000  # characters; a longer one is a plan or a paste
_MAX_SENTENCE = 300
_MAX_SENTENCES = 6  # from both ends
_MIN_WORDS = 3
_PLAIN_SHARE = 0.7  # of its words; one with more names, paths and numbers is about one task, or is a program's output

_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？])|\n+")
_PLAIN = re.compile(r"\W?(?:[^\W\d_][^\W\d_A-Z]*(?:['’-]\w+)?\W{0,3}|[A-Z]{2,}s?\W?)")
_AN_ANSWER = re.compile(r'".*"="', re.DOTALL)  # to the agent's question, which it starts with


def split(text: str) -> list[str]:
    return [sentence for part in _END.split(text) if (sentence := part.strip(" \t-*"))]


def sentences_of(prompt: str) -> list[str]:
    if len(prompt) > _MAX_PROMPT or _AN_ANSWER.match(prompt):
        return []
    found = list(dict.fromkeys(filter(_may_be_a_wish, split(prompt))))
    return found if len(found) <= _MAX_SENTENCES else found[: _MAX_SENTENCES // 2] + found[-_MAX_SENTENCES // 2 :]


def sentence_key(sentence: str) -> int:
    return zlib.crc32(sentence.encode(errors="replace"))


def _may_be_a_wish(sentence: str) -> bool:
    words = sentence.split()
    if len(sentence) > _MAX_SENTENCE or sentence.endswith(":") or gist_of(sentence).words < 2:
        return False
    is_plain = sum(bool(_PLAIN.fullmatch(word)) for word in words) >= _PLAIN_SHARE * len(words)
    return (len(words) >= _MIN_WORDS and is_plain) or is_unspaced(sentence[0])

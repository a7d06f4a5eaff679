"""Mends a slip of the keyboard: a word that neither the model nor any memory knows, one letter from a note's."""

import re
from collections.abc import Iterator
from string import ascii_lowercase

from bridged.embedding.arrays import Mask
from bridged.embedding.model import Embedder
from bridged.index.snapshot import Snapshot
from bridged.text.terms import STOP_WORDS
from bridged.text.words import stem, stem_all

_WORD = re.compile(r"(?<![\w./`'-])[A-Za-z][a-z]{4,19}(?![\w/`'-]|\.\w)")
_MAX_WORDS = 3  # a prompt with more unknown words is in another language, or on another subject
_MAX_CHARACTERS = 600


def mended(snapshot: Snapshot, embedder: Embedder | None, text: str, scope: Mask) -> str:
    if not embedder or len(text) > _MAX_CHARACTERS:
        return text
    words = [
        word for word in {*map(str.lower, _WORD.findall(text))} - STOP_WORDS if not embedder.thesaurus.has(stem(word))
    ]
    unknown = [
        word for word, its in zip(words, snapshot.postings(list(map(stem, words))), strict=True) if not its.holders
    ]
    if not unknown or len(unknown) > _MAX_WORDS:
        return text
    meant = {word: _meant(snapshot, embedder, word, scope) for word in unknown}
    return _WORD.sub(lambda found: meant.get(found[0].lower(), found[0]), text)


def _meant(snapshot: Snapshot, embedder: Embedder, word: str, scope: Mask) -> str:
    """The neighbour that the most notes have; of its spellings, the one that the model finds the most ordinary."""
    near = list(dict.fromkeys(_neighbours(word)))
    stems = stem_all(near)
    known = snapshot.known_terms(list(dict.fromkeys(stems)))
    holders = {
        term: int(scope[its.by_memory[0]].sum()) for term, its in zip(known, snapshot.postings(known), strict=True)
    }
    found = [(each, holders[its]) for each, its in zip(near, stems, strict=True) if holders.get(its)]
    return min(found, key=lambda pair: (-pair[1], len(embedder.tokens(pair[0]))), default=(word,))[0]


def _neighbours(word: str) -> Iterator[str]:
    """The first letter is seldom the wrong one."""
    for at in range(1, len(word) + 1):
        start, rest = word[:at], word[at:]
        yield start + rest[1:]
        yield start[:-1] + rest[:1] + start[-1] + rest[1:]
        yield from (start + letter + tail for letter in ascii_lowercase for tail in (rest, rest[1:]))

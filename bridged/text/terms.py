"""Keywords, for text and for queries alike.

Text gives its words in order, stemmed, so that an identifier in a query (`src/app.py`, `snake_case`, `1.2.3`) is a
phrase. Beside them go extras that have no place in that order: the parts of camelCase, flags, `C++`, a word's stems
in other languages, and the character pairs of scripts that are written without spaces. A term holds no character that
FTS5 could take for syntax.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec
import regex

from bridged.text.words import cleaned, folded, is_turkish, other_stems, stem

MAX_QUERY_TERMS = 160
_MAX_WORD = 64
_MAX_PHRASE_WORDS = 12
_PART_WEIGHT = 0.5  # a piece of a longer name, a lone character of a longer word, or a stem in another language
_JOINT_WEIGHT = 0.3  # a pair of characters from two scripts, which is often the end of one word and a particle

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, whose particles attach to the word.
_UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    r"\uf900-\ufaff\U00020000-\U0003ffff"
)
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_MARK = rf"[\p{{M}}--[{_UNSPACED}]]"
_RIGHT_TO_LEFT = r"[\p{L}&&[\p{Arabic}\p{Hebrew}]]"  # their articles attach to English words too
_SPACED_WORD = rf"{_RIGHT_TO_LEFT}{{1,{_MAX_WORD}}}|{_LETTER}[{_LETTER}{_MARK}]{{0,{_MAX_WORD - 1}}}"
_WORD = regex.compile(rf"[{_UNSPACED}]|{_SPACED_WORD}", regex.V1)
_ASCII_WORD = re.compile(rf"[A-Za-z0-9]{{1,{_MAX_WORD}}}")  # the same, and quicker, where there is nothing else
_WRITTEN_WORD = regex.compile(rf"{_LETTER}[{_LETTER}{_MARK}\p{{Default_Ignorable_Code_Point}}]{{0,200}}", regex.V1)
_ASCII = bytes(range(128))
_IN_A_WORD = regex.compile(rf"[\p{{L}}\p{{N}}\p{{M}}\p{{Default_Ignorable_Code_Point}}{_UNSPACED}]")
_RUN = re.compile(rf"[{_UNSPACED}]+")
_HAN = re.compile(r"[\u3400-\u9fff]")
_KATAKANA = re.compile(r"[\u30a1-\u30fc]+")
_SCRIPT_RUN = re.compile(rf"{_KATAKANA.pattern}|[\u3041-\u309f]+|[^\u3041-\u30fc]+")
_GRAMMAR = re.compile(r"[\u3041-\u309f的了是在我你他和跟也都就吗嗎呢吧这這那么麼还還该該要把被]+")
_SYMBOLIC = re.compile(r"(?<![A-Za-z0-9-])(?:--?[A-Za-z][A-Za-z0-9-]{0,40}|[A-Za-z]{1,8}(?:\+\+|#)(?![A-Za-z0-9]))")
_CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_IS_CAMEL = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
_APOSTROPHE = re.compile(r"(?<=\w)['’](?=[a-z]{1,2}\b)")

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can cant could
    did didnt do does doesnt doing dont each for from get got had has have having he her here him his how i id if im
    in into is isnt it its ive just let lets me more most my no not of off on once only or other our out over own
    please same she should so some such than that thats the their them then there these they this those through to
    too under until up us very was wasnt we were weve what whats when where which while who why will with wont would
    you your""".split()  # noqa: SIM905
)


def _normalised(text: str) -> str:
    """One ligature can stand for a sentence, so a text that is full of them keeps them as they are."""
    expanded = cleaned(text)
    return _APOSTROPHE.sub("", expanded if len(expanded) <= 2 * len(text) + _MAX_WORD else text)


def is_plain(text: str) -> bool:
    """Whether its words are ASCII. That is quicker to index, and most English notes have a dash or an arrow."""
    if text.isascii():
        return True
    rest = text.encode(errors="replace").translate(None, _ASCII).decode()
    return not _IN_A_WORD.search(rest, concurrent=False) and cleaned(rest) == rest


def _words(text: str) -> list[str]:
    return _ASCII_WORD.findall(text) if text.isascii() else _WORD.findall(text, concurrent=False)


def plain_words(text: str) -> list[str]:
    """In order and unstemmed, without case, accents or punctuation."""
    return [folded(word) or word for word in _words(_normalised(text.lower()))]


def is_unspaced(character: str) -> bool:
    return character >= "\u0e00" and bool(_RUN.match(character))


def _camel_parts(word: str) -> list[str]:
    return _CAMEL_PART.findall(word) if not word.islower() and _IS_CAMEL.search(word) else []


def _pairs(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(len(run) - 1)]


def index_terms(text: str) -> tuple[list[str], list[str]]:
    """The words in order, and the extras."""
    plain = is_plain(text)
    text = _APOSTROPHE.sub("", text) if plain else _normalised(text)
    words = _ASCII_WORD.findall(text) if plain else _words(text)
    extras = [
        stem(part)
        for word in words
        if not (word.islower() or word[1:].islower() or word.isupper())
        for part in _camel_parts(word)
    ]
    extras += [symbolic.lower() for symbolic in _SYMBOLIC.findall(text)]
    if plain:
        return list(map(stem, words)), extras
    extras += [pair for run in _RUN.findall(text) for pair in _pairs(run)]
    turkish = is_turkish(text)
    extras += [other for word in words if len(word) > 3 for other in other_stems(word, turkish)]
    return [stem(word) if len(word) > 1 or not is_unspaced(word) else word for word in words], extras


def phrase_of(name: str) -> str:
    """The term under which a path or an identifier is found."""
    return " ".join(index_terms(name)[0][-_MAX_PHRASE_WORDS:])


def unplain_words(text: str) -> Iterator[tuple[int, int, frozenset[str]]]:
    """The words that are not plain ASCII, as they are written: where each starts and ends, and its terms."""
    for found in _WRITTEN_WORD.finditer(text, concurrent=False):
        if not found[0].isascii():
            yield found.start(), found.end(), _terms_of(found[0])


@lru_cache(maxsize=2048)
def _terms_of(word: str) -> frozenset[str]:
    words, extras = index_terms(word)
    return frozenset(words + extras)


class Term(msgspec.Struct, frozen=True, gc=False):  # a frozen dataclass takes ten times as long to make
    key: str  # one indexed term, or a phrase of them joined by spaces
    surface: str  # as the user typed it, in lower case
    weight: float = 1.0
    exact: bool = False  # an identifier rather than a word


def query_terms(query: str, *, with_stop_words: bool = True) -> list[Term]:
    """Each term once. Stop words count only where the query has nothing else."""
    terms: dict[str, Term] = {}
    stops: dict[str, Term] = {}

    def add(key: str, surface: str, weight: float = 1.0, *, exact: bool = False, grammar: bool = False) -> None:
        into = stops if grammar or surface.lower() in STOP_WORDS else terms
        if key not in into or into[key].weight < weight:
            into[key] = Term(key, surface.lower(), weight, exact)

    query = _normalised(query)
    turkish = is_turkish(query)
    for run in _RUN.findall(query):
        for part in _SCRIPT_RUN.findall(run):
            pairs = _pairs(part) or [part]
            # However long a katakana word, it is one word. Hiragana is mostly grammar.
            weight = min(1, 1.5 / len(pairs)) if _KATAKANA.match(part) else 1
            for pair in pairs:
                add(pair, pair, weight, grammar=bool(_GRAMMAR.fullmatch(pair)))
        for pair in _pairs(run):
            add(pair, pair, _JOINT_WEIGHT, grammar=bool(_GRAMMAR.fullmatch(pair)))
        for character in _HAN.findall(run):
            add(character, character, _PART_WEIGHT, grammar=bool(_GRAMMAR.match(character)))
    for token in _RUN.sub(" ", query).split():
        if token.isascii() and token.isalpha() and token.islower() and len(token) <= _MAX_WORD and not turkish:
            add(stem(token), token)  # most words, of which nothing below would make more
            continue
        words = _words(token)
        for word in words:
            parts = _camel_parts(word)
            add(stem(word), word, exact=bool(parts))
            for part in parts:
                add(stem(part), part, _PART_WEIGHT)
            for other in other_stems(word, turkish) if len(word) > 3 else ():
                add(other, word, _PART_WEIGHT)
        if len(words) > 1:
            phrase = " ".join(map(stem, words[-_MAX_PHRASE_WORDS:]))
            add(phrase, token.strip("\"'`()[]{}<>,;:.!?*"), exact=True)
        for symbolic in _SYMBOLIC.findall(token):
            add(symbolic.lower(), symbolic, exact=True)
    found = list((terms or (stops if with_stop_words else {})).values())
    half = MAX_QUERY_TERMS // 2  # a long paste has its question at one end or the other
    return found if len(found) <= MAX_QUERY_TERMS else found[:half] + found[-half:]

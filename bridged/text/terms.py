"""Keywords, for text and for queries alike.

Text gives its words in order, stemmed, so that an identifier in a query (`src/app.py`, `snake_case`, `1.2.3`) is a
phrase. Beside them go extras that have no place in that order: the parts of camelCase, flags, `C++`, and the character
pairs of scripts that are written without spaces. A term holds no character that FTS5 could take for syntax.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import Stemmer

MAX_QUERY_TERMS = 160
_MAX_WORD = 64
_MAX_PHRASE_WORDS = 12
_PART_WEIGHT = 0.5  # a piece of a longer name, or a lone character of a longer word
_JOINT_WEIGHT = 0.3  # a pair of characters from two scripts, which is often the end of one word and a particle

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, whose particles attach to the word.
_UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    r"\uf900-\ufaff\U00020000-\U0003ffff"
)
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff]){{1,{_MAX_WORD}}}")
_RUN = re.compile(rf"[{_UNSPACED}]+")
_HAN = re.compile(r"[\u3400-\u9fff]")
_KATAKANA = re.compile(r"[\u30a1-\u30fc]+")
_SCRIPT_RUN = re.compile(rf"{_KATAKANA.pattern}|[\u3041-\u309f]+|[^\u3041-\u30fc]+")
_GRAMMAR = re.compile(r"[\u3041-\u309f的了是在我你他和跟也都就吗嗎呢吧这這那么麼还還该該要把被]+")
_SYMBOLIC = re.compile(r"(?<![A-Za-z0-9-])(?:--?[A-Za-z][A-Za-z0-9-]{0,40}|[A-Za-z]{1,8}(?:\+\+|#)(?![A-Za-z0-9]))")
_CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_IS_CAMEL = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
_APOSTROPHE = re.compile(r"(?<=\w)['’](?=[a-z]{1,2}\b)")
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200d\u2060\ufeff]")

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can cant could
    did didnt do does doesnt doing dont each for from get got had has have having he her here him his how i id if im
    in into is isnt it its ive just let lets me more most my no not of off on once only or other our out over own
    please same she should so some such than that thats the their them then there these they this those through to
    too under until up us very was wasnt we were weve what whats when where which while who why will with wont would
    you your""".split()  # noqa: SIM905
)

_stemmer = Stemmer.Stemmer("english", 0)


@lru_cache(maxsize=16_384)
def stem(word: str) -> str:
    word = word.casefold()
    if not word.isascii():
        word = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word)))
    if word[:1] == "v" and word[1:].isdigit():
        return word[1:]  # v1.2 is 1.2
    return str(_stemmer.stemWord(word)) or word


def stem_all(words: list[str]) -> list[str]:
    """For many plain words, past the cache."""
    return list(_stemmer.stemWords([word.lower() for word in words]))


def _normalised(text: str) -> str:
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return _APOSTROPHE.sub("", text)


def _camel_parts(word: str) -> list[str]:
    return _CAMEL_PART.findall(word) if _IS_CAMEL.search(word) else []


def _pairs(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(len(run) - 1)]


def index_terms(text: str) -> tuple[list[str], list[str]]:
    """The words in order, and the extras."""
    text = _normalised(text)
    words = _WORD.findall(text)
    extras = [
        stem(part)
        for word in words
        if not (word.islower() or word[1:].islower() or word.isupper())
        for part in _camel_parts(word)
    ]
    extras += [symbolic.lower() for symbolic in _SYMBOLIC.findall(text)]
    if not text.isascii():
        extras += [pair for run in _RUN.findall(text) for pair in _pairs(run)]
    return [stem(word) for word in words], extras


@dataclass(frozen=True, slots=True)
class Term:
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
        words = _WORD.findall(token)
        for word in words:
            parts = _camel_parts(word)
            add(stem(word), word, exact=bool(parts))
            for part in parts:
                add(stem(part), part, _PART_WEIGHT)
        if len(words) > 1:
            phrase = " ".join(map(stem, words[-_MAX_PHRASE_WORDS:]))
            add(phrase, token.strip("\"'`()[]{}<>,;:.!?*"), exact=True)
        for symbolic in _SYMBOLIC.findall(token):
            add(symbolic.lower(), symbolic, exact=True)
    found = list((terms or (stops if with_stop_words else {})).values())
    half = MAX_QUERY_TERMS // 2  # a long paste has its question at one end or the other
    return found if len(found) <= MAX_QUERY_TERMS else found[:half] + found[-half:]

"""One word's spellings and inflections, brought to one form.

Unicode's properties say what is a mark or invisible, anyascii what a letter such as đ or œ is when typed plainly, and
Snowball what a stem is. A word's script chooses its stemmer, since a query is too short to tell its language.

Every call on a `regex` pattern says `concurrent=False`. Otherwise it gives up the GIL at each match, and waits for it.
"""

import re
import threading
import unicodedata
from functools import lru_cache
from typing import Literal

import anyascii
import regex
import Stemmer

# What a stem depends on, beside this code.
LIBRARIES = f"{Stemmer.version()} {unicodedata.unidata_version} {regex.__version__} {anyascii.__version__}"

# Accents, stress, and the vowel points of Arabic and Hebrew. The marks of other scripts, and of kana, are spelling.
_OPTIONAL_MARK = r"[\p{Mn}&&[\p{Inherited}\p{Cyrillic}\p{Arabic}\p{Hebrew}\p{Syriac}]--\p{ccc=Kana_Voicing}]"
_OPTIONAL_MARKS = regex.compile(rf"[{_OPTIONAL_MARK}\N{{ARABIC TATWEEL}}]+", regex.V1)
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
_MANY_MARKS = regex.compile(r"[\p{M}\p{Grapheme_Extend}]{30}")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]")

_LANGUAGES = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
_ARABIC_ALPHABET = {anyascii.anyascii(chr(code)): chr(code) for code in range(0x0621, 0x064B)}
_ARTICLE = re.compile(r"(?:[وف]?(?:[بك]?ال|لل)(?=..))?")
_ONLY_TURKISH = "ıİğĞşŞ"


class _Stemmers(threading.local):
    """A stemmer keeps its word inside itself, so threads must not share one."""

    def __init__(self) -> None:
        self._made: dict[str, Stemmer.Stemmer] = {}

    def stem(self, language: str, word: str) -> str:
        if language not in self._made:
            self._made[language] = Stemmer.Stemmer(language, 0)
        return str(self._made[language].stemWord(word)) or word


_stemmers = _Stemmers()


def normalised(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Sorting a run of marks takes quadratic time, so a long run is broken up, as Unicode's stream-safe format does."""
    if text.isascii():
        return text
    return unicodedata.normalize(form, _MANY_MARKS.sub("\\g<0>\N{COMBINING GRAPHEME JOINER}", text, concurrent=False))


def visible(text: str) -> str:
    return _INVISIBLE.sub("", text, concurrent=False)


def cleaned(text: str) -> str:
    """Ready to be split into words: compatible characters as one, with nothing that splits a word unseen."""
    if text.isascii():
        return text
    return _OPTIONAL_MARKS.sub("", visible(normalised("NFKC", text)), concurrent=False)


def folded(word: str) -> str:
    """A word of a cleaned text, without case or accents."""
    return word.lower() if word.isascii() else word.casefold().translate(_plain_forms)


class _PlainForms(dict[int, str]):
    """A table for `translate`, filled in as characters are met."""

    def __missing__(self, code: int) -> str:
        if len(self) > 4096:
            self.clear()
        self[code] = plain = _plain(chr(code))
        return plain


_plain_forms = _PlainForms()


def _plain(character: str) -> str:
    script = _script(character)
    if script == "LATIN" or character.isdecimal():
        plain = anyascii.anyascii(character).lower()
        return plain if plain.isalnum() else character
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", character), concurrent=False)
    if script == "ARABIC" and bare > "\u064a":  # Persian and Urdu keyboards have their own forms of some letters
        return _ARABIC_ALPHABET.get(anyascii.anyascii(bare), bare)
    return unicodedata.normalize("NFC", bare)


@lru_cache(maxsize=4096)
def _script(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    language = "english" if word.isascii() else _LANGUAGES.get(_script(word[0]), "english")
    if language == "russian":  # its endings have й, which folds to и
        return folded(_stemmers.stem(language, word.casefold())) or word
    plain = folded(word) or word
    if language == "arabic":
        # Without the article, Snowball takes a noun's first letter for a prefix. So every word is given one.
        return _stemmers.stem(language, _ARTICLE.sub("ال", plain, count=1)).removeprefix("ال") or plain
    if plain[:1] == "v" and plain[1:].isdigit():
        return plain[1:]  # v1.2 is 1.2
    return _stemmers.stem(language, plain)


def stem_all(words: list[str]) -> list[str]:
    """For many English words, past the cache."""
    return [_stemmers.stem("english", word.lower()) for word in words]


def is_turkish(text: str) -> bool:
    return any(letter in text for letter in _ONLY_TURKISH)


@lru_cache(maxsize=1024)
def other_stems(word: str, turkish: bool) -> tuple[str, ...]:
    """What the word's stem would be in the other languages that it may be in. `turkish` is of the text around it."""
    script = _script(word[0])
    if script == "ARABIC":
        plain = folded(word)
        stems = [_stemmers.stem("arabic", plain), _stemmers.stem("persian", plain)]
    elif script == "LATIN" and turkish:
        stems = [_stemmers.stem("turkish", word.replace("I", "ı").replace("İ", "i").lower())]
    else:
        return ()
    return tuple(sorted(each for each in {*map(folded, stems)} - {stem(word)} if len(each) > 2))


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)

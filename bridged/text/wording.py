"""Keys that are equal when two texts say the same, and whether one holds most of another.

Folding hides a note, so the keys set aside only what is known to be harmless, and every other character counts.
"""

import hashlib
import heapq
import re
import zlib
from dataclasses import dataclass

from bridged.text.words import normalised


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


MAX_LOOSENED = 200_000  # characters; of a longer text nothing is set aside, since that would take seconds
_HELD = "\x00"  # stands where code was, so that no rule for prose can touch it
_PAUSE = "\x01"  # punctuation that changes the meaning: "No, use npm"
CJK = r"\u3005\u3041-\u30ff\u3400-\u9fff"

_CODE = re.compile(r"(`(?:``(?s:.*?)(?:```|\Z)|`[^\n]{1,400}?``|[^`]{1,400}`)|~~~(?s:.*?)(?:~~~|\Z))")
_LINE_MARKUP = re.compile(r"\n[ \t]*(?:(?:[-*•]|#{1,6}|>(?![ \t]*[\d=]))[ \t]+|(?:-{3,}|\*{3,}|={3,})(?=\n))+")
_STARS = re.compile(r"\*(?<![\w*/.]\*)(\*{0,2})(?![\s*/.])([^*]{1,400})(?<![\s/])\*\1(?![\w*/]|\.\w)")
_UNDERSCORES = re.compile(r"_(?<!\S_)([^\W_][^_\n]{0,200})(?<!\s)_(?=[.,;:!]?(?:\s|\Z))")
_OPENING_A = re.compile(r"A(?:(?<=[.!:] A)|(?<=[.!:\n]\nA))(?= )")
_UNIT = re.compile(r" (?=[kKmMgGtT]i?[bB](?:ps|it)?\b)(?<=\d )")
_WIDE_PAUSE = re.compile(r"[。、，；：！](?:(?<!\d.)|(?!\d))")
_HAS_CJK = re.compile(f"[{CJK}]")
_CJK_BOLD = re.compile(r"\*\*(?<![!-~]\*\*)([^\s*/.][^*\n]{0,200})\*\*(?![!-~])")
_CJK_SPACE = re.compile(rf" (?:(?<=[{CJK}] )|(?=[{CJK}]))")
_UNUSUAL = re.compile(r"[\u00ad\u200b\u2060\ufeff‘’“”„«»「」\uff01-\uff5e]")
_CJK_OR_UNUSUAL = re.compile(f"[{CJK}{_UNUSUAL.pattern[1:]}")
_USUAL = (
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff", "")
    | dict.fromkeys("‘’", "'")
    | dict.fromkeys("“”„", '"')
    | dict.fromkeys("«»「」", " ")
)
_LEADING, _TRAILING = "\"'¡¿", ".,;:!\"'"
_PLAIN_WORD = re.compile(r"\(?[^\W\d_]+(?:['-][^\W\d_]+)*[.!]?[)?]*")
_HAS_WORD = re.compile(r"[^\W_]")
# A lone dash is a pause between words, but a minus or a range between numbers and one-letter names.
_DASH = re.compile(r" [-–—](?= \S)(?:(?<=[^\W\d]{2} .)(?! \d)|(?= [^\W\d]{2})|(?<=[)\x00\x01] .)(?! [\d\x00]))")
_ARTICLE = re.compile(
    r" (?:the|an?(?! (?:few|little|is|and|or|to|in|on|of|as|if|for|not|then|with|has|was|before|after|\w) ))"
    r"(?= [\w\x00])"
)

NEGATIONS = word_set(
    """not no never none without avoid nicht kein keine keinen keinem keiner nie niemals ohne pas jamais sans aucun
    aucune nunca sin не нет никогда нельзя без 不 没 别 勿 禁 未 无 안 않 못 없 말 마 비 ไม่ ห้าม อย่า ない ません 禁止"""
)
_BEFORE_PAUSE = NEGATIONS | word_set("a an the don't stop nein non 不是 不要 不行 아니")

_SPELLED_OUT = {"'re": " are", "'ve": " have", "'ll": " will", "'m": " am", "'s": " is"}
_CONTRACTION = re.compile(r"'(?:re|ve|ll|m|s(?:(?<= it's)|(?<= that's)|(?<= there's)))(?= )")
_COURTESIES = (" please ", " bitte ", " пожалуйста ", " por favor ", " s'il te plaît ", " s'il vous plaît ")
_TAKES_THAT = word_set("so note ensure sure means remember assume assumes says said know knows confirm confirmed")
_THAT = re.compile(" that(?:" + "|".join(f"(?<= {word} that)" for word in sorted(_TAKES_THAT)) + r")(?= \S)")


@dataclass(frozen=True, slots=True)
class Wording:
    exact: bytes  # equal: the same note
    loose: bytes  # equal: the same note, if the embeddings agree


def wording(text: str) -> Wording:
    """Both keys are empty for a text with no words, which is the same as no other."""
    if not _HAS_WORD.search(text):
        return Wording(b"", b"")
    if len(text) > MAX_LOOSENED:
        return Wording(key := _hash(text.strip().encode(errors="surrogatepass")), key)
    prose, code = _prose_and_code(text)
    loose = _hash(_with_code(_loosened(prose), code).encode(errors="surrogatepass"))
    # One key is hashed into the other, so that equal `exact` implies equal `loose`.
    return Wording(_hash(loose + _with_code(prose, code).encode(errors="surrogatepass")), loose)


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def _prose_and_code(text: str) -> tuple[str, list[str]]:
    """The words, each between single spaces, and the code that was held out of them."""
    text = text.replace(_HELD, "␀").replace(_PAUSE, "␁").replace("\r\n", "\n")
    parts = _CODE.split(text)
    prose = f"\n\n{_HELD.join(parts[::2])}\n"
    unspaced = False
    prose = normalised("NFC", prose)  # NFKC would turn 10² into 102
    if not prose.isascii() and _CJK_OR_UNUSUAL.search(prose):
        unspaced = bool(_HAS_CJK.search(prose))
        if unspaced:
            prose = _WIDE_PAUSE.sub(", ", _CJK_BOLD.sub(lambda match: match[1], prose))
        prose = _UNUSUAL.sub(lambda match: _USUAL[match[0]], prose)
    prose = _LINE_MARKUP.sub("\n\n", prose)
    prose = _UNDERSCORES.sub(lambda match: match[1], _STARS.sub(lambda match: match[2], prose))
    prose = _UNIT.sub("", _OPENING_A.sub("a", prose))
    words = [token if token.isalpha() and token.islower() else _word(token) for token in prose.split()]
    prose = _ARTICLE.sub("", _DASH.sub("", f" {' '.join(filter(None, words))} "))
    if unspaced:
        prose = f" {_CJK_SPACE.sub('', prose).strip()} "
    return prose.rstrip(f" {_PAUSE}") + " ", [_code(part) for part in parts[1::2]]


def _word(token: str) -> str:
    if token[-1] not in _TRAILING and token[0] not in _LEADING and (token.islower() or token == token.lower()):
        return token
    word = token.rstrip(_TRAILING)
    paused = word != token and token[-1] not in "\"'"
    word = word.lstrip(_LEADING)
    if not word:
        return "" if token in (",", ";", ":", "!") else token  # "git add ." and "" are not punctuation
    if word[-1] in "/=.*" or (word[-1].isdigit() and token[-1] == "!" and len(word) < 3):
        return token.rstrip(",;")
    # A capital counts in whatever is not a plain word: flags, paths, camelCase, and the name in "plan A".
    if (
        not word.islower()
        and (word.isalpha() or _PLAIN_WORD.fullmatch(word))
        and (word.isupper() or word[1:].islower() or word.istitle())
        and word != "A"
    ):
        word = word.lower()
    return word + _PAUSE if paused and word in _BEFORE_PAUSE else word


def _code(marked: str) -> str:
    if marked.startswith(("```", "~~~")):
        return marked.removeprefix(marked[:3]).removesuffix(marked[:3]).rstrip().lstrip("\n")
    return marked.strip("`").replace("\n", " ") or marked


def _with_code(prose: str, code: list[str]) -> str:
    return "".join([before + held for before, held in zip(prose.split(_HELD), [*code, ""], strict=True)])


def _loosened(prose: str) -> str:
    if "'" in prose:
        prose = prose.replace(" can't", " cannot").replace(" won't", " will not").replace("n't", " not")
        prose = _CONTRACTION.sub(lambda match: _SPELLED_OUT[match[0]], prose)
    for courtesy in _COURTESIES:
        prose = prose.replace(courtesy, " ")
    return _THAT.sub("", prose)


def spelled_out(text: str) -> tuple[str, list[str]]:
    """The text as the loose key reads it, and the pieces of code in it."""
    prose, code = _prose_and_code(text)
    return _with_code(_loosened(prose), code), code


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

"""Whether two look-alikes differ in a value or by a negation. Any other contradiction is for an agent to judge.

A conflict withholds a note from the hook, so in doubt there is none.
"""

import re
from collections import Counter
from dataclasses import dataclass
from os.path import commonprefix
from typing import Literal

from bridged.text.terms import STOP_WORDS
from bridged.text.wording import CJK, NEGATIONS, spelled_out, word_set
from bridged.text.words import stem

# Tuned on tests/data/near-duplicates.jsonl, and on 1,295 real notes, where templates differ in more places than this.
_MAX_CHANGES = 3
_MIN_SHARED = 0.6  # of the shorter text's tokens
_SHARED_PER_CHANGE = 12  # tokens; a short text with several new values is a template filled in again
_MAX_CHANGED_WORDS = 3  # on either side of one change; more is a rewrite
_MIN_SHARED_WORDS = 0.5  # of the longer of two sentences
_LOOK_AHEAD = 200  # tokens searched for the end of a change
_MAX_COMPARED = 100_000  # characters, after the common start and end are cut off
_CONTEXT = 2000  # characters of that common text that are kept

_THAI = r"\u0e00-\u0e7f"
_SINGLE = rf"{CJK}{_THAI}\uac00-\ud7af"
_LETTER = rf"[^\W{_SINGLE}]"
_TOKEN = re.compile(
    rf"ไม่|ห้าม|อย่า|ない|ません|禁止|[\u30a1-\u30ff]+|[{_SINGLE}]"
    rf"|[-+./~*$]{{0,3}}{_LETTER}+(?:[-.,:/'@]{_LETTER}+)*[+#]{{0,2}}|[<>!=]=|[<>≤≥]"
)
_VALUE = re.compile(
    r"[\d二三四五六七八九十_/.+#@<>=≤≥]|^-|[a-z][A-Z]|^(?:true|false|(?:second|minute|hour|day|week)s?)$"
)
_DIGITS = {
    word: str(n)
    for n, word in enumerate(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"])
}
_NEGATING_PREFIXES = ("un", "non", "non-", "dis", "не")
_CLAIM_END = re.compile(r"(?<=[.!?])\s+|[。\n]")
_LEAD = re.compile(r"^(?:[-*#>]+ +)?(?:(?:we|i|you|please|always|now|only|should|must|will) +)*", re.I)
_WORD = re.compile(r"\w+")
_PROPER = re.compile(r"(?<=[^\W\d][ ])[A-ZА-Я]\w*")
_GERMAN = word_set("der das und nicht ist wird mit für dem im vor")
_FILLER = (STOP_WORDS - NEGATIONS) | word_set(
    """always must shall ever longer ne toujours immer siempre всегда 要 得 能 可 以 必 须 应 该 用 止 有
    す る し で ま く だ さ い て は を 지 는 한 하 합 니 다 습 세 요 ต ้ อ ง"""
)
_BEFORE_NAME = word_set(
    """use uses using prefer prefers via named called branch verwende nutze utiliser utilise utilisez usa usar
    используй используйте"""
)


def disagree(a: str, b: str) -> bool:
    """Whether two close texts are mostly the same words, and yet cannot both hold."""
    a, b = _without_common_ends(*sorted((a, b)))  # sorted, since a diff depends on which side is which
    if max(len(a), len(b)) > _MAX_COMPARED:
        a, b = _without_common_lines(a, b)
    if max(len(a), len(b)) > _MAX_COMPARED:
        return False
    (left, left_names), (right, right_names) = _tokens(a), _tokens(b)
    if len(left) == len(right) and Counter(left) == Counter(right):
        return _denies_the_other(left, right)
    changes = _changes(left, right)
    if not changes or len(changes) > _MAX_CHANGES:
        return False
    shared = (Counter(left) & Counter(right)).total()
    if not shared or shared < min(_MIN_SHARED * min(len(left), len(right)), max(len(left), len(right)) - 1):
        return False
    distinct = len({(tuple(change.left), tuple(change.right)) for change in changes})
    is_short = distinct > 1 and shared < _SHARED_PER_CHANGE * distinct
    if is_short and sum(map(_is_of_value, changes)) + _have_two_subjects(left, right, changes[0]) > 1:
        return False
    # A word that went from one change to another has only moved.
    gone, come = Counter(left) - Counter(right), Counter(right) - Counter(left)
    verdicts = [
        _contradicts(
            [word for word in change.left if word in gone],
            [word for word in change.right if word in come],
            left_names | right_names,
            change.after,
        )
        for change in changes
    ]
    # Two negations cancel out, and "never on Fridays" allows "on Mondays".
    return ("changed" in verdicts) != (verdicts.count("negated") % 2 == 1)


def sentences_disagree(a: str, b: str) -> bool:
    """Whether a sentence of one text contradicts one of the other. Meant for a short text against any."""
    ours, theirs = _sentences(a), _sentences(b)
    # A text that also says the other's very sentence lists alternatives.
    rivals = [(each, its) for each, its in theirs.items() if its not in ours.values()]
    for sentence, words in ours.items():
        if len(words) < 2 or words in theirs.values():
            continue
        for each, its in rivals:
            # One shared word is no common subject: "use Redis" does not go against "use Postgres".
            if len(words & its) >= max(_MIN_SHARED_WORDS * max(len(words), len(its)), 2) and disagree(sentence, each):
                return True
    return False


def _sentences(text: str) -> dict[str, set[str]]:
    bare = (_LEAD.sub("", each.strip()) for each in _CLAIM_END.split(text))
    return {each: set(_WORD.findall(each.lower())) for each in bare}


def _common_start(a: str, b: str) -> int:
    return len(commonprefix([a, b]))  # noqa: RUF071 (these are texts, and not paths)


def _without_common_ends(a: str, b: str) -> tuple[str, str]:
    if max(len(a), len(b)) <= _MAX_COMPARED:
        return a, b
    start = max(0, _common_start(a, b) - _CONTEXT)
    a, b = a[start:], b[start:]
    end = max(0, _common_start(a[::-1], b[::-1]) - _CONTEXT)
    return a[: len(a) - end], b[: len(b) - end]


def _without_common_lines(a: str, b: str) -> tuple[str, str]:
    left, right = a.splitlines(), b.splitlines()
    common = set(left) & set(right)
    return "\n".join(x for x in left if x not in common), "\n".join(x for x in right if x not in common)


def _tokens(text: str) -> tuple[list[str], set[str]]:
    """The tokens, and those among them that are written as names."""
    spelled, code = spelled_out(text)
    tokens = [_DIGITS.get(token, token) for token in _TOKEN.findall(spelled.replace(" cannot ", " can not "))]
    names = {token for held in code for token in _TOKEN.findall(held)}
    if len(_GERMAN.intersection(tokens)) < 2:  # German gives every noun a capital
        names.update(word.lower() for word in _PROPER.findall(text) if word.istitle())
    latin = [token for token in tokens if token.isascii()]
    if 2 * len(latin) < len(tokens):
        names.update(latin)
    return tokens, names


@dataclass(frozen=True, slots=True)
class _Change:
    left: list[str]
    right: list[str]
    after: str  # the token before it


def _is_of_value(change: _Change) -> bool:
    return any(map(_VALUE.search, change.left + change.right))


def _have_two_subjects(left: list[str], right: list[str], first: _Change) -> bool:
    """Whether they open with different words before the same one, as "web app" and "admin app" do."""
    ours, theirs = _content(left)[:2], _content(right)[:2]
    if _is_of_value(first) or (_content(first.left), _content(first.right)) != (ours[:1], theirs[:1]):
        return False
    return len(ours) == 2 and ours[1:] == theirs[1:] and stem(ours[0]) != stem(theirs[0])


def _changes(left: list[str], right: list[str]) -> list[_Change]:
    """A greedy diff, which stops once there are too many changes."""
    changes: list[_Change] = []
    i = j = 0
    while len(changes) <= _MAX_CHANGES:
        while i < len(left) and j < len(right) and left[i] == right[j]:
            i, j = i + 1, j + 1
        if i == len(left) and j == len(right):
            break
        ours, theirs = _pairs_ahead(left, i), _pairs_ahead(right, j)
        meetings = [(at, theirs[pair]) for pair, at in ours.items() if pair in theirs]
        end_i, end_j = min(meetings, key=sum, default=(len(left), len(right)))
        changes.append(_Change(left[i:end_i], right[j:end_j], left[i - 1] if i else ""))
        i, j = end_i, end_j
    return changes


def _pairs_ahead(tokens: list[str], start: int) -> dict[tuple[str, ...], int]:
    return {tuple(tokens[at : at + 2]): at for at in reversed(range(start, min(len(tokens), start + _LOOK_AHEAD)))}


def _denies_the_other(left: list[str], right: list[str]) -> bool:
    """Whether two words changed places around a negation, as in "pnpm, not npm"."""
    differing = [at for at, (ours, theirs) in enumerate(zip(left, right, strict=True)) if ours != theirs]
    return len(differing) == 2 and differing[1] - differing[0] > 1 and left[differing[1] - 1] in NEGATIONS


def _contradicts(
    left: list[str], right: list[str], names: set[str], after: str
) -> Literal["changed", "negated"] | None:
    negated = sum(word in NEGATIONS for word in left + right) % 2 == 1
    ours, theirs = _content(left), _content(right)
    if max(len(ours), len(theirs)) > _MAX_CHANGED_WORDS:
        return None
    if any(_is_negation_of(x, y) or _is_negation_of(y, x) for x in ours for y in theirs):
        return None if negated else "negated"
    if [stem(word) for word in ours] == [stem(word) for word in theirs] and not any(map(_VALUE.search, ours)):
        return "negated" if negated else None
    if negated or not ours or not theirs or _is_respelling(ours, theirs):
        return None
    if all(any(word in names or _VALUE.search(word) for word in side) for side in (ours, theirs)):
        return "changed"
    return "changed" if after in _BEFORE_NAME and len(ours) == len(theirs) == 1 else None


def _is_negation_of(word: str, other: str) -> bool:
    """As "unsafe" is of "safe", and "disabled" of "enabled"."""
    return any(word in (prefix + other, prefix + other.removeprefix("en")) for prefix in _NEGATING_PREFIXES)


def _content(words: list[str]) -> list[str]:
    return [word for word in words if word not in _FILLER and word not in NEGATIONS]


def _is_respelling(left: list[str], right: list[str]) -> bool:
    """The same value, or its longer form: Postgres and PostgreSQL, 30s and 30 seconds."""
    short, long = sorted((_bare(left), _bare(right)), key=len)
    return short == long or (len(short) > 2 and long.lower().startswith(short.lower()) and long[len(short) :].isalpha())


def _bare(words: list[str]) -> str:
    """Without what differs between two spellings of one value: 30s and 30 s, 1,000 and 1000, v2 and 2."""
    return re.sub(r",(?=\d{3}\b)|\bv(?=\d)|(?<=[a-z])-(?=[a-z])", "", "".join(words))

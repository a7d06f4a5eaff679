"""Whether two texts say the same, and whether two look-alikes disagree.

Folding hides a note and a conflict withholds one, so both err towards "neither": the keys set aside only what is known
to be harmless, and every other character counts.
"""

import hashlib
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from bridged.text.terms import STOP_WORDS, stem


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_HELD = "\x00"  # stands where code was, so that no rule for prose can touch it
_PAUSE = "\x01"  # punctuation that changes the meaning: "No, use npm"
_CJK = r"\u3005\u3041-\u30ff\u3400-\u9fff"

_CODE = re.compile(r"(`(?:``(?s:.*?)(?:```|\Z)|`[^\n]{1,400}?``|[^`]{1,400}`)|~~~(?s:.*?)(?:~~~|\Z))")
_LINE_MARKUP = re.compile(r"\n[ \t]*(?:(?:[-*•]|#{1,6}|>(?![ \t]*[\d=]))[ \t]+|(?:-{3,}|\*{3,}|={3,})(?=\n))+")
_STARS = re.compile(r"\*(?<![\w*/.]\*)(\*{0,2})(?![\s*/.])([^*]{1,400})(?<![\s/])\*\1(?![\w*/]|\.\w)")
_UNDERSCORES = re.compile(r"_(?<!\S_)([^\W_][^_\n]{0,200})(?<!\s)_(?=[.,;:!]?(?:\s|\Z))")
_OPENING_A = re.compile(r"A(?:(?<=[.!:] A)|(?<=[.!:\n]\nA))(?= )")
_UNIT = re.compile(r" (?=[kKmMgGtT]i?[bB](?:ps|it)?\b)(?<=\d )")
_WIDE_PAUSE = re.compile(r"[。、，；：！](?:(?<!\d.)|(?!\d))")
_HAS_CJK = re.compile(f"[{_CJK}]")
_CJK_BOLD = re.compile(r"\*\*(?<![!-~]\*\*)([^\s*/.][^*\n]{0,200})\*\*(?![!-~])")
_CJK_SPACE = re.compile(rf" (?:(?<=[{_CJK}] )|(?=[{_CJK}]))")
_UNUSUAL = re.compile(r"[\u00ad\u200b\u2060\ufeff‘’“”„«»「」\uff01-\uff5e]")
_CJK_OR_UNUSUAL = re.compile(f"[{_CJK}{_UNUSUAL.pattern[1:]}")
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

_NEGATIONS = _set(
    """not no never none without avoid nicht kein keine keinen keinem keiner nie niemals ohne pas jamais sans aucun
    aucune nunca sin не нет никогда нельзя без 不 没 别 勿 禁 未 无 안 않 못 없 말 마 비 ไม่ ห้าม อย่า ない ません 禁止"""
)
_BEFORE_PAUSE = _NEGATIONS | _set("a an the don't stop nein non 不是 不要 不行 아니")

_SPELLED_OUT = {"'re": " are", "'ve": " have", "'ll": " will", "'m": " am", "'s": " is"}
_CONTRACTION = re.compile(r"'(?:re|ve|ll|m|s(?:(?<= it's)|(?<= that's)|(?<= there's)))(?= )")
_COURTESIES = (" please ", " bitte ", " пожалуйста ", " por favor ", " s'il te plaît ", " s'il vous plaît ")
_TAKES_THAT = _set("so note ensure sure means remember assume assumes says said know knows confirm confirmed")
_THAT = re.compile(" that(?:" + "|".join(f"(?<= {word} that)" for word in sorted(_TAKES_THAT)) + r")(?= \S)")


@dataclass(frozen=True, slots=True)
class Wording:
    exact: bytes  # equal: the same note
    loose: bytes  # equal: the same note, if the embeddings agree


def wording(text: str) -> Wording:
    """Both keys are empty for a text with no words, which is the same as no other."""
    if not _HAS_WORD.search(text):
        return Wording(b"", b"")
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
    prose = unicodedata.normalize("NFC", prose)  # NFKC would turn 10² into 102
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


# Tuned on tests/data/near-duplicates.jsonl, and on 1,295 real notes, where templates differ in more places than this.
_MAX_CHANGES = 3
_MIN_SHARED = 0.6  # of the shorter text's tokens
_SHARED_PER_CHANGE = 12  # tokens; a short text with several new values is a template filled in again
_MAX_CHANGED_WORDS = 3  # on either side of one change; more is a rewrite
_MAX_SWAP = 40  # tokens from the start of one swapped part to the end of the other
_LOOK_AHEAD = 200  # tokens searched for the end of a change
_MAX_COMPARED = 100_000  # characters, after the common start and end are cut off
_CONTEXT = 2000  # characters of that common text that are kept

_THAI = r"\u0e00-\u0e7f"
_SINGLE = rf"{_CJK}{_THAI}\uac00-\ud7af"
_LETTER = rf"[^\W{_SINGLE}]"
_TOKEN = re.compile(
    rf"ไม่|ห้าม|อย่า|เปิด|ปิด|ก่อน|หลัง|ない|ません|禁止|[有無]効|[启禁停]用|开启|关闭|[\u30a1-\u30ff]+|[{_SINGLE}]|\[[ xX]\]"
    rf"|[-+./~*$]{{0,3}}{_LETTER}+(?:[-.,:/'@]{_LETTER}+)*[+#]{{0,2}}|[<>!=]=|[<>≤≥✅❌✓✗]"
)
_VALUE = re.compile(r"[\d_/.+#@<>=≤≥]|^-|[a-z][A-Z]")
_PROPER = re.compile(r"(?<=[^\W\d][ ])[A-ZА-Я]\w*")
_GERMAN = _set("der das und nicht ist wird mit für dem im vor")
_FILLER = (STOP_WORDS - _NEGATIONS) | _set(
    """always must shall ever longer ne toujours immer siempre всегда 要 得 能 可 以 必 须 应 该 用 止 有
    す る し で ま く だ さ い て は を 지 는 한 하 합 니 다 습 세 요 ต ้ อ ง"""
)
_RELATIONS = _NEGATIONS | _set(
    """before after then over than instead to from into vor nach dann statt avant après puis antes después luego перед
    после затем вместо 前 後 后 再 전 후 ก่อน หลัง < >"""
)
_COORDINATORS = _set("and or und oder et ou y o и или と や 和 或 与 와 과")
_BEFORE_NAME = _set(
    """use uses using prefer prefers via named called branch verwende nutze utiliser utilise utilisez usa usar
    используй используйте"""
)
# Each line is a choice: one of its words rules out the others, except those joined to it by a slash.
_CHOICES = """
    enable/on/activate disable/off/deactivate
    true/yes false
    before after
    first last
    allow/permit forbid/forbidden/deny/block/prohibit
    accept reject
    include exclude
    require/mandatory optional
    add/keep remove/delete/drop
    start stop
    open closed
    pass/succeed/works fail/broken
    increase/raise decrease/lower/reduce
    min/minimum/least max/maximum/most
    above/more/over below/less/fewer/under
    ascending descending
    public private
    internal external
    local remote
    read write
    sync/synchronous async/asynchronous
    manually automatically
    uppercase lowercase
    left right
    old/oldest/older new/newest/newer
    fast/faster slow/slower
    short/terse/brief long/verbose/detailed
    light dark
    tabs spaces
    merge rebase squash
    production/prod staging development/dev
    main master develop
    milliseconds/ms seconds/sec minutes hours days weeks months years
    hourly daily/nightly weekly monthly
    monday tuesday wednesday thursday friday saturday sunday
    one/1/single/once two/2/double/twice three/3 four/4 five/5 six/6 seven/7 eight/8 nine/9 ten/10
    ✅/✓ ❌/✗
    vor nach
    aktiviert deaktiviert
    erlaubt verboten
    avant après
    activé désactivé
    autorisé interdit
    antes después
    activado/activada desactivado/desactivada
    permitido prohibido
    до/перед после
    включен/включён/включена/включено выключен/выключена/выключено/отключен/отключён/отключена/отключено
    разрешено/разрешён запрещено/запрещён
    前 後/后
    有効 無効
    启用/开启 禁用/停用/关闭
    전 후
    เปิด ปิด
    ก่อน หลัง
    一 二/两 三 四 五 六 七 八 九 十
"""
_CHOICE_OF = {
    stem(word): (choice, option)
    for choice, line in enumerate(_CHOICES.splitlines())
    for option, words in enumerate(line.split())
    for word in words.split("/")
}
_REVERSING_PREFIXES = ("un", "non", "non-", "dis", "не")


def disagree(a: str, b: str) -> bool:
    """Whether two close texts are mostly the same words, and yet cannot both hold."""
    a, b = _without_common_ends(*sorted((a, b)))  # sorted, since a diff depends on which side is which
    if max(len(a), len(b)) > _MAX_COMPARED:
        a, b = _without_common_lines(a, b)
    if max(len(a), len(b)) > _MAX_COMPARED:
        return False
    (left, left_names), (right, right_names) = _tokens(a), _tokens(b)
    if len(left) == len(right) and Counter(left) == Counter(right):
        return _is_swap(left, right)
    changes = _changes(left, right)
    if not changes or len(changes) > _MAX_CHANGES:
        return False
    shared = (Counter(left) & Counter(right)).total()
    if not shared or shared < min(_MIN_SHARED * min(len(left), len(right)), max(len(left), len(right)) - 1):
        return False
    distinct = len({(tuple(change.left), tuple(change.right)) for change in changes})
    if distinct > 1 and shared < _SHARED_PER_CHANGE * distinct and sum(map(_is_of_value, changes)) > 1:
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
    reversals = verdicts.count("reversed")
    return "changed" in verdicts or reversals % 2 == 1  # "not enabled" is "disabled"


def _common_start(a: str, b: str) -> int:
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low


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
    prose, code = _prose_and_code(text)
    spelled = _with_code(_loosened(prose), code).replace(" cannot ", " can not ")
    tokens = _TOKEN.findall(spelled)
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


def _is_swap(left: list[str], right: list[str]) -> bool:
    """Whether two parts changed places around words that tell their roles apart."""
    differing = [at for at, (ours, theirs) in enumerate(zip(left, right, strict=True)) if ours != theirs]
    if not differing or differing[-1] - differing[0] > _MAX_SWAP:
        return False
    left, right = left[differing[0] : differing[-1] + 1], right[differing[0] : differing[-1] + 1]
    size = len(left)
    for first in range(1, size - 1):
        for last in range(1, size - first):
            between = left[first:-last]
            if right != left[-last:] + between + left[:first]:
                continue
            if _COORDINATORS.issuperset(between):
                return False
            if _RELATIONS.intersection(between) or (first == last == 1 and len(between) > 1):
                return True
    return False


def _choice(word: str) -> tuple[int, int] | None:
    return _CHOICE_OF.get(stem(word))


def _contradicts(
    left: list[str], right: list[str], names: set[str], after: str
) -> Literal["changed", "reversed"] | None:
    negated = sum(word in _NEGATIONS for word in left + right) % 2 == 1
    ours, theirs = _content(left), _content(right)
    if max(len(ours), len(theirs)) > _MAX_CHANGED_WORDS:
        return None
    choices = [(x, y) for x in filter(None, map(_choice, left)) for y in filter(None, map(_choice, right))]
    choices = [(x, y) for x, y in choices if x[0] == y[0]]
    if choices and len(ours) == len(theirs):
        return "reversed" if all(x != y for x, y in choices) != negated else None
    if any(x == prefix + y or y == prefix + x for x in ours for y in theirs for prefix in _REVERSING_PREFIXES):
        return None if negated else "reversed"
    if [stem(word) for word in ours] == [stem(word) for word in theirs] and not any(map(_VALUE.search, ours)):
        return "reversed" if negated else None
    if negated or not ours or not theirs or _is_respelling(ours, theirs):
        return None
    if all(any(word in names or _VALUE.search(word) for word in side) for side in (ours, theirs)):
        return "changed"
    return "changed" if after in _BEFORE_NAME and len(ours) == len(theirs) == 1 else None


def _content(words: list[str]) -> list[str]:
    return [word for word in words if word not in _FILLER and word not in _NEGATIONS]


def _is_respelling(left: list[str], right: list[str]) -> bool:
    """The same value, or its longer form: Postgres and PostgreSQL, 30s and 30 seconds."""
    short, long = sorted((_bare(left), _bare(right)), key=len)
    return short == long or (len(short) > 2 and long.lower().startswith(short.lower()) and long[len(short) :].isalpha())


def _bare(words: list[str]) -> str:
    """Without what differs between two spellings of one value: 30s and 30 s, 1,000 and 1000, v2 and 2."""
    return re.sub(r",(?=\d{3}\b)|\bv(?=\d)|(?<=[a-z])-(?=[a-z])", "", "".join(words))

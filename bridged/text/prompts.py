"""What to look for, given a prompt or a failed command's output."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from bridged.text.terms import is_unspaced, query_terms
from bridged.text.words import stem

_ONWARD = """sigue seguir continúa continuar weiter weitermachen fortfahren continuez prossiga prosegui doorgaan
    fortsätt fortsæt fortsett jatka devam dalej kontynuuj pokračuj lanjut lanjutkan дальше продолжай продолжить
    продовжуй далі συνέχισε המשך استمر تابع ادامه"""
_ONWARD_UNSPACED = r"(?:続け|進め)て(?:ください)?|続行|[请請]?(?:继续|繼續)吧?|계속\w*|진행\w*|ทำต่อ"
# Words that steer the work and do not say what it is.
_STEERING = frozenset(
    map(
        stem,
        f"""yes yeah yep yup ya sure ok okay nope nah continue proceed go ahead carry keep resume next retry try stop
        wait thanks thx great good nice cool perfect fine right look sounds lgtm done now hi hello hey morning sorry
        awesome correct exactly agreed approved undo never mind hmm work one first second third last option fix
        make sense reads seems please pls cheers wow oh ah alright indeed broke broken still wrong rest else finish
        gracias muy bien vale sí adelante dale hazlo favor por arréglalo danke gut ja bitte mach los merci oui vas y
        allez obrigado sim pode grazie vai avanti verder ga door et evet tamam tak dawaj tiếp tục спасибо да давай
        जारी रखें {_ONWARD}""".split(),
    )
)
_STEERING_UNSPACED = re.compile(
    "ありがとう(?:ございます)?|お願い(?:します)?|おねがい|(?:直し|やっ)て(?:ください)?|はい|了解(?:です)?"
    f"|[谢謝]{{2}}|好的?|可以|[没沒][问問][題题]|감사합니다|고마워요?|좋아요?|네|{_ONWARD_UNSPACED}"
)
_REFERRING = re.compile(
    r"\b(?:it|that|this|them|these|those|here|same|other|both|again|too|instead|above|below|following|then"
    r"|yes|yeah|yep|ok|okay|sure|fine|nope|still|option|first|second|third|last)\b"
    r"|^\W*(?:and|but|no|so|now|what about)\b",
    re.IGNORECASE,
)
_ERROR = re.compile(
    r"error|exception|fail|fatal|panic|denied|refused|cannot|can't|could not|unable|not found|no such"
    r"|timed? ?out",
    re.IGNORECASE,
)
_LAST_TIME = r"(?:last time|yesterday|(?:in )?(?:the|our|my) (?:last|previous) (?:session|conversation|chat))"
_LEFT_OFF = re.compile(
    r"\bwhere(?:['’]d| did| had| have)? (?:we|i|you)(?: had| have|['’]d|['’]ve)? "
    r"(?:last )?(?:leave|left) (?:off|things)\b"
    rf"|\b(?:what|where)\b[^.?!\n]{{0,12}} (?:we|i) (?:work\w* on|do|doing|stop|get to|up to)(?: here)? {_LAST_TIME}"
    rf"|\b(?:recap(?: of)?|summari[sz]e|continue from|pick up from) {_LAST_TIME}"
    r"|\bwo (?:waren wir|sind wir|haben wir)(?: zuletzt)? (?:stehen ?geblieben|aufgehört)"
    r"|d[óo]nde (?:lo dejamos|nos quedamos)"
    r"|o[uù] en (?:étions|sommes)[- ]nous|onde paramos|на ч[её]м мы остановились|前回の続き|上次(?:做|进行|聊|说)到哪",
    re.IGNORECASE,
)
_WHERE_WERE_WE = re.compile(
    r"(?:^|[,.!]\s*|\b(?:so|ok|okay|hi|me) )(?:where (?:were we|was i|we were|did we (?:stop|get to))"
    r"|what (?:were we|was i) (?:last )?(?:working on|doing)(?: last)?|catch me up|recap)\W*$",
    re.IGNORECASE,
)
_GOING_ON = (
    r"(?:continu|resum)(?:e|ing)|proceed|pick(?:ing)? (?:\w+ )?up|(?:carry|go) on|keep (?:going|working)|finish"
    r"|complete|wrap up|(?:get|go) back to"
)
_GO_ON = re.compile(
    r"(?P<lead>.*[,.!，])??\W*(?:(?:ok|okay|so|hi|hey|now|please|let['’]?s|(?:can|could) (?:you|we))\W+)*"
    rf"(?:{_GOING_ON}|{'|'.join(_ONWARD.split())}|{_ONWARD_UNSPACED}"
    r"|(?:what|anything)(?:['’]?s| is| else| still)* (?:left|next|remain\w+))\b(?: working)?"
    r"(?: (?:with|on|in|of|for|the|our) (?P<subject>[\w '’-]{1,40})|[,.] (?:and|but|then) .*)?(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_TAKE_OVER = re.compile(  # "how do I resume" and "a resume button" ask for nothing to be gone on with
    rf"(?s)\A(?!\W*(?:how|does|do(?:n['’]?| no)t)\b).*?(?<!\ba )(?<!\bthe )\b(?:{_GOING_ON}|recap"
    r"|take (?:\w+ )?(?:over|from)|catch (?:me )?up|summari[sz]e (?:my|our|what|the last)"
    r"|(?:what|where)(?: was (?:i|§)| were we| i was|(?: did|['’]d) (?:i|we|§) (?:do|leave|stop|get)))(?!\w)",
    re.IGNORECASE,
)
# An agent's name, as §, is a place or a doer, and not the subject of the work: "the § client". The surest comes first.
_ENDS = r"(?= +(?:and|but|about|on|from|where|earlier|yesterday|today|this|just|last|before|please)\b| *(?![\w '’]))"
_AT_AN_AGENT = (
    r"\b(?:(?:i|we)(?:['’]ve| was| were| had| have| did| got| left| \w+ed)|(?:was|were|did|d) (?:i|we))\b"
    r"[^.,;?!§]{0,40} (?:in|on|with|using) (?:\w+ )?§",
    rf"\b(?:what|where)(?: was| did)? §|§(?:['’]s)?(?: last)? (?:session|conversation|chat|thread|work|task){_ENDS}",
    rf"\b(?:in|from|(?:continue|over|work) (?:with|for)) §{_ENDS}|§ (?:was|had|got|left|hit|ran|limit|st\w+ed)\b",
)
# Words that are quoted, or that something is to say, are not asked. An apostrophe within a word is no quotation mark.
_MENTIONED = re.compile(
    r"""(?<!\w)['‘](?:[^'‘’]|(?<=\w)['’](?=\w))+['’](?!\w)|"[^"]+"|`+[^`]+`+|[“„][^“”]+[”“]|«[^»]+»|「[^」]+」"""
    r"|\b(?:says|saying|reads|asks|types|(?:should|to) (?:say|read)|(?:en)?titled|labell?ed|called|named"
    r"|the (?:text|words|phrase|string|title|heading|label|question))[:,]? (?=wh|wo\b|d[óo]nde|o[uù]\b|recap)[^.?!\n]*",
    re.IGNORECASE,
)
_PIECE_END = re.compile(r"(?<=[.!?。！？])\s+")
_NO_DIGITS = str.maketrans("", "", "0123456789")

WHOLE_CHARACTERS = 400  # a prompt this short is one question
_CHARACTERS_TO_A_WORD = 3  # where there are no spaces
_PIECE_CHARACTERS = 240
_MAX_PIECES = 60
_MAX_LINES = 20_000


@dataclass(frozen=True)
class Gist:
    """How much a prompt says by itself. The counts were set on the tuning projects of benchmarks/moments.py."""

    words: int  # that say what the work is
    refers: bool  # to something outside itself

    @property
    def says_something(self) -> bool:
        return self.words > self.refers

    @property
    def leans(self) -> bool:
        return self.words <= (5 if self.refers else 2)


@lru_cache(maxsize=16)  # several parts of the hook ask about one prompt
def gist_of(prompt: str) -> Gist:
    text = _STEERING_UNSPACED.sub(" ", prompt[:2000])
    terms = [
        term for term in query_terms(text, with_stop_words=False) if term.weight == 1 and term.key not in _STEERING
    ]
    spaced = [term for term in terms if not (is_unspaced(term.key[0]) or term.surface.isdigit() or " " in term.key)]
    unspaced = sum(map(is_unspaced, text)) if not text.isascii() else 0
    words = sum(len(term.surface) > 1 for term in spaced) + (unspaced + 1) // _CHARACTERS_TO_A_WORD
    return Gist(words, bool(_REFERRING.search(prompt[:2000])))


def asks_for_recap(prompt: str, *, is_first: bool = True) -> bool:
    """Later in a conversation, "where were we" is about that conversation."""
    if len(prompt) > WHOLE_CHARACTERS:
        return False
    if re.search(r"\w", rest := _MENTIONED.sub("…", prompt)):  # a prompt may be all one quotation
        prompt = rest
    return bool(_LEFT_OFF.search(prompt) or (is_first and _WHERE_WERE_WE.search(prompt)))


def only_asks_for_recap(prompt: str) -> bool:
    return asks_for_recap(prompt) and gist_of(_WHERE_WERE_WE.sub(" ", _LEFT_OFF.sub(" ", prompt))).words < 2


def to_go_on_with(prompt: str) -> set[str] | None:
    """The subject, which may be empty, of a prompt that only says to go on. None for any other."""
    found = _GO_ON.fullmatch(_LEFT_OFF.sub("", prompt)) if len(prompt) <= WHOLE_CHARACTERS else None
    is_all = found and not gist_of(f"{found['lead'] or ''} {found['rest']}").words
    return subject_of(found["subject"] or "") if found and is_all else None


def taken_from(prompt: str, titles: Mapping[str, str]) -> str:
    """The name of the agent whose work it asks to go on with, if any. Each has a title too, such as "Gemini CLI"."""
    mentioned = [each for each in titles.items() if len(prompt) <= WHOLE_CHARACTERS and each[0] in prompt.lower()]
    for place, (name, title) in product(_AT_AN_AGENT, mentioned):
        spelt = "[ -]?".join(map(re.escape, title.split()))
        named = rf"""(?<![\w./-])(?:the )?(["'`]?)(?:{spelt}|{name})(?:[ -]cli)?\1(?![\w/-]|\.\w)"""
        text = _MENTIONED.sub("…", re.sub(named, "§", prompt, flags=re.IGNORECASE))
        if _TAKE_OVER.search(text) and re.search(place, text, re.IGNORECASE):
            return name
    return ""


def subject_of(text: str) -> set[str]:
    terms = (term for word in set(text.split()) for term in query_terms(word, with_stop_words=False))
    return {term.key for term in terms if term.weight == 1} - _STEERING


def names_an_earlier_conversation(prompt: str) -> bool:
    return bool(re.search(_LAST_TIME, prompt, re.IGNORECASE))


def pieces(text: str) -> list[str]:
    """A long text in short parts, so that the one line that matters is not drowned by the rest.

    Repeated log lines count once. Of too many parts, both ends are kept, and between them those that tell of an error.
    """
    lines = text.split("\n")
    if len(lines) > _MAX_LINES:
        lines = lines[: _MAX_LINES // 2] + lines[-_MAX_LINES // 2 :]
    shapes: dict[str, str] = {}
    for line in lines:
        line = line if len(line) <= 16_000 else f"{line[:8000]} {line[-8000:]}"
        for sentence in _PIECE_END.split(line) if len(line) > _PIECE_CHARACTERS else [line]:
            ends = range(0, len(sentence), 2 * _PIECE_CHARACTERS)
            for part in (sentence[start : start + 2 * _PIECE_CHARACTERS].strip() for start in ends):
                shapes.setdefault(part.translate(_NO_DIGITS), part)
    found = [part for part in shapes.values() if len(part) > 8]
    if len(found) > _MAX_PIECES:
        edge = _MAX_PIECES // 4
        middle = sorted(found[edge:-edge][:2000], key=lambda part: not _ERROR.search(part))
        found = found[:edge] + middle[: _MAX_PIECES - 2 * edge] + found[-edge:]
    return found

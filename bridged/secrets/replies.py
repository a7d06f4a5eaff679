"""Secrets that only an earlier step gives away: the name is in a question, and the value in the reply."""

import re
from collections.abc import Iterator
from itertools import islice

from bridged.secrets.looks import Look, look_of
from bridged.secrets.names import LOGINS, Certainty, Name, is_common, names_a_fact, names_in
from bridged.secrets.neighbours import stands_out
from bridged.secrets.plain_text import PlainText
from bridged.secrets.values import Value, value_at

_MAX_REPLY, _SHORT_REPLY = 400, 120  # characters
_MAX_CHOICES = 20
# "question"="answer" (what was typed beside it)
_CHOICE = re.compile(r'(?:\A|, )"(.{1,1000}?)"="(.{0,1000}?)"(?: \((.{1,1000}?)\))?(?=, "|[^"]*+\Z)', re.DOTALL)
_QUESTION = re.compile(r"(?:(?![.!]\s)[^\n。])*?(?:[?？؟]|\W*\Z)")  # or the last sentence, which may be a request
_REQUEST = re.compile(
    r"(?:\A\W*|\b(?:what(?:'s|’s| is| was)?|enter|paste|provide|send|give|tell|share|need) (?:\S+ ){0,4}\W*)\Z", re.I
)
_ITS_PHRASE_ENDS = re.compile(
    r"(?! (?!(?:for|of|to|on|in|is|was|so|and|please|here|should|do|auth\w+ failed)\b)[A-Za-z])"
)
_NEXT_WORD = re.compile(r"(?:(?:['’]s)? [a-z]+)?")
_WORD_START = re.compile(r"(?<![^\s:=(,\u2e80-\uffff])[^\s(]")
_PLACE_FOLLOWS = re.compile(r"\b(?:in|on|at|from|for|as|under|see|ask|check|branch) (?:the |my |our )?\Z", re.I)
_LABEL = re.compile(r"[\w-]*(?: is|:|=)? ?\Z")
# A commit, a file or host, a mention, a version or ticket.
_NO_SECRET = re.compile(r"[0-9a-f]{7,12}|.*\.[a-z]{2,5}(?::\d+)?|[@#/][\w./-]*|[a-z-]+[@#][\d.]+")
_CLAUSE_END = re.compile(r"[,.;!]\s+|\n|\.\Z| [-–—] ")
_LEAD_IN = re.compile(r"\A[^\"“`]*(?:: |\b(?:it['’]s|its|is|try|use|pass|password) )", re.IGNORECASE)
# What is said in place of a secret: a sentence, or the variable, file or host that has it.
_SAID_INSTEAD = re.compile(
    r"""(?i:(?<![^ ])(?:i|you|we|it|an?|the|my|y?our|th(?:is|at|ere)|in|on|at|to|of|for|from|with|as|and|or|not?|none
        |yes|ok|okay|sure|please|thanks|sorry|go|see|ask|check|skip|stop|wait|cancel|later|done|same|unknown|dunno|idk
        |again|instead|nope|never|wh(?:at|y|ich|ere)|\w+['’]\w+)(?![^ !?]))
    |\$\{?[A-Z_]{2}|\A[A-Z]+(?:_[A-Z]+)+\Z|(?<!\S)[~.]*[\w.-]*/[a-z_.][a-z0-9_./-]*\Z|\.[a-z]{2,4}(?::\d+)?\Z""",
    re.VERBOSE,
)
# Signs outside quotes may be code, so `assignments` judges those.
_TOLD = re.compile(r"""(?::| is(?= ["“])) (["“][^\n]{4,120}|[\w -]{4,120}$)""", re.MULTILINE)
_ONE_VALUE = re.compile(r"""[^\s"'{}]{6,400}""")
_LEADS_UP = re.compile(r"(?:\A|[:,] ?|\n[-\d. ]*|\b(?:it's|it’s|its|is|try|use) )\Z", re.IGNORECASE)
_CHOSEN = re.compile(r"[A-Za-z]{4,}\d{3,6}[A-Za-z]?|(?:[A-Z][a-z]{2,}){2,}\d{1,2}")
_NAMES_A_CODE = re.compile(
    r"(?i)\b(?:t?otp|[2m]fa|code from|authenticator"
    r"|(?:one.time|two.factor|verification|recovery|backup|authentication|login|sms|digit) (?:pass)?(?:codes?|word))\b"
)
_NEW_PASSWORD = re.compile(r"\b(?:(?:re)?set|change|update) (?:\w+ ){0,3}password to (\w{8,})(?! \w)", re.IGNORECASE)
_CODE = re.compile(r"\b(?:(?![a-z-]+(?![\w-]))\w{4,6}(?:-\w{4,6})+|\d{3,4}[ -]?\d{3,6})(?![\w-]| ms)")


def answers(text: str, asked: str, talk: str) -> Iterator[tuple[str, str]]:
    """Each secret and its kind. `asked` is what the text replies to, and `talk` all that was said just before."""
    choices = islice(_CHOICE.finditer(text), _MAX_CHOICES) if text.startswith('"') and '"="' in text else ()
    chosen = [(choice[1], reply) for choice in choices for reply in choice.groups()[1:] if reply]
    for question, reply in chosen or [(asked, text.strip())]:
        yield from _asked_for(PlainText(question), reply)
        if len(reply) <= _MAX_REPLY and _NAMES_A_CODE.search(f"{talk}\n{question[-200:]}\n{reply}"):
            for code in _CODE.finditer(plain_reply := reply.replace("`", "")):
                if _LEADS_UP.search(plain_reply, 0, code.start()) or ("?" in question and len(reply) < 30):
                    yield code[0], "password"
        if len(reply) <= _SHORT_REPLY:
            yield from (each for new in _NEW_PASSWORD.findall(reply) for each in _given(new))
            for _, end, name in names_in(plain := PlainText(reply)):
                if (
                    name.kind == "password"
                    and name.certainty == Certainty.SURE
                    and (told := _TOLD.match(plain.text, end))
                ):
                    yield from _given(told[1])
            yield from _offered(f"{talk}\n{question}\n{reply}", reply)


def printed(output: str, command: str) -> Iterator[tuple[str, str]]:
    """The one value that a command prints, if it names a secret, as `printenv API_KEY` does."""
    if _ONE_VALUE.fullmatch(written := output.strip()) and not _NO_SECRET.fullmatch(written):
        look = look_of(written, quoted=False)
        for _, _, name in names_in(PlainText(command)) if look >= Look.MIXED else ():
            if name.certainty and (_is_password(name) or _is_a_key(written, look)):
                yield written, name.kind


def _given(reply: str) -> Iterator[tuple[str, str]]:
    """Where a password is due, it may look like anything. Among other clauses, it must be one word."""
    clauses = list(filter(None, _CLAUSE_END.split(reply)))
    for clause in clauses:
        said = _LEAD_IN.sub("", clause)
        value = value_at(said, 0)
        is_quoted = bool(value and value.quoted)
        written = said[value.start : value.end] if value and is_quoted else said
        if not (is_quoted or len(clauses) == 1 or " " not in written):
            continue
        is_a_stand_in = written.isalpha() and (is_common(written) or not look_of(written))
        is_a_sentence = _SAID_INSTEAD.search(written) and not (is_quoted and " " in written)
        if len(written) >= 4 and not (is_a_stand_in or is_a_sentence or "[REDACTED:" in written):
            yield written, "password"


def _values(reply: str) -> Iterator[tuple[Value, str, str]]:
    """Each with how it is written, and what stands before it."""
    for at in _WORD_START.finditer(reply, 0, _MAX_REPLY):
        if (value := value_at(reply, at.start())) and value.look:
            written, before = reply[value.start : value.end], reply[: value.start].rstrip("\"'`")
            is_a_fact = (label := _LABEL.search(before, len(before) - 40)) and names_a_fact(label[0])
            if not (is_a_fact or _PLACE_FOLLOWS.search(before) or _NO_SECRET.fullmatch(written)):
                yield value, written, before


def _offered(talk: str, reply: str) -> Iterator[tuple[str, str]]:
    """With no question, it must be unlike any word: the more so, the less the talk is of secrets."""
    for value, written, before in _values(reply):
        if value.look < Look.MIXED:
            continue
        is_alone = written == reply.strip("\"'`")
        if stands_out(written, value.look) and (is_alone or not written.isalnum()):
            yield written, "secret"
        is_key = _is_a_key(written, value.look) and _LEADS_UP.search(before)
        is_chosen = _CHOSEN.fullmatch(written) or (value.look == Look.MIXED and _is_all_it_gives(reply, value, before))
        for _, end, name in names_in(plain := PlainText(talk)):
            is_it = (is_key and name.certainty == Certainty.SURE) or (is_chosen and _is_password(name))
            if is_it and name.certainty and _ITS_PHRASE_ENDS.match(plain.text, end):
                yield written, name.kind


def _asked_for(question: PlainText, reply: str) -> Iterator[tuple[str, str]]:
    words = question.text
    for start, end, name in names_in(question):
        if not name.certainty or ((after := _NEXT_WORD.match(words, end)) and names_a_fact(after[0])):
            continue
        is_meant = not name.word or bool(_ITS_PHRASE_ENDS.match(words, end))  # and not, say, the password form
        is_requested = is_meant and bool(_REQUEST.search(words, 0, start))
        if not (is_requested or (len(reply) <= _SHORT_REPLY and _QUESTION.match(words, end))):
            continue
        if is_requested and name.kind == "password" and (start or _QUESTION.match(words, end)):
            yield from _given(reply[:_MAX_REPLY])
        for value, written, before in _values(reply):
            is_alone = _is_all_it_gives(reply, value, before)
            if value.look >= Look.OPAQUE:
                is_likely = is_meant and name.certainty >= Certainty.LIKELY
                is_it = is_requested or is_likely or _is_a_key(written, value.look)
            elif value.look == Look.MIXED:
                is_asked = is_meant and (not name.word or not before or "?" in words[end:])
                is_it = is_requested or (_is_password(name) and (is_asked or is_alone))
            else:
                is_it = value.look == Look.NUMBERED and is_meant and is_alone and name.kind == "password"
            if is_it:
                yield written, name.kind


def _is_all_it_gives(reply: str, value: Value, before: str) -> bool:
    return not reply[value.read_to :].strip(".") and bool(_LEADS_UP.search(before))


def _is_password(name: Name) -> bool:
    return (name.kind == "password" and name.word != "pass") or name.word in LOGINS


def _is_a_key(written: str, look: Look) -> bool:
    """Hexadecimal of these lengths is more likely a UUID or a commit."""
    return look == Look.RANDOM or (look == Look.OPAQUE and len(written) not in (36, 40))

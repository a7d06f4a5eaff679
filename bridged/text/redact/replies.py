"""Secrets that only a question gives away: the name is in the agent's words, and the value in the user's reply."""

import re
from collections.abc import Iterator
from itertools import islice

from bridged.text.redact.looks import Look
from bridged.text.redact.names import LOGINS, Certainty, Name, is_common, names_a_fact, names_in
from bridged.text.redact.neighbours import stands_out
from bridged.text.redact.plain_text import PlainText
from bridged.text.redact.values import Value, value_at

_MAX_ASKED, _MAX_REPLY, _SHORT_REPLY = 400, 400, 80  # characters
_MAX_CHOICES = 20
_CHOICE = re.compile(r'(?:\A|, )"(.{1,1000}?)"="(.{0,1000}?)"(?=, "|[^"]*+\Z)', re.DOTALL)  # "question"="answer"
_QUESTION = re.compile(r"(?:(?![.!]\s)[^\n。])*?(?:[?？؟]|\W*\Z)")  # or the last sentence, which may be a request
_REQUEST = re.compile(
    r"(?:\A\W*|\b(?:what(?:'s|’s| is| was)?|enter|paste|provide|send|give|tell|share|need) (?:\S+ ){0,4}\W*)\Z", re.I
)
_ITS_PHRASE_ENDS = re.compile(r"(?! (?!(?:for|of|to|on|so|and|please|here|should|do)\b)[A-Za-z])")
_NEXT_WORD = re.compile(r"(?: [a-z]+)?")
_WORD_START = re.compile(r"(?<![^\s:=(,\u2e80-\uffff])[^\s(]")
_PLACE_FOLLOWS = re.compile(r"\b(?:in|on|at|from|for|as|under|see|ask|check|branch) (?:the |my |our )?\Z", re.I)
_LABEL = re.compile(r"[\w-]*(?: is|:|=)? ?\Z")
_NO_SECRET = re.compile(r"[0-9a-f]{7,12}|.*\.[a-z]{2,5}(?::\d+)?|[@#/].*")  # a commit, a file or host, a mention
_PASSPHRASE = re.compile(r"(?:\A|: |\bis |'s )([a-z]{4,}(?: [a-z]{4,}){3,23})\.?\Z")  # a sentence has shorter words
_LEADS_UP = re.compile(r"(?:\A|: ?|\bit(?:'s|’s|s| is) )\Z", re.IGNORECASE)


def answers(text: str, asked: str) -> Iterator[tuple[str, str]]:
    """Each secret and its kind."""
    choices = islice(_CHOICE.finditer(text), _MAX_CHOICES) if text.startswith('"') and '"="' in text else ()
    for question, reply in [choice.groups() for choice in choices] or [(asked, text)]:
        if question:
            yield from _answers(PlainText(question[-_MAX_ASKED:]), reply.strip())


def _answers(question: PlainText, reply: str) -> Iterator[tuple[str, str]]:
    values = [value for at in _WORD_START.finditer(reply, 0, _MAX_REPLY) if (value := value_at(reply, at.start()))]
    if values and len(values) == 1 and stands_out(written := reply[values[0].start : values[0].end], values[0].look):
        yield written, "secret"  # whatever the wording or the language of the question
    for start, end, name in names_in(question):
        words = question.text
        if not name.certainty or ((after := _NEXT_WORD.match(words, end)) and names_a_fact(after[0])):
            continue
        is_requested = bool(_REQUEST.search(words, 0, start) and _ITS_PHRASE_ENDS.match(words, end))
        if not (is_requested or (len(reply) <= _SHORT_REPLY and _QUESTION.match(words, end))):
            continue
        if is_requested and name.kind == "password" and (phrase := _PASSPHRASE.search(reply[:_MAX_REPLY])):
            yield phrase[1], name.kind
        for value in values:
            if _is_the_answer(name, reply, value, is_requested=is_requested):
                yield reply[value.start : value.end], name.kind


def _is_the_answer(name: Name, reply: str, value: Value, *, is_requested: bool) -> bool:
    written, before = reply[value.start : value.end], reply[: value.start].rstrip("\"'`")
    label = _LABEL.search(before)
    if _PLACE_FOLLOWS.search(before) or (label and names_a_fact(label[0])) or _NO_SECRET.fullmatch(written):
        return False
    is_password = (name.kind == "password" and name.word != "pass") or name.word in LOGINS
    if value.look >= Look.OPAQUE:
        return is_requested or name.certainty >= Certainty.LIKELY or len(written) not in (36, 40)
    if value.look == Look.MIXED:
        return is_password or is_requested
    is_alone = not reply[value.read_to :].strip(".") and _LEADS_UP.search(before)
    if not (is_alone and name.kind == "password") or is_common(written):
        return False
    if value.look == Look.NUMBERED:
        return is_requested or not name.word
    return is_requested and value.look == Look.WORDS and (value.quoted or (not before and len(written) >= 7))

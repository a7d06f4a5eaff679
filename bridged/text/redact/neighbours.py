"""Values so like a secret that a name anywhere in their sentence will do, whatever the syntax between the two."""

import re
from collections.abc import Iterator
from itertools import islice

from bridged.text.redact.findings import NEARBY, Finding
from bridged.text.redact.looks import Look
from bridged.text.redact.names import Certainty, Name, names_a_fact
from bridged.text.redact.plain_text import PlainText
from bridged.text.redact.values import Value, value_at

_MAX_CANDIDATES = 10
_MAX_LENGTH = 600
# The rest of a line, and the next one too if this one only leads up to it.
_AFTER = re.compile(r"[^\n\v]{0,120}+(?:(?<=[:=>{(\[*])\s{1,40}+[^\n\v]{1,60}+)?")
# The start of a word that is no part of a path or a URL, and has a digit, a symbol or a capital early on.
_CANDIDATE = re.compile(
    r"""(?<![^\s(\[{>,:=|\u2e80-\uffff])(?:b?["'`](?=[^\s"'`]{8})|(?=[A-Za-z0-9][^\s"'`,:=(<]{7}))
    (?=[a-z_-]{0,12}+(?<![a-z_-]{12})[^\s"'`a-z_./-]|[A-Z])""",
    re.VERBOSE,
)
_TOO_PLAIN = re.compile(r"[\"'`]?(?:[A-Za-z]?[a-z]{2,12}+[_./-]?|[A-Z]{2,12}+_){1,8}+[\"'`]?[,.:)*]{0,3}+\s")
_OBJECT_ID = re.compile(r"[a-z]{2,8}[_-][A-Za-z0-9]{1,31}")
_OWN_LABEL = re.compile(r"[\w-]{1,30}+[\"'`*]{0,3} ?(?:is )?[:=]? ?[\"'`]?\Z")
_UNBROKEN = re.compile(r"[\w+/.~-]++=*", re.ASCII)
_CHOSEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z]{2})\w+[!@#$%&*][\w!@#$%^&*]*|[A-Za-z]{4,}\d{3,4}")
_SET_OFF = re.compile(r"""(?:["']|[:=>] ?|\n[ >]*| (?:to|is) )\Z""")
_AS_THE = re.compile(r"[`\"']? (?:as|is|for) (?:the|my|our|your)(?: \w+)? ")


def _is_random_enough(name: Name, value: Value, written: str) -> bool:
    if _OBJECT_ID.fullmatch(written) or not (_UNBROKEN.fullmatch(written) or value.quoted):
        return False
    mixed_case = not (written.islower() or written.isupper())
    if name.certainty == Certainty.SURE or name.word == "auth":
        return value.look == Look.RANDOM and len(written) >= 14 and (mixed_case or value.quoted)
    return value.look == Look.RANDOM and len(written) >= 24 and mixed_case


def _is_chosen(text: str, name: Name, start: int, value: Value, written: str) -> bool:
    """Whether it is a password as people make them up."""
    if name.word == "pass" or (name.kind != "password" and name.word not in ("auth", "login", "cred", "credential")):
        return False
    if value.start < start:
        return bool(_AS_THE.fullmatch(text, value.end, start))
    if _CHOSEN.fullmatch(written) and (name.kind == "password" or not written.isalnum()):
        return True
    numbered = name.kind == "password" and re.fullmatch(r"[A-Za-z]{5,}\d{1,2}", written)
    return bool(numbered and (not name.word or _SET_OFF.search(text, value.start - 8, value.start)))


def neighbours(plain: PlainText, start: int, end: int, name: Name) -> Iterator[Finding]:
    text, first = plain.text, max(0, start - NEARBY)
    first = max(first, text.rfind("\n", first, start) + 1)
    after = _AFTER.match(text, end)
    last, read_to = after.end() if after else end, 0
    for candidate in islice(_CANDIDATE.finditer(text, first, last + 20), _MAX_CANDIDATES):
        at = candidate.start() + (len(candidate[0]) == 2)
        if at < read_to or at >= last or start <= at < end or _TOO_PLAIN.match(text, at):
            continue
        plain.count_a_place()
        if not (value := value_at(text, at, limit=_MAX_LENGTH)):
            continue
        written = text[value.start : value.end]
        if len(written) > NEARBY and " " not in written:
            read_to = value.read_to  # one unbroken run, in which every other candidate would be read as far again
        if value.look < Look.MIXED or value.start <= start < value.end:
            continue
        label = _OWN_LABEL.search(text, max(first, at - 40), at)
        if label and names_a_fact(label[0]):
            continue
        in_quotes = at > start and text[at] in "\"'" and name.certainty == Certainty.SURE
        hexadecimal = value.look == Look.OPAQUE and len(written) >= 32 and in_quotes and "-" not in written
        hexadecimal |= value.look == Look.OPAQUE and bool(_AS_THE.fullmatch(text, value.end, start))
        if hexadecimal or _is_random_enough(name, value, written) or _is_chosen(text, name, start, value, written):
            read_to = value.read_to
            yield value.as_finding(name.kind)

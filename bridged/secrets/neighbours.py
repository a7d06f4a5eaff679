"""Values so like a secret that a name anywhere near will do, whatever the syntax between the two."""

import re
from collections.abc import Iterator
from itertools import islice

from bridged.secrets.looks import NEARBY, Look, Secret
from bridged.secrets.names import LOGINS, Certainty, Name, names_a_fact, names_an_id
from bridged.secrets.plain_text import PlainText
from bridged.secrets.values import Value, value_at

_MAX_CANDIDATES = 10
_MAX_LENGTH = 600
_AFTER = re.compile(
    r"""[*:]{0,3}\ ?(?:\r?\n(?:[ \t]{0,20}[-*]\ |[ \t]{2,20})[^\n]{1,160}+){2,10}+  # the entries under a heading
    |[^\n\v]{0,120}+(?:(?<=[:=>{(\[*])\s{1,40}+[^\n\v]{1,60}+                     # a line, and what it leads up to
        |(?:[\n\v]{1,2}[^\s:/.=]{6,200}+=*(?=\r?\n|\v|\Z)))?                # or a value alone below it""",
    re.VERBOSE,
)
# The start of a word that is no part of a path or a URL, and has a digit, a symbol or a capital early on.
_CANDIDATE = re.compile(
    r"""(?<![^\s(\[{>,:=|\u2e80-\uffff])(?:b?["'`](?=[^\s"'`]{6})|(?=[A-Za-z0-9][^\s"'`,:=(<]{5}))
    (?=[a-z_-]{0,12}+(?<![a-z_-]{12})[^\s"'`a-z_./-]|[A-Z])
    (?!(?:[A-Za-z]?[a-z]{2,12}+[_./-]?|[A-Z]{2,12}+_){0,8}+["'`]?[,.:)*]{0,3}+\s)  # plain words, refused cheaply""",
    re.VERBOSE,
)
_OBJECT_ID = re.compile(r"[a-z]{2,8}[_-][A-Za-z0-9]{1,31}|\w+:[0-9a-f]{8}-[0-9a-f:-]{27,}")
_OWN_LABEL = re.compile(r"[\w-]{1,30}+[\"'`*]{0,3} ?(?:is )?[:=]? ?[\"'`]?\Z")
_NEXT_WORD = re.compile(r" [a-z]{2,20}\b")
_ENDS_ITS_PHRASE = re.compile(r"(?! (?!(?:for|of|to|in|on|at|and|when|if|I|we|you)\b)[A-Za-z])")
_UNBROKEN = re.compile(r"[\w+/.~-]++=*", re.ASCII)
_WITH_A_SYMBOL = re.compile(r"(?=.*\d)(?=.*[A-Za-z]{2})\w+[!@#$%&*][\w!@#$%^&*]*")
_NUMBERED = re.compile(r"[A-Za-z]{4,}(?P<number>\d{3,4}|(?<=[A-Za-z]{5})\d{1,2})")
_SET_OFF = re.compile(r"""(?:["']|[:=<>] ?|\n[ >]*| (?:to|is|use|enter) )\Z""")
_NO_NOUN_BEFORE = re.compile(r"(?:[^\w ] ?|\n *| (?:with|to|is|old|new) )\Z")  # as there is in `for zone …`
_HANDED_OVER = re.compile(r"\b(?:this|my|our|new|use|try) (?:\w+ )?key\Z", re.IGNORECASE)
# What `pass` takes as a verb is seldom like this.
_AFTER_THE_NOUN = re.compile(r"(?=.*\d)(?![0-9a-f]+\Z)[A-Za-z0-9][\w!@#$%^&*-]++")
_PASSED_ON = re.compile(r"[\"'`]? (?:to|as|in|into|through|instead)\b")
_AS_THE = re.compile(r"[`\"'*]? (?:(?:as|is|for) |\()(?:the|my|our|your)(?: \w+)? |[\"']? >>? [^ ]*")


def stands_out(written: str, look: Look) -> bool:
    """Whether it is too unlike a word, a hash or an id to need a name, where a secret may well be."""
    if look == Look.RANDOM and not _OBJECT_ID.fullmatch(written) and not (written.islower() or written.isupper()):
        return (len(written) >= 12 and written.isalnum()) or bool(_WITH_A_SYMBOL.fullmatch(written))
    return look >= Look.MIXED and bool(_WITH_A_SYMBOL.fullmatch(written))


def _is_random(name: Name, value: Value, written: str) -> bool:
    if value.look < Look.RANDOM or _OBJECT_ID.fullmatch(written) or not (_UNBROKEN.fullmatch(written) or value.quoted):
        return False
    mixed_case = not (written.islower() or written.isupper())
    if name.certainty == Certainty.SURE or name.word == "auth":
        return len(written) >= 14 and (mixed_case or value.quoted)
    return len(written) >= 24 and mixed_case


def _is_hexadecimal_key(text: str, name: Name, end: int, value: Value, written: str) -> bool:
    """Commits and checksums look the same, so one of their lengths must be in quotes."""
    if value.look != Look.OPAQUE or value.start < end or "-" in written:
        return False
    if name.certainty < Certainty.LIKELY:
        is_next = name.word == "key" and not text[end : value.start].strip(" ,\n\"'`")
        return is_next and (len(written) in (32, 48) or bool(_HANDED_OVER.search(text, max(0, end - 40), end)))
    if text[value.start - 1] in "\"'" and name.certainty == Certainty.SURE:
        return len(written) >= 32
    between = text[end : value.start]
    return len(written) in (32, 48) and bool(_NO_NOUN_BEFORE.search(between)) and not names_an_id(between)


def _is_chosen(text: str, name: Name, start: int, value: Value, written: str) -> bool:
    """Whether it is a password as people make them up."""
    if name.word == "pass":
        is_next = text[start : value.start].rstrip("\"'`") == "pass " and value.look != Look.OPAQUE
        return is_next and bool(_AFTER_THE_NOUN.fullmatch(written)) and not _PASSED_ON.match(text, value.end)
    if name.kind != "password" and name.word not in LOGINS:
        return False
    if _WITH_A_SYMBOL.fullmatch(written):
        return value.start > start or (name.certainty == Certainty.SURE and ". " not in text[value.end : start])
    if name.kind != "password" or value.start < start or not (word := _NUMBERED.fullmatch(written)):
        return False
    return len(word["number"]) > 2 or not name.word or bool(_SET_OFF.search(text, value.start - 8, value.start))


def _is_said_to_be(text: str, name: Name, start: int, end: int, value: Value) -> bool:
    """As in `use … as the password`."""
    if " for " in text[value.end : start] and value.end - value.start < 8:
        return False  # as likely a program's name
    needed = Look.MIXED if name.kind == "password" and name.word != "pass" else Look.OPAQUE
    return value.look >= needed and bool(
        _AS_THE.fullmatch(text, value.end, start) and _ENDS_ITS_PHRASE.match(text, end)
    )


def neighbours(plain: PlainText, start: int, end: int, name: Name) -> Iterator[Secret]:
    text, first = plain.text, max(0, start - NEARBY)
    if (word := _NEXT_WORD.match(text, end)) and names_a_fact(word[0]):
        name = name._replace(kind="secret", certainty=Certainty.POSSIBLE)  # as in `password reset`
    first = max(first, text.rfind("\n", first, start) + 1)
    after = _AFTER.match(text, end)
    last, read_to = after.end() if after else end, 0
    for candidate in islice(_CANDIDATE.finditer(text, first, last + 20), _MAX_CANDIDATES):
        at = candidate.start() + (len(candidate[0]) == 2)
        if at < read_to or at >= last or start <= at < end:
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
        if (
            _is_random(name, value, written)
            or _is_hexadecimal_key(text, name, end, value, written)
            or _is_chosen(text, name, start, value, written)
            or _is_said_to_be(text, name, start, end, value)
        ):
            read_to = value.read_to
            yield value.as_finding(name.kind)

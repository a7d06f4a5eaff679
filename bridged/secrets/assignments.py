"""Values that a name gives away, in configuration, code or a sentence."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from bridged.secrets.layouts import columns
from bridged.secrets.looks import NEARBY, Look, Secret, has_random_part, look_of
from bridged.secrets.names import LOGINS, Certainty, Name, names_an_id, names_in
from bridged.secrets.neighbours import neighbours
from bridged.secrets.plain_text import PlainText
from bridged.secrets.values import Value, value_at


class Tie(Enum):
    """How plainly the text says that the value is the name's."""

    SETTING = auto()  # password=…, "password": "…"
    LABEL = auto()  # the password is …
    MENTION = auto()  # with password …


_SIGN = r"(?::=|=>|[?|]{0,2}={1,3}|!==?|:(?!:|//)|<-(?=\ )|：|＝)"
_CLOSE = r"""(?:["'`]\]?|[*_]{1,3}|`\*\*|\[\d*\]|</\w{1,8}>)?"""
_BREAK = r"[\r\n\v]"
_ATTRIBUTES = r'(?:\ [\w:]{1,20}="[^"<>\n]{0,200}"){0,3}'
_SAYS = r"""::(?=\ )|\ ?[:：=](?!//|[a-z]+:)|\ ?(?:[→⇒➜➔]|->|—|–)|\ --?(?=\ )
    |\ (?:is|was|are|(?:will|should|must)\ be|ist|lautet|es|est|è|é)(?:\ (?:now|still|just))?:?(?=\s)(?!\ (?:re)?set\ )
    |\ (?:is\ |was\ )?(?:now\ )?(?:re)?set\ to(?=\ )"""
# What joins a name to its value.
_JOINT = re.compile(
    rf"""
    # name: X, value: …    <key>X</key><string>…    variable "x" {{ default = …
    (?P<field>["']?(?:</\w{{1,20}}>|{_ATTRIBUTES}>|[,{{\ ]{{0,3}})\s{{0,40}}+
        (?:(?:type|description|sensitive)\ *=[^\n]{{1,200}}+\s{{1,40}}+){{0,3}}
        (?:["']?[\w:]{{0,12}}?(?i:value|default)["']?\ {{0,20}}[:=]|<(?:value|string|td|dd)>))
    # x: str = …
    |(?P<typed>\??(?::\ ?[\w&'.\[\]<>|?\ ]{{1,40}}?|\ (?:As\ \w+|string|\[\]byte))\ =(?=\ ))
    |(?P<sign>{_CLOSE}[ \t]{{0,40}}{_SIGN})
    # <x>…</x>
    |(?P<element>["']?{_ATTRIBUTES}>(?=\s{{0,40}}+[^\n]{{1,500}}?\s{{0,40}}+</))
    # put("x", "…")    setX("…")    env.X || "…"
    |(?P<argument>["']\ ?,\s{{0,40}}(?=[bu@]?["'])|\((?=["'])|["']?[\])]?\ (?:\|\||\?\?|or)\ (?=["']))
    # x is …    **X (staging):** …    | x | … |
    |(?P<label>{_CLOSE}(?:\ \d{{1,2}}|\ value|\ ?\([^()\n]{{1,40}}\))?{_CLOSE}
        (?:{_SAYS}|\ *+\|(?=\ |[^|\s]{{1,200}}\|\r?\n)|'s(?=\ )|\ (?:to|as)(?=\ )))
    |(?P<space>{_CLOSE}(?=\s))""",
    re.VERBOSE,
)
# The password for the staging server is …
_CLAUSE = re.compile(
    rf"""(?P<clause>{_CLOSE}
    (?:(?:\ is|\ was)?\ [a-z]{{2,12}}ed|(?=\ (?:for|of|on|to|in|at|from|I|we|you|that|d[eoui]|für)\ ))
    (?:\ [^\s:=]{{1,40}}+){{0,7}}?{_CLOSE}(?:{_SAYS}|\ to(?=\ )))""",
    re.VERBOSE,
)
# In a language that isn't parsed here, the next few words may be any.
_FOREIGN_JOINT = re.compile(rf"(?P<sign>{_CLOSE}[ \t]{{0,40}}{_SIGN})|(?P<label>[^ -~\s，。]{{1,8}}+)|(?P<space>)")
_FOREIGN_CLAUSE = re.compile(r"(?P<clause>[^\n\v:：=,.，。]{1,40}+[:：=]|[^\n\v:：=,.，。—]{1,40}+—)")
# What may stand before the value itself: a line break, a call or a tag that wraps it, a string's prefix.
_LEAD = re.compile(
    rf"""(?:[*_]{{1,3}}(?=\s))?(?P<gap>[ \t]{{0,40}})
    (?P<below>(?:[|>][-+]?|[(\[\\])?(?:\ *+{_BREAK}){{1,4}}[ \t]{{0,40}}(?:```\w*{_BREAK}+\ *|-\ )?)?
    (?P<wrapper>(?:(?:new\ |!)?[\w.:\[\]]{{0,40}}[(\[](?:\w{{1,10}}=)?|!\w{{1,20}}\ ){{1,2}}(?=[bu@]?["'])
        |\[(?=\w{{16,200}}+[,\]]))?
    (?:[bfruLN@](?=["'])|-(?<=:-)|base64:)?""",
    re.VERBOSE,
)
_SCHEME = re.compile(r"[\"'`]?(?:[A-Z][A-Za-z-]{1,19}|bearer|basic|token|key) (?=\S{8})")
_LINE_LEAD = re.compile(rf"(?:\A|{_BREAK}|\d[→:])[ \t>*_`+#-]*\Z")
_HEADING = re.compile(r"(?:\A|\n)(?:#{1,6} |\*\*)[\w ]*\Z")
_LINE_END = re.compile(rf"[ \t]*(?:{_BREAK}|#|\Z)")
_NEXT_IN_LIST = re.compile(r",\s{0,40}(?=[\"'])")
_CONTENT = re.compile(r"\s*+(?P<content>(?!<!\[)(?:(?!</)[^\n]){1,2000}+)")
_USER = re.compile(r"`?[a-z][a-z0-9_.@-]{2,40}`?(?: ?/ ?|:)(?=`?\w*+[^\s/.-]*+(?:\s|\.\s|\Z))")  # admin / …
_TEST_RESULT = re.compile(r"[Tt]est|[0-9a-f]{7,40}\Z")
_GPG_KEY = re.compile(r"[0-9A-F]{16}|[0-9A-F]{40}")
_AN_ID = re.compile(r"(?i:[0-9a-f]{8}-[0-9a-f]{4}-)|[a-z]{4}[-:/][0-9a-f]{16}")  # a UUID, or a word and a hash


def _needed(name: Name, tie: Tie) -> Look:
    """The less a name and its tie say, the more the value must look like a secret."""
    if name.word == "pw" and name.certainty < Certainty.SURE:
        return Look.MIXED
    if name.certainty == Certainty.SURE and name.kind == "password":
        return Look.WORDS if tie is Tie.SETTING else Look.NUMBERED if tie is Tie.LABEL else Look.MIXED
    if name.word == "pin":
        return Look.NUMBERED
    if name.certainty == Certainty.SURE or (name.certainty == Certainty.LIKELY and name.kind == "password"):
        return Look.OPAQUE if tie is Tie.MENTION else Look.MIXED
    return Look.OPAQUE if name.certainty and tie is not Tie.MENTION else Look.RANDOM


def holds_secret(name: Name, value: str, look: Look, tie: Tie) -> bool:
    if look < _needed(name, tie):
        return False
    if name.word == "pin":
        return value.isdigit() and tie is not Tie.MENTION
    if name.certainty == Certainty.SURE:
        return name.kind == "password" or len(value) >= 8
    if name.word == "pass":
        return not _TEST_RESULT.match(value)
    return name.kind == "password" or len(value) >= 12


def _tie(text: str, start: int, joint: re.Match[str], lead: re.Match[str], value: Value) -> Tie | None:
    spelling, sort = text[start : joint.start()], joint.lastgroup
    ends_line = bool(_LINE_END.match(text, value.read_to, value.read_to + NEARBY))
    whole_line = ends_line and bool(_LINE_LEAD.search(text, max(0, start - NEARBY), start))
    if lead["below"]:
        if sort == "space" and not _HEADING.search(text, max(0, start - NEARBY), start):
            return None
        return Tie.LABEL if ends_line or (value.quoted and sort == "sign") else None
    if lead["wrapper"]:
        return Tie.LABEL
    if sort == "sign":
        tight = not (lead["gap"] or value.quoted)
        if joint[0] == ":" and tight and text.endswith(("/", ":"), 0, start):
            return None  # a part of a path or an ARN
        if joint[0] == "=" and not tight and not value.quoted:  # `NAME= other` sets nothing
            return Tie.LABEL if whole_line or "=" not in text[value.start : value.end] else None
        return Tie.SETTING if joint[0] == "=" or value.quoted or whole_line else Tie.LABEL
    if spelling.lower() == "pass" and not joint[0].endswith(("|", ">", "is")):
        return Tie.MENTION  # the verb
    in_quotes = value.quoted and text[value.start - 1] != "`"
    if sort == "space":
        if spelling.startswith("-") or spelling.isupper() or whole_line:  # a flag, SQL, a directive
            return Tie.SETTING if in_quotes or (whole_line and "_" in spelling) else Tie.LABEL
        if in_quotes and spelling.lower() in ("password", "passphrase"):
            return Tie.LABEL
        return Tie.LABEL if ends_line and (spelling in ("auth", "login") or not spelling.isalpha()) else Tie.MENTION
    if sort in ("field", "element") or (sort == "typed" and value.quoted):
        return Tie.SETTING
    may_be_whole = "phrase" in spelling.lower() or " " not in text[value.start : value.end]
    if value.quoted and joint[0].endswith((" is", " now", ":")) and may_be_whole:
        return Tie.SETTING if sort == "label" or in_quotes else Tie.LABEL
    return Tie.LABEL


def _is_secret(text: str, start: int, name: Name, joint: re.Match[str], value: Value, tie: Tie) -> bool:
    spelling, written = text[start : joint.start()], text[value.start : value.end]
    if spelling.lower() in ("key", "login") and name.certainty < Certainty.SURE and _AN_ID.search(written):
        return False
    if name.word == "key" and "sign" in text[max(0, start - 8) : joint.start()].lower() and _GPG_KEY.fullmatch(written):
        return False
    if name.word == "cookie" and "=" in written.rstrip("="):
        return False  # a header, whose cookies are judged one by one
    if name.word == "pwd" and written.startswith("/"):
        return False  # the shell's working directory
    if joint.lastgroup == "clause" and (names_an_id(joint[0]) or (written.isdigit() and len(written) < 6)):
        return False
    if name.kind != "password" and name.certainty == Certainty.SURE and value.look < Look.MIXED:
        # Plain words are most often the name of a secret or a parser's token, except in a variable like JWT_SECRET.
        if value.quoted and value.look == Look.NUMBERED and written.count("-") >= 3:  # a passphrase
            return spelling.isupper() or name.word == "key"
        return spelling.isupper() and joint[0] == "=" and len(written) >= 8 and " " not in written
    if value.look < Look.MIXED and not (name.word or written.isascii()):
        return False
    return holds_secret(name, written, value.look, tie)


def _value(text: str, start: int, name: Name, joint: re.Match[str], at: int) -> Value | None:
    if joint.lastgroup == "element" and (content := _CONTENT.match(text, at)):
        return Value(*content.span("content"), content.end(), True, look_of(content["content"]))
    if name.word in ("authorization", "auth") and (scheme := _SCHEME.match(text, at)):
        at = scheme.end()
    if ((name.word in LOGINS and name.word != "login") or text.endswith("/", 0, start)) and (
        user := _USER.match(text, at)
    ):
        at = at if has_random_part(text[at : user.end() + 20]) and " " not in user[0] else user.end()
    return value_at(text, at, listed=text.endswith(("?", "&", ";", ","), 0, start))


def _joined(text: str, start: int, name: Name, joint: re.Match[str]) -> tuple[list[Value], int]:
    """The secrets that the joint ties to the name, and how far the text was read for them."""
    lead = _LEAD.match(text, joint.end())
    if not lead or not (value := _value(text, start, name, joint, lead.end())):
        return [], 0
    if name.word in LOGINS and joint[0] == "=" and text[value.start - 1] in ":/" and value.look >= Look.MIXED:
        return [value], value.read_to  # a user, and then the password
    tie = _tie(text, start, joint, lead, value) if value.look else None
    if not tie or not _is_secret(text, start, name, joint, value, tie):
        return [], value.read_to
    values = [value]
    while "[" in lead[0] and (comma := _NEXT_IN_LIST.match(text, values[-1].read_to)):
        if not (value := value_at(text, comma.end())):
            break
        values.append(value)
    return [value for value in values if value.look], values[-1].read_to


_MAX_REREAD = 200  # a name inside a value that was no secret is still read, unless that would take quadratic time


def assignments(plain: PlainText) -> Iterator[Secret]:
    text = plain.text
    skipped = table = range(0)
    for start, end, name in names_in(plain):
        if end in skipped:
            continue
        values: list[Value] = []
        for pattern in (_JOINT, _CLAUSE) if name.word else (_FOREIGN_JOINT, _FOREIGN_CLAUSE):
            if not values and (joint := pattern.match(text, end)):
                values, read_to = _joined(text, start, name, joint)
                if values or read_to - end > _MAX_REREAD:
                    skipped = range(end, read_to)
        yield from (value.as_finding(name.kind) for value in values)
        several = plain.lowered.endswith("s", 0, end) and not plain.lowered.endswith("ss", 0, end)
        if (several or not values) and name.certainty > Certainty.FAINT:
            yield from neighbours(plain, start, end, name)
        if end not in table:
            cells, table = columns(plain, end)
            for heading, cell in cells:
                if holds_secret(heading, text[cell.start : cell.end], cell.look, Tie.LABEL):
                    yield cell.as_finding(heading.kind)

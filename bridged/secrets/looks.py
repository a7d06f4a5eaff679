"""How much a value looks like a secret, whatever stands around it."""

import re
from enum import IntEnum
from typing import Literal, NamedTuple

Personal = Literal["email", "phone", "card"]

NEARBY = 80  # how far to look around a value for its name or the end of its line
MASKED = "\ufffc"  # an earlier mask, which must not be read as a name or a value


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


class Look(IntEnum):
    NONE = 0  # a placeholder, a reference, code, a path, a version
    WORDS = 1  # swordfish, db-credentials-v2
    NUMBERED = 2  # 123456, admin-2024, correct-horse-battery-staple
    MIXED = 3  # letters with digits or symbols, as people choose them
    OPAQUE = 4  # hexadecimal or a UUID: as likely a hash or an id as a key
    RANDOM = 5


_JUDGED = 120  # characters of a value that decide its look

# What follows each letter in 97% of the letter pairs of the words in Python's standard library. Over half of all
# random pairs are not among them.
_FOLLOWERS = """a:bcdfgiklmnprstuvwxy b:aceijloprsuy c:acdehiklmorstuy d:abcdefilnorstu e:abcdefgiklmnopqrstuvwxy
    f:adefilorstuy g:aeghilnorstu h:aeilortu i:abcdefglmnoprstvxz j:u k:aeils l:acdefilnopstuy m:abdeilmopstu
    n:acdefgiklmnopstuvy o:abcdfgiklmnoprstuvwx p:acdefhiloprstuy q:u r:acdefgiklmnoprstuvwy s:acdefghiklmnoprstuwy
    t:abcdefhilmnoprstuvwy u:abcdefgilmnoprst v:aeio w:aehinors x:cefipt y:eimnpst z:ei"""
_ODD_LETTERS = "|".join(f"{row[0]}(?![{row[2:]}])" for row in _FOLLOWERS.split())
_ODD_PAIR = re.compile(
    rf"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9]|[A-Z][a-z])|[0-9](?=[A-Za-z])|(?i:{_ODD_LETTERS})(?=[A-Za-z])|[!@#$%^&*~+?;]"
)
# Tuned so that 16 random letters and digits nearly always pass, and the identifiers in Python packages hardly ever.
_MIN_ODD_PAIRS = 5
_MIN_ODD_SHARE = 1 / 3

_STAND_IN = re.compile(
    rf"""\.\.\.|…|\*\*\*|•|{MASKED}|xxxxx|(?<![a-z0-9])(?-i:xxx|XXX)|^x+$|redacted|placeholder|[_-]here$|^change[_-]?me
    |^(?:[a-z]+[_-]){{0,3}}(?:your|insert|replace)(?:[_ -]|[a-z]*(?:key|token|pass|secret))""",
    re.IGNORECASE | re.VERBOSE,
)
_TEMPLATE = re.compile(
    r"""\$(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*\d?|\d|env:\w+)(?:[-/:.@]\$?[\w./-]*|\$\w+|->\w+)*\Z  # $NAME
    |(?:[A-Za-z]*[-_:/.])*(?:\$\{\{|\{\{|\{%|<%|\$[{(])                    # {{ name }}, ${name}, $(command)
        (?:\ |\Z|[A-Za-z_.][\w.]*+(?:[\ })(\[]|\Z|:[-?=}]|\|\w++\}))
    |[\w:/.-]*(?:[#$]?\{[a-z_A-Z][\w.\[\]()!:]*\}[\w:/.-]*)+\Z             # a format string
    |<[^\W\d_](?:[\w .|/-]*>|[A-Za-z_-]*)\Z|\[[A-Za-z][A-Za-z _-]*\]\Z     # <name>, [name]
    |%\w+%\Z|%(?:\(\w+\))?[a-z]\Z|__\w+__\Z|@[A-Z_]+@\Z
    |[+.,)]\ ?[\w$.()]+\ ?[+.,(]\Z                                         # the code between two strings""",
    re.VERBOSE,
)
_PLACE = re.compile(
    r"""(?:~|\.\.?|\$\w+)/[\w./@*-]*\Z|/[a-z]{2,}\Z|[A-Za-z]:\\
    |/?\.?(?:[a-z][a-z_-]{2,}|Users|Library)/(?![A-Za-z0-9]*[A-Z]{2}[A-Za-z0-9]{10})[\w./@*{}$<>-]*\Z  # not base64
    |[\w./-]+\.(?:pem|key|crt|pub|p12|pfx|jks|json|ya?ml|toml|txt|md|env|py|[jt]sx?|go|rs|sh|com|org|net|io)(?::\d+)*\Z
    |[a-z][a-z0-9+:]{1,20}://|arn:|urn:|(?:sha|SHA)\d{1,3}[:-]|ssh-[a-z]+\d*\b
    |--[a-z][a-z-]*(?:=|\Z)|-[a-z][a-z-]*\Z                                # the next flag
    |[\w.+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}\Z                     # an email address""",
    re.VERBOSE,
)
_ALTERNATIVES = re.compile(r"[{(\[]?[A-Za-z][A-Za-z_-]{2,}+(?:\|[A-Za-z][\w-]{2,}+)++[|})\]]*")
_SLUG = re.compile(r"(?:(?:.*?[-_:/.])??[a-z]{4,}+(?:[-_:/.]|\Z)){3}")
_TYPE = re.compile(r"\w*(?:Public|Private|Signing|Verifying)Key")
_HEX = re.compile(r"(?:0x)?(?=[0-9-]*[a-f])(?:[0-9a-f]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4,}){3,})", re.IGNORECASE)
_CODE = re.compile(
    r"""[-&*!(\[{@]*[A-Za-z_][\w.:]++!?[(\[<{](?:\Z|[A-Za-z_*&.$(\[{"']|\d+[\]),:]|[-:\])}])        # call(…
    |[&*!(\[{@]*[A-Za-z_]\w*+(?:(?:\??\.|::|->)[A-Za-z_]\w*+|\?\.\[.*|[(\[].*)++[!?)\]},;]*\Z     # one.two
    |(?:\d|[A-Za-z_][a-z_]*+)[)\]}]++(?:[.,\[][a-z_]|\()                                        # name).more
    |[(\[{][A-Za-z_]*[,:)\]}]*\Z|[A-Za-z_]+=[\w.]*[^=]\Z""",
    re.VERBOSE,
)
_CONSTANT = re.compile(r"[A-Z][A-Z0-9]*+(?:[_|][A-Z0-9]++)++")
# Versions, dates, ranges of commits, tickets, and numbers that are short or have a unit.
_QUANTITY = re.compile(
    r"""[~<>^=+-]{0,2}v?\d+(?:[.,]\d+)+(?:[-+]?[A-Za-z]+[\d.]*)?[%+]?|\d{4}-\d\d-\d\d[\dT:.Z+-]*
    |[0-9a-f]{7,40}\.\.[0-9a-f]{7,40}|\#\d+|[A-Z]{2,5}[-\#]\d{1,6}
    |\**[~<>+]?\d{1,5}(?:[-/:]\d+)*
        (?:-?(?:[a-zKMG]|[KMG]i?B|[mn]s|px|min|bits?|bytes?|chars?|digits?|days?)(?:/[a-z]+)?|[%+])
    |\d+(?:[-/:]\d+){1,2}|\d{1,3}""",
    re.VERBOSE,
)
_ORDINARY = frozenset(
    """none null nil undefined true false yes no on off str string int bool boolean bytes text any secretstr varchar
    required optional empty blank unset unknown hidden masked same set missing default todo tbd n/a password passwd
    pass pwd pw secret token key value env prompt include omit same-origin bcrypt argon2 argon2id scrypt pbkdf2 md5
    sha1 sha256 sha-256 sha512 base64 utf-8 utf8 latin1 1password oauth2 ok correct incorrect wrong invalid
    valid expired changed unchanged rotated reset enabled disabled encrypted hashed generated ask new await
    function""".split()  # noqa: SIM905
)
_NUMBERED_TERM = re.compile(
    r"(?:base|sha|md|utf|argon|pbkdf|o?auth|aes|[hre]s|ed|rsa|fido|u?int|float|http|ipv|pkcs|aws"
    r"|(?<![a-z])[xv])\d{1,5}(?!\d)",
    re.IGNORECASE,
)
_WORDS = re.compile(
    r"_*+(?:[^\W\d_]++|\d{1,4}+[a-z]?(?=[-_/.]))(?:[-_/.:,'’ ]++(?:[^\W\d_]++\d{0,2}+|\d++[a-z]?+))*+[_.!?]?"
)
_NOT_OF_WORDS = re.compile(r"\d|[A-Za-z][!@#$%^&*+~?]+[A-Za-z]|[A-Za-z][!@#$%]\Z|[!@#$%^&~].*[!@#$%^&~+=?]")
# A long run that is too regular to be random, as a key typed by hand is, and is not camelCase.
_UNBROKEN = re.compile(
    r"(?!.*[A-Z][a-z]{3,}[A-Z][a-z]{2})"
    r"(?=.*\d[A-Za-z]+\d|(?:\D*\d){6}|[a-z]{26}|[A-Z]{26})(?=.*[A-Za-z])[A-Za-z0-9]{16,}=*"
)
_NUMBERED = re.compile(r"\d{4,11}|[A-Za-z-]{4,}[-_]\d+")
_PASSPHRASE = re.compile(r"(?!.*(?:ed|-(?:the|and|for|not|per|from|with))-)(?:[A-Za-z][a-z]{2,}-){3,}[A-Za-z][a-z]{2,}")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_ONE_WORD = re.compile("[A-Za-z][a-z]{0,8}")
_LONG_RUN = re.compile("[A-Za-z0-9]{12,}")
_HUMP = re.compile("[a-z][A-Z]|[A-Z][A-Z][a-z]")
_OWN_NAME = re.compile("pass|pwd|secret|token|key|cred", re.IGNORECASE)
_IDENTIFIER = re.compile(r"_?[A-Za-z]?[a-z]++(?:[A-Z][a-z]++|_[a-z]++)++\d?")


def _is_random(value: str) -> bool:
    odd = len(_ODD_PAIR.findall(value))
    return odd >= _MIN_ODD_PAIRS and odd >= _MIN_ODD_SHARE * (len(value) - 1)


def has_random_part(text: str) -> bool:
    return any(_is_random(part) and not _TYPE.fullmatch(part) for part in _LONG_RUN.findall(text))


def look_of(value: str, *, quoted: bool = True) -> Look:
    """A random value holds every bracket and sign by chance, so it is told first, and code only afterwards."""
    value = value[:_JUDGED].strip("\"'`")
    if value.lower() in _ORDINARY or not _LETTER_OR_DIGIT.search(value):
        return Look.NONE
    if _ONE_WORD.fullmatch(value):  # the commonest case by far
        return Look.NONE if _STAND_IN.search(value) else Look.WORDS
    if _STAND_IN.search(value) or _PLACE.match(value) or _QUANTITY.fullmatch(value):
        return Look.NONE
    if _TEMPLATE.match(value) and not has_random_part(value):
        return Look.NONE
    if _HEX.fullmatch(value):
        return Look.OPAQUE
    if _ALTERNATIVES.fullmatch(value) or _TYPE.fullmatch(value):
        return Look.NONE
    unnumbered = _NUMBERED_TERM.sub("term", value) if len(value) < 40 else value
    if len(value) >= 10 and " " not in value and _is_random(unnumbered) and not _SLUG.match(value):
        return Look.RANDOM
    if _CONSTANT.fullmatch(value) or (not quoted and _CODE.match(value)):
        return Look.NONE
    if _OWN_NAME.search(value) and (" " in value or (not quoted and _IDENTIFIER.fullmatch(value))):
        return Look.NONE  # a message about the secret, or the variable that holds it
    if _NUMBERED.fullmatch(value) or (_PASSPHRASE.fullmatch(value) and not _OWN_NAME.search(value)):
        return Look.NUMBERED
    if _UNBROKEN.fullmatch(unnumbered):
        return Look.OPAQUE
    if 8 <= len(value) < 16 and value.isalpha() and len(_HUMP.findall(value)) > len(value) / 4:
        return Look.MIXED  # random letters, too few to show it otherwise
    if _WORDS.fullmatch(unnumbered):
        return Look.WORDS
    if " " in value:
        return Look.WORDS if re.fullmatch(r"\w[\w !@#$&'.,?-]*", value) else Look.NONE
    return Look.MIXED if len(value) >= 6 and _NOT_OF_WORDS.search(unnumbered) else Look.WORDS

"""Secrets that only their surroundings give away."""

import re
from collections.abc import Callable, Iterator

from bridged.text.redact.finding import NEARBY, Finding

_REFERENCE = re.compile(
    r"""\$[A-Z_][A-Z0-9_]*(?![a-z0-9])|\$[a-z_][A-Za-z_]*(?![A-Za-z0-9])|\$[{(]|\$\d$|%\w+%$|%[s(]|[<{\[(]|\#\{
    |(?:~|\.\.?)/|/[a-z]+/|[A-Za-z]:\\|[a-z]{2,10}://|arn:|--?[a-z][a-z-]*$""",
    re.VERBOSE,
)
_STAND_IN = re.compile(
    r"\.\.\.|…|\*\*\*|•|xxxx|^x+$|redacted|placeholder|^(?:[a-z]+[_-]){0,2}your|[_-]here$|^change[_-]?me", re.IGNORECASE
)
_CODE = re.compile(
    r"""[A-Za-z_][A-Za-z_.:]*+(?:\d{0,3}[A-Za-z_.]*+)(?:[(\[](?:$|["'])|[(\[<][A-Za-z_]|\(\)|\(\d+\)|\)\.[a-z_])
    |[A-Za-z_]++(?:(?:\??\.|::|->)[A-Za-z_][A-Za-z_]\w*+)++!?$|[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)++$""",
    re.VERBOSE,
)
_ORDINARY = frozenset(
    """none null nil undefined true false yes no on off str string int bool boolean bytes text any secretstr varchar
    required optional empty blank unset unknown hidden masked same set missing default todo tbd n/a password passwd
    pass pwd pw secret token key value env prompt include omit same-origin bcrypt argon2 argon2id scrypt pbkdf2 md5
    sha1 sha256 sha-256 sha512 base64 utf-8 utf8 1password oauth2""".split()  # noqa: SIM905
)
_WORDS = re.compile(r"(?:[A-Za-z]?[a-z]++|[A-Z]++|\d{1,3}+[a-z]*+|v\d++)(?:[-_/.:,+]++(?:[A-Za-z]++\d?+|\d{1,3}+))*+")
_IDENTIFIER = re.compile(r"[A-Za-z]?[a-z]++(?:[A-Z][a-z]++|_[a-z]++)++")
_NUMBERED_TERM = re.compile(r"\A(?:base|sha|md|utf|argon|pbkdf|oauth|aes|[hre]s)\d{1,3}(?=-|\Z)", re.IGNORECASE)
_NAMES_A_SECRET = re.compile("pass|pwd|secret|token|key", re.IGNORECASE)


def _stands_in(value: str) -> bool:
    return value.lower() in _ORDINARY or bool(
        _REFERENCE.match(value) or _STAND_IN.search(value) or not re.search(r"[^\W_]", value)
    )


def _unlike_words(value: str) -> bool:
    value = _NUMBERED_TERM.sub("term", value)
    return not (_WORDS.fullmatch(value) or _IDENTIFIER.fullmatch(value))


def _random(value: str) -> bool:
    return len(value) >= 8 and value.isascii() and " " not in value and not value.isdigit() and _unlike_words(value)


_NAME_ENDINGS = {
    "pass": r"(?:word|wd|phrase|code|(?<![a-z]pass)(?<=_pass))",
    "pwd": "",
    "secret": "",
    "token": "",
    "key": "(?:_base)?",
    "credential": "s?",
    "パスワード": "",
    "密码": "",
}
_SIGN = r"""
    (?:\\?["']\]?|[*_`]{1,3})?
    (?P<sign>[ \t]{0,20}(?::=|=>|=(?!=)|:(?!:)|：|は|是)
      |(?:[ ]for(?:[ ][a-z0-9_.@-]{1,40}){1,3}?)?[ ](?:is|was)(?:[ ]now|[ ]set[ ]to)?:?(?=[ ])
      |(?P<no_sign>[ ]))
    (?:(?:\*\*|__)(?=[ ]))?(?P<gap>[ \t]{0,20})(?:\*\*(?!\*))?
"""
_NAMES = {name: re.compile(name + ending + _SIGN, re.VERBOSE) for name, ending in _NAME_ENDINGS.items()}
_VALUE = re.compile(
    r"""\\"([^"\\\n]++)\\"|"((?:[^"\\\n]|\\.)++)"|'([^'\n]++)'|`([^`\n]++)`|「([^「」\n]++)」
    |["']?(?P<bare>(?:(?![&;,][\w-]{1,40}=|\\[n"])[!#-&(-_a-~\u00c0-\u024f])++)""",
    re.VERBOSE,
)
SECRET_KEY_NAME = re.compile(
    r"(?:api|access|secret|private|auth|signing|encryption|master|account|licen[sc]e|service[_-]role)[ _.-]?\Z"
)
_LINE_LEAD = re.compile(r"(?:\A|\n)[ \t>*_`-]*(?:export )?[\w.-]*\Z")
_LINE_END = re.compile(r"[ \t]*(?:[\r\n#]|\Z)")


def _assigned_kind(name: str, before: str) -> str | None:
    if name == "key":
        if not SECRET_KEY_NAME.search(before[-14:]):
            return None
        return "aws_secret" if re.search("secret[ _-]?access[ _-]?$|aws.secret.$", before) else "api_key"
    return {"secret": "secret", "credential": "secret", "token": "token"}.get(name, "password")


def _is_secret(kind: str, text: str, name: re.Match[str], value: str, end: int, *, quoted: bool) -> bool:
    """The less a value looks like a word, the less its surroundings need to look like configuration."""
    if _stands_in(value) or _CODE.match(value):
        return False
    before = text[max(0, name.start() - NEARBY) : name.start()]
    sign = name["sign"].strip()
    if name[0].startswith("pwd") and (value.startswith("/") or not sign.startswith(("=", ":"))):
        return False  # the shell's working directory
    if name["no_sign"] and not re.search(r"(?<![\w-])--[a-z-]*\Z", before):
        return kind == "password" and quoted and _random(value) and any(map(str.isdigit, value))
    if _random(value):
        return True
    if _NAMES_A_SECRET.search(value) and _IDENTIFIER.fullmatch(value) and not quoted:
        return False
    tight = name["sign"] == "=" and not name["gap"]
    if kind != "password":
        shouted = text[name.start()].isupper() and text[name.start() + 1].isupper()
        return len(value) >= 8 and " " not in value and tight and shouted
    if tight or (quoted and (" " not in value or sign in ("=", ":", ":=", "=>"))):
        return True
    if not quoted and len(value) >= 4 and (_unlike_words(value) or re.fullmatch(r"[A-Za-z-]{4,}[-_]\d+", value)):
        return not value.isdigit() or sign in (":", "=") or len(value) >= 6
    return sign in (":", "=") and bool(_LINE_LEAD.search(before) and _LINE_END.match(text, end, end + NEARBY))


def _without_punctuation(value: str) -> str:
    return value.rstrip(".,;:)]}>*_")


def assignments(text: str, lowered: str) -> Iterator[Finding]:
    for word, pattern in _NAMES.items():
        if word not in lowered:
            continue
        read_to = 0  # no value is read twice, or a line of names would take quadratic time
        for name in pattern.finditer(lowered):
            if name.end() < read_to:
                continue
            kind = _assigned_kind(word, lowered[max(0, name.start() - NEARBY) : name.start()])
            if not kind or (name["sign"] == "=" and name["gap"]):  # `NAME= other` sets nothing
                continue
            if not (match := _VALUE.match(text, name.end())):
                continue
            group, read_to = match.lastindex or 0, match.end()
            quoted = not match["bare"]
            value = match[group] if quoted else _without_punctuation(match[group])
            if not quoted and (_STAND_IN.search(match[group]) or _CODE.match(match[group])):
                continue
            if _is_secret(kind, text, name, value, match.end(), quoted=quoted):
                yield Finding(kind, match.start(group), match.start(group) + len(value))


def _any_value(value: str) -> bool:
    return not _stands_in(value)


def _random_value(value: str) -> bool:
    return not _stands_in(value) and not _CODE.match(value) and _random(value)


_CREDENTIAL = r"(?P<value>[a-z0-9_.~+/-]*[a-z0-9+/-]=*)"
# Each is matched against lowered text that holds its cue.
_CONTEXTS: tuple[tuple[str, str, str, Callable[[str], bool]], ...] = (
    ("slack_webhook", "hooks.slack", r"hooks\.slack\.com/[a-z]{1,12}/(?P<value>[a-z0-9/]{20,})", bool),
    ("discord_webhook", "/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d{1,24}/(?P<value>[\w-]{30,})", bool),
    (
        "password",
        "://",
        r"://[^\s/:@\[\]]{0,128}+:(?!\d{1,5}[?,)])(?P<value>[^\s/\"`]{1,256})@(?=[\w\[$<{])",
        _any_value,
    ),
    ("password", "curl ", r" (?:-u|--user)[ =][\"']?[\w.@-]{1,64}:(?!\d+\s)(?P<value>[!#-&(-_a-~]++)", _any_value),
    ("token", "bearer ", rf"bearer +{_CREDENTIAL}", _random_value),
    ("token", "authorization", rf"authorization[\"'*`:= ]{{1,8}}(?:basic|token) +{_CREDENTIAL}", _random_value),
    ("token", "sig", r"sig(?<=[?&-]sig)(?:nature)?=(?P<value>[a-z0-9%+/=_-]{20,})", _random_value),
)
_CONTEXT_RULES = [(kind, cue, re.compile(pattern, re.ASCII), accepts) for kind, cue, pattern, accepts in _CONTEXTS]


def in_context(text: str, lowered: str) -> Iterator[Finding]:
    for kind, cue, pattern, accepts in _CONTEXT_RULES:
        if cue in lowered:
            for match in pattern.finditer(lowered):
                start, end = match.span("value")
                if accepts(text[start:end]):
                    yield Finding(kind, start, end)

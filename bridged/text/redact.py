"""Secrets and personal data, found in prose and masked.

Three rules hold throughout. Boundaries are ASCII, since `\\b` sees none between a key and an underscore or Japanese
text. Time is linear: a repeat is bounded, or cannot run over the start of the next attempt, or always ends in a match
(which a function may then refuse). And a pattern opens with a literal wherever it can, looking behind only afterwards,
because `re` skips to a literal many times faster than it tries every position.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

Personal = Literal["email", "phone", "card"]

_MAX_PASSES = 4  # text that was not built for the purpose needs two
_NEARBY = 80  # how far to look around a value for its name or the end of its line
_MASK_OPENING = "[REDACTED:"
_LINE_BREAK = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    start: int
    end: int


# Tokens that their issuer marks with a prefix.

_URL_SAFE = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"
_TOKENS = (
    ("anthropic_key", "sk-", rf"ant-{_URL_SAFE}{{20,}}"),
    ("openrouter_key", "sk-", r"or-v1-[a-f0-9]{32,}"),
    ("openai_key", "sk-", rf"(?:proj|svcacct|admin|None)-{_URL_SAFE}{{20,}}|{_ALNUM}{{20,}}"),
    ("github_token", "gh", rf"[pousr]_{_ALNUM}{{20,}}"),
    ("github_token", "github_pat_", r"[A-Za-z0-9_]{22,}"),
    ("gitlab_token", "gl", rf"(?:pat|dt|rt|ptt|cbt|oas|soat|ft)-{_URL_SAFE}{{20,}}(?:\.[0-9a-z]{{2}}\.[0-9a-z]{{9}})?"),
    ("aws_key_id", "A", r"[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("google_key", "AIza", rf"{_URL_SAFE}{{30,}}"),
    ("google_key", "GOCSPX-", rf"{_URL_SAFE}{{20,}}"),
    ("google_token", "ya29.", rf"(?:[a-z]\.)?{_URL_SAFE}{{20,}}"),
    ("slack_token", "x", r"(?:ox[abcdeoprs]|app)-[0-9][A-Za-z0-9-]{10,}"),
    ("stripe_key", "sk_", rf"(?:live|test)_{_ALNUM}{{16,}}"),
    ("stripe_key", "rk_", rf"(?:live|test)_{_ALNUM}{{16,}}"),
    ("stripe_key", "whsec_", r"[A-Za-z0-9+/]{24,}=*"),
    ("npm_token", "npm_", rf"{_ALNUM}{{30,}}"),
    ("pypi_token", "pypi-", rf"AgE{_URL_SAFE}{{30,}}"),
    ("huggingface_token", "hf_", rf"{_ALNUM}{{30,}}"),
    ("sendgrid_key", "SG.", rf"{_URL_SAFE}{{16,64}}\.{_URL_SAFE}{{20,}}"),
    ("groq_key", "gsk_", rf"{_ALNUM}{{40,}}"),
    ("xai_key", "xai-", rf"{_ALNUM}{{40,}}"),
    ("digitalocean_token", "do", r"[opr]_v1_[a-f0-9]{40,}"),
    ("docker_token", "dckr_pat_", rf"{_URL_SAFE}{{20,}}"),
    ("shopify_token", "shp", r"(?:at|ca|pa|ss)_[a-fA-F0-9]{32,}"),
    ("supabase_key", "sb", rf"p_[a-f0-9]{{40,}}|_secret_{_URL_SAFE}{{20,}}"),
    ("linear_key", "lin_api_", rf"{_ALNUM}{{32,}}"),
    ("vault_token", "hvs.", rf"{_URL_SAFE}{{24,}}"),
    ("age_key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{50,}"),
)
# A token may follow an escape, as in `\nghp_...` or `%3Dghp_...`, though that ends in a letter or digit.
_BOUNDARY = r"(?:(?<![A-Za-z0-9]{0})|(?<=\\[nrt]{0})|(?<=%[0-9A-F]{{2}}{0}))"


def _opening(literal: str) -> str:
    return re.escape(literal) + _BOUNDARY.format(re.escape(literal))


_TOKEN_RULES = [(kind, prefix, re.compile(f"{_opening(prefix)}(?:{rest})")) for kind, prefix, rest in _TOKENS]
_JWT = re.compile(rf"{_opening('eyJ')}{_URL_SAFE}{{8,}}+(?P<rest>\.{_URL_SAFE}*+(?:\.{_URL_SAFE}++){{1,3}})?")


def _without_emphasis(kind: str, text: str, start: int, end: int) -> Finding:
    """Underscores that close an emphasis are not part of the token, though its alphabet has them."""
    before = text[max(0, start - 3) : start]
    opened = len(before) - len(before.rstrip("_"))
    return Finding(kind, start, end - opened if text.endswith("_" * opened, start, end) else end)


def _tokens(text: str) -> Iterator[Finding]:
    for kind, prefix, pattern in _TOKEN_RULES:
        if prefix in text:
            for match in pattern.finditer(text):
                yield _without_emphasis(kind, text, *match.span())
    for match in _JWT.finditer(text):
        if match["rest"]:
            yield _without_emphasis("jwt", text, *match.span())


# Private keys. The opening line alone is no secret, and notes do quote it.

_KEY_BEGIN = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_GAP = r"""(?:\\[nr]|[\s>"',#\\]|\+(?=\s))*+"""
_KEY_HEADERS = rf"(?:{_KEY_GAP}(?:Proc-Type|DEK-Info|Version|Comment): (?:(?!-----)[^\n\\]){{0,100}}+){{0,4}}+"
_KEY_END = r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_BODY = re.compile(rf"((?:[^-]++|-(?!----))*+){_KEY_END}")
_KEY_MATERIAL = re.compile(rf"[A-Za-z0-9+/=]{{40}}|\A{_KEY_HEADERS}{_KEY_GAP}(?:MI|[A-Za-z0-9+/=]{{8}})")
_KEY_CUT_SHORT = re.compile(
    rf"{_KEY_HEADERS}(?:{_KEY_GAP}[A-Za-z0-9+/=]{{16,}}+)++(?:(?:\r?\n|\\n)[A-Za-z0-9+/]{{1,15}}=+)?"
)


def _private_keys(text: str) -> Iterator[Finding]:
    for begin in _KEY_BEGIN.finditer(text):
        body = _KEY_BODY.match(text, begin.end())
        if not (body and _KEY_MATERIAL.search(body[1])):
            body = _KEY_CUT_SHORT.match(text, begin.end())
        if body:
            yield Finding("private_key", begin.start(), body.end())


# Values that only their surroundings give away.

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
_SECRET_KEY_NAME = re.compile(
    r"(?:api|access|secret|private|auth|signing|encryption|master|account|licen[sc]e|service[_-]role)[ _.-]?\Z"
)
_LINE_LEAD = re.compile(r"(?:\A|\n)[ \t>*_`-]*(?:export )?[\w.-]*\Z")
_LINE_END = re.compile(r"[ \t]*(?:[\r\n#]|\Z)")


def _assigned_kind(name: str, before: str) -> str | None:
    if name == "key":
        if not _SECRET_KEY_NAME.search(before[-14:]):
            return None
        return "aws_secret" if re.search("secret[ _-]?access[ _-]?$|aws.secret.$", before) else "api_key"
    return {"secret": "secret", "credential": "secret", "token": "token"}.get(name, "password")


def _is_secret(kind: str, text: str, name: re.Match[str], value: str, end: int, *, quoted: bool) -> bool:
    """The less a value looks like a word, the less its surroundings need to look like configuration."""
    if _stands_in(value) or _CODE.match(value):
        return False
    before = text[max(0, name.start() - _NEARBY) : name.start()]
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
    return sign in (":", "=") and bool(_LINE_LEAD.search(before) and _LINE_END.match(text, end, end + _NEARBY))


def _without_punctuation(value: str) -> str:
    return value.rstrip(".,;:)]}>*_")


def _assignments(text: str, lowered: str) -> Iterator[Finding]:
    for word, pattern in _NAMES.items():
        if word not in lowered:
            continue
        read_to = 0  # no value is read twice, or a line of names would take quadratic time
        for name in pattern.finditer(lowered):
            if name.end() < read_to:
                continue
            kind = _assigned_kind(word, lowered[max(0, name.start() - _NEARBY) : name.start()])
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


def _in_context(text: str, lowered: str) -> Iterator[Finding]:
    for kind, cue, pattern, accepts in _CONTEXT_RULES:
        if cue in lowered:
            for match in pattern.finditer(lowered):
                start, end = match.span("value")
                if accepts(text[start:end]):
                    yield Finding(kind, start, end)


# Personal data.

_DOMAIN = re.compile(r"@(?:[A-Za-z0-9-]{1,63}+\.){1,8}(?P<top>[A-Za-z]{2,24}+)(?![A-Za-z0-9]|\.[A-Za-z0-9])")
_MAILBOX = re.compile(r"[A-Za-z0-9][A-Za-z0-9._%+-]*+\Z")
_NOT_A_DOMAIN = frozenset("png jpg jpeg gif svg webp js ts json md css service socket timer local internal".split())  # noqa: SIM905
_LOGIN = re.compile(r"(?<![A-Za-z])(?:ssh|sftp|mosh|ssh-copy-id) (?:-[^`\n]* )?\Z|://[^\s/?]*\Z")
_REMOTE_PATH = re.compile(r":[A-Za-z0-9~/]")


def _emails(text: str) -> Iterator[Finding]:
    for domain in _DOMAIN.finditer(text):
        at, end = domain.span()
        mailbox = _MAILBOX.search(text, max(0, at - 64), at)
        if not mailbox or mailbox[0] == "git" or domain["top"].lower() in _NOT_A_DOMAIN:
            continue
        start = mailbox.start()
        if not _REMOTE_PATH.match(text, end) and not _LOGIN.search(text, max(0, start - _NEARBY), start):
            yield Finding("email", start, end)


_NUMBER_START = r"(?<![A-Za-z0-9+#/])(?<![A-Za-z0-9][.-])"
_NUMBER_END = r"(?![A-Za-z0-9]|[.:-][0-9]|-[A-Za-z])"
_PHONE = re.compile(
    rf"""(?=[+(0-9]){_NUMBER_START}(?:
        \+(?![0-9]+\.[0-9]+(?![0-9.]))[1-9](?:[ .-]?(?:\([0-9]{{1,4}}\)[ .-]?)?[0-9]){{7,14}}
        |(?:1[ -])?\([2-9][0-9]{{2}}\)[ ]?[0-9]{{3}}[ .-][0-9]{{4}}
        |(?:1[.-])?[2-9][0-9]{{2}}(?P<mark>[.-])[0-9]{{3}}(?P=mark)[0-9]{{4}}
        |(?<![0-9][ ])(?P<national>
            0[1-9][0-9]{{0,3}}(?P<space>[ -])[0-9]{{2,4}}(?P=space)[0-9]{{3,4}}|0[1-9][0-9]{{1,3}}[ ][0-9]{{6,8}}
            |\(0?[1-9][0-9]{{1,3}}\)[ ]?[0-9]{{3,5}}[ -][0-9]{{4}}|1[3-9][0-9][ -][0-9]{{4}}[ -][0-9]{{4}}
            |0[1-9](?:[ .][0-9]{{2}}){{4}})(?![ ][0-9])
    ){_NUMBER_END}""",
    re.VERBOSE,
)
_PHONE_NAME = r"(?<![a-z])(?:(?:tele)?phone|tel|mobile|cell|fax|whatsapp|電話|电话)(?:[ _-]?(?:number|no)|番号)?"
_NAMED_PHONE = re.compile(rf"{_PHONE_NAME}(?: is|は)?[\"'*:：=. ]{{0,6}}([0-9](?:[ -]?[0-9]){{6,14}}){_NUMBER_END}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d-\d\d-\d{4}")
_CARD = re.compile(
    rf"""(?=[2-6]){_NUMBER_START}[2-6][0-9]{{3}}
    (?:[0-9]{{9,15}}|([ -])(?:[0-9]{{4}}\1[0-9]{{4}}\1[0-9]{{4}}|[0-9]{{6}}\1[0-9]{{4,5}})){_NUMBER_END}""",
    re.VERBOSE,
)
_ISSUER = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7]|35)\d{14}|3[47]\d{13}|3[068]\d{12}|6(?:011|[245]\d\d)\d{12,15}"
)


def _digits(text: str) -> str:
    return re.sub("[^0-9]", "", text)


def _phones(text: str, lowered: str) -> Iterator[Finding]:
    for match in _PHONE.finditer(text):
        if not match["national"] or 10 <= len(_digits(match[0])) <= 12:
            yield Finding("phone", *match.span())
    for match in _NAMED_PHONE.finditer(lowered):
        if not _DATE.match(match[1]):
            yield Finding("phone", *match.span(1))


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) << (i % 2), 10)) for i, digit in enumerate(reversed(digits))) % 10 == 0


def _cards(text: str) -> Iterator[Finding]:
    for match in _CARD.finditer(text):
        digits = _digits(match[0])
        if _ISSUER.fullmatch(digits) and _passes_luhn(digits):
            yield Finding("card", *match.span())


def _candidates(text: str, personal: Collection[Personal]) -> list[Finding]:
    """The most telling kinds first."""
    lowered = text.replace("İ", "I").lower()  # the one letter whose lower case is longer, and would shift offsets
    found = [*_private_keys(text), *_tokens(text), *_in_context(text, lowered), *_assignments(text, lowered)]
    if "email" in personal:
        found += _emails(text)
    if "card" in personal:
        found += _cards(text)
    if "phone" in personal:
        found += _phones(text, lowered)
    return found


def _merged(findings: Iterable[Finding]) -> list[Finding]:
    """Findings that overlap become one, so that no part of either is left showing."""
    merged: list[Finding] = []
    for finding in sorted(findings, key=lambda finding: finding.start):
        if not merged or merged[-1].end <= finding.start:
            merged.append(finding)
        elif merged[-1].end < finding.end:
            merged[-1] = Finding(merged[-1].kind, merged[-1].start, finding.end)
    return merged


def _mask(kind: str) -> str:
    return f"{_MASK_OPENING}{kind}]"


def _masked(text: str, findings: list[Finding]) -> tuple[str, list[int]]:
    """The masked text, and where each mask ends in it."""
    parts, ends, position, length = [], [], 0, 0
    for finding in findings:
        breaks = "".join(_LINE_BREAK.findall(text, finding.start, finding.end))
        parts.append(text[position : finding.start] + _mask(finding.kind) + breaks)
        length += len(parts[-1])
        ends.append(length)
        position = finding.end
    return "".join(parts) + text[position:], ends


def _uncovered(text: str, findings: list[Finding], personal: Collection[Personal]) -> list[Finding]:
    """What shows only once `findings` are masked, as when two secrets touch, at its place in `text`."""
    masked, ends = _masked(text, findings)

    def unmasked(position: int) -> int:
        passed = bisect_right(ends, position)
        position += findings[passed - 1].end - ends[passed - 1] if passed else 0
        return min(position, findings[passed].start + 1) if passed < len(findings) else position

    return [Finding(new.kind, unmasked(new.start), unmasked(new.end)) for new in _candidates(masked, personal)]


def _whole_lines(text: str, findings: list[Finding]) -> Iterator[Finding]:
    end = 0
    for finding in _merged(findings):
        if finding.end > end:
            newline = text.find("\n", finding.end)
            end = len(text) if newline < 0 else newline
            yield Finding(finding.kind, text.rfind("\n", 0, finding.start) + 1, end)


def find(text: str, personal: Collection[Personal] = ()) -> list[Finding]:
    """Secrets, and personal data of the given kinds, in order and not overlapping."""
    findings = _merged(_candidates(text, personal))
    for passes in range(2 * _MAX_PASSES):
        if not findings or not (more := _uncovered(text, findings, personal)):
            return findings
        # A chain in which each mask uncovers the next secret would take a pass for every link.
        findings = _merged([*findings, *(more if passes < _MAX_PASSES else _whole_lines(text, more))])
    return [Finding(findings[0].kind, 0, len(text))]


def redact(text: str, personal: Collection[Personal] = ()) -> tuple[str, Counter[str]]:
    """The text with each finding masked and its line breaks kept, and the count by kind."""
    findings = find(text, personal)
    return _masked(text, findings)[0], Counter(finding.kind for finding in findings)


_SECRET_FIELD = re.compile(
    r"(?:(?P<password>pass(?:word|wd|phrase|code)s?|(?<![a-z])pwd|(?:db|smtp|user)_pass)|(?P<secret>secrets?|credentials?)"
    r"|(?P<token>(?<!max_)(?<!per_)token|authorization)|(?P<api_key>keys?))\Z"
)
_PHONE_FIELD = re.compile(rf"{_PHONE_NAME}s?\Z")
_PHONE_VALUE = re.compile(r"\+?(?:[ ().-]{0,2}[0-9]){7,15}")
_WHOLE_REFERENCE = re.compile(r"\[REDACTED:[a-z_]+\]|\$[A-Z_]+|\$\{\w+\}|<[A-Za-z _-]+>|")


def _field_kind(field: str) -> str | None:
    match = _SECRET_FIELD.search(field)
    if not match or (match.lastgroup == "api_key" and not _SECRET_KEY_NAME.search(field[: match.start()])):
        return None
    return match.lastgroup


def _holds_nothing(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_WHOLE_REFERENCE.fullmatch(value))
    return value is None or isinstance(value, bool) or value in ([], {})


def redact_value(value: Any, personal: Collection[Personal] = ()) -> tuple[Any, Counter[str]]:
    """A masked copy of JSON-like data, keys included, and the count by kind."""
    counts: Counter[str] = Counter()

    def masked(kind: str) -> str:
        counts[kind] += 1
        return _mask(kind)

    def walk_map(items: dict[Any, Any]) -> dict[Any, Any]:
        result = {}
        repeats: Counter[str] = Counter()
        for key, item in items.items():
            name = base = walk(key, "")
            while name != key and (name in result or name in items):
                repeats[base] += 1
                name = f"{base} ({repeats[base] + 1})"
            field = re.sub(r"(?<=[a-z])(?=[A-Z])|[ .-]", "_", str(name)[-_NEARBY:]).lower()
            kind = _field_kind(field)
            result[name] = masked(kind) if kind and not _holds_nothing(item) else walk(item, field)
        return result

    def walk(item: Any, field: str) -> Any:
        if isinstance(item, dict):
            return walk_map(item)
        if isinstance(item, list | tuple):
            return [walk(element, field) for element in item]
        if isinstance(item, str):
            text = item
        elif isinstance(item, int | float) and 0 < item < 10**19 and item == int(item):
            text = str(int(item))
        else:
            return item
        # Bare digits could be any id or timestamp, so only their key can show them to be a phone number.
        if "phone" in personal and _PHONE_FIELD.search(field) and _PHONE_VALUE.fullmatch(text):
            return masked("phone")
        text, found = redact(text, personal)
        counts.update(found)
        return text if found else item

    return walk(value, ""), counts

"""Email addresses, phone numbers and card numbers."""

import re
from collections.abc import Collection, Iterator

from bridged.secrets.looks import NEARBY, Personal, Secret
from bridged.secrets.plain_text import PlainText

_DOMAIN = re.compile(r"@(?:[A-Za-z0-9-]{1,63}+\.){1,8}(?P<top>[A-Za-z]{2,24}+)(?![A-Za-z0-9]|\.[A-Za-z0-9])")
_MAILBOX = re.compile(r"[A-Za-z0-9][A-Za-z0-9._%+-]*+\Z")
# Other things are written `name@thing.suffix` too: every type of systemd unit, files, and hosts that take no mail.
_NOT_A_DOMAIN = frozenset(
    """service socket target timer mount automount swap path device slice scope container volume
    png jpg jpeg gif svg webp avif ico pdf js mjs ts jsx tsx json md css html txt log conf yml yaml toml lock
    patch tgz gz local localhost localdomain internal lan arpa""".split()  # noqa: SIM905
)
_VERSION = re.compile(r"@(?:v\d+\.|\d+\.(?:\d|x\b))")
_LOGIN = re.compile(r"(?<![A-Za-z])(?:ssh|sftp|mosh|ssh-copy-id) (?:-[^`\n]* )?\Z|://[^\s/?]*\Z")
_PATH_OR_CALL = re.compile(r":[A-Za-z0-9~/]|\(\)")


def _emails(plain: PlainText) -> Iterator[Secret]:
    text = plain.text
    for domain in _DOMAIN.finditer(text):
        at, end = domain.span()
        mailbox = _MAILBOX.search(text, max(0, at - 64), at)
        if not mailbox or mailbox[0] == "git" or domain["top"].lower() in _NOT_A_DOMAIN or _VERSION.match(domain[0]):
            continue
        start = mailbox.start()
        if _PATH_OR_CALL.match(text, end):
            continue
        if not (plain.affords_a_place() and _LOGIN.search(text, max(0, start - NEARBY), start)):
            yield Secret("email", start, end)


_NUMBER = re.compile(r"[0-9][0-9 .()-]{6,}+")  # the patterns below are slow, so they read only around these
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
PHONE_NAME = r"(?<![a-z])(?:(?:tele)?phone|tel|mobile|cell|fax|whatsapp|電話|电话)(?:[ _-]?(?:number|no)|番号)?"
_NAMED_PHONE = re.compile(rf"{PHONE_NAME}(?: is|は)?[\"'*:：=. ]{{0,6}}([0-9](?:[ -]?[0-9]){{6,14}}){_NUMBER_END}")
_MAX_PHONE_NAME = 25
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


def _phones(plain: PlainText, start: int, end: int) -> Iterator[Secret]:
    for match in _PHONE.finditer(plain.text, start - 1, end):
        if not match["national"] or 10 <= len(_digits(match[0])) <= 12:
            yield Secret("phone", *match.span())
    for match in _NAMED_PHONE.finditer(plain.lowered, start - _MAX_PHONE_NAME, end):
        if not _DATE.match(match[1]):
            yield Secret("phone", *match.span(1))


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) << (i % 2), 10)) for i, digit in enumerate(reversed(digits))) % 10 == 0


def _cards(text: str, start: int, end: int) -> Iterator[Secret]:
    for match in _CARD.finditer(text, start, end):
        digits = _digits(match[0])
        if _ISSUER.fullmatch(digits) and _passes_luhn(digits):
            yield Secret("card", *match.span())


def personal_data(plain: PlainText, kinds: Collection[Personal]) -> Iterator[Secret]:
    if "email" in kinds:
        yield from _emails(plain)
    for number in _NUMBER.finditer(plain.text) if "card" in kinds or "phone" in kinds else ():
        plain.count_a_place()
        start, end = number.start(), number.end() + 2  # as far as `_NUMBER_END` looks
        if "card" in kinds:
            yield from _cards(plain.text, start, end)
        if "phone" in kinds:
            yield from _phones(plain, start, end)

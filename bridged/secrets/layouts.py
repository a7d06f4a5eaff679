"""Values that their place in a table or a known file gives away, with no name beside them."""

import re
from collections.abc import Iterator

from bridged.secrets.looks import Look, Secret, look_of
from bridged.secrets.names import Name, meaning_of
from bridged.secrets.plain_text import PlainText
from bridged.secrets.values import Value

_MAX_HEADER = 400
_HEADER_GOES_ON = re.compile(r"[*`\"]{0,2}(?: ?\([^()\n]{1,30}\))?(?: *\||,(?! )|;(?! )|\t|\r?\n)")
_ROW = re.compile(r"\n([^\n]++)")
_CELL = re.compile(r"\s*+[*`\"]{0,2}(\S{4,}?)[*`\"]{0,2}\s*")


def columns(plain: PlainText, at: int) -> tuple[list[tuple[Name, Value]], range]:
    """If a name ends at `at` in a table's header: the cells under each secret's name, and what has been read."""
    text = plain.text
    if not _HEADER_GOES_ON.match(text, at) or (end := text.find("\n", at, at + _MAX_HEADER)) < 0:
        return [], range(0)
    header = text[max(0, at - _MAX_HEADER) : end].rpartition("\n")[2]
    separator = max("|,;\t", key=header.count)
    titles = [title.partition("(")[0].strip(' *`"\r') for title in header.split(separator)]
    # A line of code has commas too, but more than words between them.
    if len(titles) < 2 or (separator != "|" and not re.fullmatch(r'(?:[\w"]++[ ,;\t]?)++\r?', header)):
        return [], range(at, end)
    names = [meaning_of(title) for title in titles]
    cells = []
    while (row := _ROW.match(text, end)) and row[1].count(separator) >= len(names) - 1:
        start, end = row.span(1)
        for name, cell in zip(names, row[1].split(separator), strict=False):
            if name and (match := _CELL.fullmatch(cell[:_MAX_HEADER])):
                last = start + (match.end(1) if len(cell) <= _MAX_HEADER else len(cell))
                cells.append((name, Value(start + match.start(1), last, last, True, plain.look_of(match[1]))))
            start += len(cell) + 1
    return cells, range(at, end)


_PGPASS = re.compile(
    r":(?:\d{4,5}|\*):(?:[\w-]{1,63}|\*):(?:[A-Za-z_][\w.@-]{0,62}|\*):"
    r"(?P<value>[^\s`'\"]++)(?![ \t]+\w)"
)
_HOST = re.compile(r"(?<![^\s\"'`→])(?![0-9a-f]{4}\Z)[\w.*-]++\Z")
# A user and then a password. What tells them from any other pair is a word about logging in, or the user's name.
_PASSWORD = r"`?(?![0-9a-f]{8}-)(?P<value>\w[\w!@#$%^&*+-]{5,63}+)(?![\w(/:=]|\.\w)"
_LOGINS = [
    re.compile(rf" / (?:(?<=admin / )|(?<=root / )|(?<=user / )|(?<=` / )){_PASSWORD}"),
    re.compile(rf"@(?<=\w@)[\w-]{{1,63}}+(?:\.[\w-]{{1,63}}+){{1,4}}+`?(?: ?[/|:,] ?| (?:with |and |- )?){_PASSWORD}"),
    re.compile(rf" as (?<=in as )`?[\w.-]{{2,40}}+`?(?: ?/ ?| with | using ){_PASSWORD}"),
    re.compile(rf": (?:(?<=account: )|(?<=user: ))[\w.-]{{2,40}}+ / {_PASSWORD}"),
    re.compile(rf":(?<=\w:){_PASSWORD}`? to (?:log|sign) ?in"),
    re.compile(rf":(?:(?<=admin:)|(?<=root:)){_PASSWORD}"),
]
_LOGIN_CUE = re.compile(r"(?:log|sign)(?:ged|ed)? ?in|account|cred|user|: (?:admin|root) / |@\S+ / ", re.IGNORECASE)
_SECOND_FACTOR = re.compile(
    r"(?:2fa|mfa|otp|authenticator)\b[^\n]{1,40}?(?<![\w/-])"
    r"(?P<value>(?=[a-z ]{0,40}[2-7])(?:[a-z2-7]{16,64}+|[a-z2-7]{4}(?: [a-z2-7]{4}){3,15}))(?![\w/-])"
)
_SECRET_DATA = re.compile(r"(?:data|stringData):[ \r]*+\n(?P<entries>(?P<indent> +)[^\n]*+(?:\n(?P=indent)[^\n]*+)*+)")
_ENTRY = re.compile(r": +[\"']?(?P<value>[^\s\"']++)")
_MANIFEST = re.compile(r"(?:(?!\n---|```).)++", re.DOTALL)
_COOKIES = re.compile(r"cookie[\"']?(?::| ) *[\"']?(?=[\w.-]{1,80}=)[^\n\v\"'`]*+")
_COOKIE = re.compile(r"(?<![\w.-])(?P<name>[\w.-]++)=(?P<value>[^\s;,]{6,}+)")
_SESSION = re.compile("sess|sid|auth|token|jwt|remember|login", re.IGNORECASE)
_SEED_PHRASE = re.compile(
    r"(?:mnemonic|(?:seed|recovery)[ _]?phrase)[\"'*]{0,2} ?(?:[:=]|is)[\s\"'`*]{0,6}"
    r"(?P<value>[a-z]{3,8}(?: [a-z]{3,8}){11}(?:(?: [a-z]{3,8}){3}){0,4})(?! ?[\w,])"
)
_APP_PASSWORD = re.compile(r"app[ _-]password\W{1,4}(?:is \W?)?(?P<value>[a-z]{4}(?: [a-z]{4}){3})(?! ?\w)")


def cookies(plain: PlainText, start: int, end: int) -> Iterator[Secret]:
    for cookie in _COOKIE.finditer(plain.text, start, end):
        if plain.look_of(cookie["value"]) >= (Look.MIXED if _SESSION.search(cookie["name"]) else Look.OPAQUE):
            yield Secret("token", *cookie.span("value"))


def _kubernetes_secrets(plain: PlainText) -> Iterator[Secret]:
    text = plain.text
    for manifest in _MANIFEST.finditer(text):
        if re.search(r"kind: Secret\b", manifest[0]):
            for data in _SECRET_DATA.finditer(text, *manifest.span()):
                if not text.endswith("meta", 0, data.start()):
                    for entry in _ENTRY.finditer(text, *data.span("entries")):
                        value = entry["value"]
                        if plain.look_of(value) >= Look.MIXED or (value.isalpha() and len(value) > 11):
                            yield Secret("secret", *entry.span("value"))


def layouts(plain: PlainText) -> Iterator[Secret]:
    text, lowered = plain.text, plain.lowered
    for entry in _PGPASS.finditer(text):
        at = entry.start()
        if not plain.affords_a_place() or (_HOST.search(text, at - 256, at) and look_of(entry["value"])):
            yield Secret("password", *entry.span("value"))
    for login in (login for pattern in _LOGINS for login in pattern.finditer(text)):
        if _LOGIN_CUE.search(text, login.start() - 60, login.end()) and plain.look_of(login["value"]) >= Look.MIXED:
            yield Secret("password", *login.span("value"))
    for header in _COOKIES.finditer(lowered):
        yield from cookies(plain, *header.span())
    yield from (Secret("password", *groups.span("value")) for groups in _APP_PASSWORD.finditer(lowered))
    if "mnemonic" in lowered or "phrase" in lowered:
        yield from (Secret("secret", *phrase.span("value")) for phrase in _SEED_PHRASE.finditer(lowered))
    if not plain.words.isdisjoint((b"2fa", b"mfa", b"otp", b"totp", b"authenticator")):
        yield from (Secret("secret", *seed.span("value")) for seed in _SECOND_FACTOR.finditer(lowered))
    if "kind: Secret" in text:
        yield from _kubernetes_secrets(plain)

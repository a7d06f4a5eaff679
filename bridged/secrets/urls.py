"""Credentials in URLs and connection strings. A query's named parameters are assignments."""

import re
from collections.abc import Iterator

from bridged.secrets.looks import Look, Secret
from bridged.secrets.plain_text import PlainText

# A password that was not escaped may hold `/` and `@`, so it ends at the first `@` that a whole host follows.
_HOST = (
    r"@(?=[\[$<{/(]|[\w.-]{2,}+(?::\d{1,5}+|:\$\{?\w+\}?)?(?:[\s/?,;\"'`)>\]*|&#]|[^ -~]|\Z))(?![^\s/?,\"'`]{0,256}@)"
)
_USER_INFO = re.compile(
    rf"://(?P<user>[^\s/:\[\]\"'`]{{0,256}}?)(?::(?P<password>(?:(?!://)[^\s\"`]){{0,256}}?))?{_HOST}",
)
_PORT = re.compile(r"\d{1,5}(?:[/?,)#]|\Z)")
_RULES = [
    (kind, cue, re.compile(pattern, re.ASCII), needed)
    for kind, cue, pattern, needed in (
        ("slack_webhook", "hooks.slack", r"hooks\.slack\.com/[a-z]{1,12}/(?P<value>[A-Za-z0-9/]{20,})", Look.WORDS),
        (
            "discord_webhook",
            "/webhooks/",
            r"discord(?:app)?\.com/api/webhooks/\d{1,24}/(?P<value>[\w-]{30,})",
            Look.WORDS,
        ),
        ("token", "/IncomingWebhook/", r"/IncomingWebhook/(?P<value>[\w/-]{32,})", Look.WORDS),
        ("api_key", "infura", r"infura\.io/(?:ws/)?v3/(?P<value>\w{32})", Look.OPAQUE),
        ("api_key", "alchemy", r"alchemy(?:api)?\.(?:com|io)/v2/(?P<value>[\w-]{20,})", Look.OPAQUE),
        (
            "token",
            "://",
            r"[?&](?:[\w-]{0,12}[Ss]ig(?:nature)?|code|app_?id|sid)=(?P<value>[\w%+/=.~-]{20,})",
            Look.OPAQUE,
        ),
        ("password", "@tcp(", r"(?<![^\s\"'`=])\w{1,64}:(?!//)(?P<value>\S{1,128}?)@tcp\(", Look.WORDS),
        ("password", "jdbc:oracle", r"jdbc:oracle:\w{1,8}:\w{1,64}/(?P<value>\S{1,128})@", Look.WORDS),
    )
]


def url_credentials(plain: PlainText) -> Iterator[Secret]:
    text, look_of = plain.text, plain.look_of
    for match in _USER_INFO.finditer(text) if "@" in text else ():
        user, password = match["user"], match["password"] or ""
        if _PORT.match(password) and not password.isdigit() and ("." in user or look_of(password) < Look.RANDOM):
            continue
        if is_token := len(user) >= 12 and look_of(user) >= Look.OPAQUE:
            yield Secret("token", *match.span("user"))
        if look_of(password) >= (Look.MIXED if is_token else Look.WORDS):
            yield Secret("password", *match.span("password"))
    for kind, cue, pattern, needed in _RULES:
        for match in pattern.finditer(text) if cue in text else ():
            if look_of(match["value"]) >= needed:
                yield Secret(kind, *match.span("value"))

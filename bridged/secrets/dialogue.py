"""Secrets that are followed through a conversation: shown in one step, and masked in all of them.

No pattern is compiled from a secret, since `re` would keep it in its cache.
"""

import html
import json
import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from urllib.parse import quote, quote_plus, unquote

from bridged.secrets.looks import NEARBY, Look, Secret, look_of
from bridged.secrets.masks import find, masked, merged
from bridged.secrets.names import Certainty, is_common, meaning_of
from bridged.secrets.replies import printed

_MAX_SECRETS = 200  # of one text, since every step is searched for each
_MAX_HARMLESS = 20_000
_MIN_LENGTH = 6
_UNMISTAKABLE = 12  # characters from which a value is no part of another word by chance
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{16,}")
_NAMED_AFTER = re.compile(r"([A-Za-z]{6,30}+)(?:_[A-Z]|://|:\1@)")  # POSTGRES_PASSWORD, postgres://, shop:shop@
_BACKSLASH = re.compile(r"\\(?=\W)")
_SHELL_SIGNS = [re.compile(f"(?={signs})") for signs in ("!", r'[$`"\\]', r'[$`"\\!]', r"[^\w@%+=:,./-]", r"\W")]
_WORD_BEFORE = re.compile(r"[A-Za-z0-9](?<! -.)(?<!\\.)(?<!%..)(?<![\[\d]m)\Z")  # not a flag, nor an escape's end
_WORD_AFTER = re.compile(r"[A-Za-z0-9]")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{5,6}")  # a longer one is rare enough to be masked wherever it stands
_AS_A_VALUE = re.compile(
    r"""(?:\A|["'`=*(]|: ?|[,!] | -\w ?|\b(?:with|using|use|try|tried|is|was|it's|to|as|has|password) )\Z""",
    re.IGNORECASE,
)
_MASK = re.compile(r"\[REDACTED:\w*\Z")

# What ends a line of a settings file, or a JSON field. One pattern for each sign is several times quicker than one.
_VALUE = r"""\ ?(?P<value>"[^"\n]{6,200}+"|'[^'\n]{6,200}+'|[^\s"'(]{6,500}+)(?=[,}]|\ ++\#|\ *+\r?$)"""
_ENDINGS = "|".join(
    f"(?<={end}.{{{gap}}})" for gap in (1, 2) for end in ("ord", "ass", "wd", "ase", "ret", "ken", "key")
)
_SETTINGS = [
    re.compile(rf"=(?:(?<=[A-Z0-9]=)|(?=\ ?\S{{6}})(?i:{_ENDINGS})){_VALUE}", re.MULTILINE),
    re.compile(rf""":(?<=[dsetnyDSETNY"]:)(?=[ "])(?i:{_ENDINGS}){_VALUE}""", re.MULTILINE),
]
_SETTING_NAME = re.compile(r"""(?:(?:^|[→:])[\d\s+-]*+(?:export )?|(?="))(?P<name>"?[\w.-]++"? ?)\Z""", re.MULTILINE)
_URL = re.compile(r"://[^\s/:@]{0,100}+:[^\s@]{6,200}+@[^\s\"']{1,200}")
_MADE_UP = re.compile("test|fake|dummy|mock|ample|pass|secret|token|key|abc|1234", re.IGNORECASE)

_harmless: set[int] = set()  # the hashes of texts


def secrets_in(text: str) -> dict[str, str]:
    """The kind of each value that one step shows to be a secret."""
    found: dict[str, str] = {}
    for kind, start, end in _find(text):
        values = _KEY_LINE.findall(text[start:end].replace("\\n", " ")) if kind == "private_key" else [text[start:end]]
        found |= {value: kind for value in values if _is_distinctive(value)}
    if any(map(str.isalpha, found)):  # a password that is the name of its own service or user is a default
        for name in _NAMED_AFTER.findall(text):
            found.pop(name.lower(), None)
    return dict(islice(found.items(), _MAX_SECRETS))


def secrets_in_output(text: str, command: str) -> dict[str, str]:
    """Likewise for what a tool printed. That is mostly source code, so only settings and URLs are read."""
    found = dict(printed(text, command))
    for setting, is_sure in islice(_settings(text), _MAX_SECRETS):
        for value, kind in secrets_in(setting).items():
            least = Look.WORDS if is_sure and kind in ("password", "secret") else Look.NUMBERED
            if look_of(value) >= least and (is_sure or not _MADE_UP.search(value)):
                found[value] = kind
    return found


def secrets_entered(text: str, field: str) -> dict[str, str]:
    """Likewise for what an agent typed into a form's field, or with no field wrote to a file."""
    names = [name for word in field.split() if (name := meaning_of(word)) and name.certainty >= Certainty.LIKELY]
    return {text: names[0].kind} if names and _is_distinctive(text) else secrets_in_output(text, "")


class Secrets:
    """Those of one conversation."""

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self._kinds = {spelling: kind for value, kind in kinds.items() for spelling in _spellings(value)}

    def redact(self, text: str) -> str:
        """Masks what the text itself gives away, and each of these, however it is escaped."""
        findings = _find(text) + [
            Secret(kind, start, start + len(value))
            for value, kind in self._kinds.items()
            if value in text
            for start in _places(text, value)
        ]
        return masked(text, merged(findings))[0] if findings else text


def _find(text: str) -> list[Secret]:
    """Every step is read twice, to learn its secrets and to mask it. Nearly all have none, and are searched once."""
    if hash(text) in _harmless:
        return []
    if len(_harmless) >= _MAX_HARMLESS:
        _harmless.clear()
    if not (findings := find(text)):
        _harmless.add(hash(text))
    return findings


def _is_distinctive(value: str) -> bool:
    """Whether it would hardly stand anywhere but for the secret."""
    return len(value) >= _MIN_LENGTH and bool(look_of(value)) and not is_common(value)


def _settings(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it is written as in an environment, and so is hardly a test's fixture."""
    for sign in chain.from_iterable(pattern.finditer(text) for pattern in _SETTINGS):
        at = sign.start()
        if (lead := _SETTING_NAME.search(text, max(0, at - NEARBY), at)) and (name := meaning_of(lead["name"])):
            is_plain = sign[0][0] == "=" or (sign["value"].isalnum() and text[sign.end() : sign.end() + 1] != ",")
            is_variable = lead["name"].isupper() and is_plain and not lead["name"].endswith(" ")
            if is_variable or name.certainty == Certainty.SURE:
                yield lead["name"] + sign[0], is_variable
    for url in _URL.finditer(text) if "@" in text else ():
        yield text[max(0, url.start() - 12) : url.end()].rpartition("\n")[2], False


def _spellings(value: str) -> set[str]:
    if value.isalnum() and value.isascii():
        return {value}
    # The value may have been escaped where it was found, or have taken in the end of its sentence.
    bare = {unquote(value), html.unescape(value), _BACKSLASH.sub("", value), value.rstrip("!?.")} - {value}
    spellings = set()
    for each in (value, *filter(_is_distinctive, bare)):
        encoded = each.encode(errors="replace")
        spellings |= {each, quote(encoded, safe=""), quote_plus(encoded), html.escape(each), json.dumps(each)[1:-1]}
        spellings |= {each.replace("'", r"'\''"), *(signs.sub(r"\\", each) for signs in _SHELL_SIGNS)}
    return spellings


def _places(text: str, value: str) -> Iterator[int]:
    """A plain word may also be meant as a word, so it counts only where it stands as a value does."""
    end, is_a_word = 0, _PLAIN_WORD.fullmatch(value)
    while value and (start := text.find(value, end)) >= 0:
        end = start + len(value)
        if is_a_word and text[end : end + 1] not in "\n" and not _AS_A_VALUE.search(text, max(0, start - 10), start):
            continue
        touches = _WORD_BEFORE.search(text, max(0, start - 1), start) or _WORD_AFTER.match(text, end)
        if (len(value) >= _UNMISTAKABLE or not touches) and not _MASK.search(text, max(0, start - NEARBY), start):
            yield start

"""Masks structured data, where a key can show its value to be a secret."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from bridged.text.redact.finding import NEARBY, Personal
from bridged.text.redact.masking import mask, redact
from bridged.text.redact.named import SECRET_KEY_NAME
from bridged.text.redact.personal import PHONE_NAME

_SECRET_FIELD = re.compile(
    r"(?:(?P<password>pass(?:word|wd|phrase|code)s?|(?<![a-z])pwd|(?:db|smtp|user)_pass)|(?P<secret>secrets?|credentials?)"
    r"|(?P<token>(?<!max_)(?<!per_)token|authorization)|(?P<api_key>keys?))\Z"
)
_PHONE_FIELD = re.compile(rf"{PHONE_NAME}s?\Z")
_PHONE_VALUE = re.compile(r"\+?(?:[ ().-]{0,2}[0-9]){7,15}")
_WHOLE_REFERENCE = re.compile(r"\[REDACTED:[a-z_]+\]|\$[A-Z_]+|\$\{\w+\}|<[A-Za-z _-]+>|")


def _field_kind(field: str) -> str | None:
    match = _SECRET_FIELD.search(field)
    if not match or (match.lastgroup == "api_key" and not SECRET_KEY_NAME.search(field[: match.start()])):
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
        return mask(kind)

    def walk_map(items: dict[Any, Any]) -> dict[Any, Any]:
        result = {}
        repeats: Counter[str] = Counter()
        for key, item in items.items():
            name = base = walk(key, "")
            while name != key and (name in result or name in items):
                repeats[base] += 1
                name = f"{base} ({repeats[base] + 1})"
            field = re.sub(r"(?<=[a-z])(?=[A-Z])|[ .-]", "_", str(name)[-NEARBY:]).lower()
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

"""Masks structured data, where a key can show its value to be a secret."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from bridged.secrets.assignments import Tie, holds_secret
from bridged.secrets.looks import NEARBY, Look, Personal, look_of
from bridged.secrets.masks import mask, redact
from bridged.secrets.names import Certainty, Name, meaning_of
from bridged.secrets.personal import PHONE_NAME

_PHONE_FIELD = re.compile(rf"{PHONE_NAME}s?\Z")
_PHONE_VALUE = re.compile(r"\+?(?:[ ().-]{0,2}[0-9]){7,15}")
_WHOLE_REFERENCE = re.compile(r"\[REDACTED:[a-z_]+\]|")


def _is_secret(name: Name, value: Any) -> bool:
    """A program chose the key, so under a sure one anything is a secret but a reference to one."""
    if isinstance(value, str):
        look = Look.NONE if _WHOLE_REFERENCE.fullmatch(value) else look_of(value)
        if name.certainty == Certainty.SURE:
            return bool(look) or (" " in value and "[REDACTED:" not in value and value[:1] not in "<{$")
        return holds_secret(name, value, look, Tie.SETTING)
    return name.certainty == Certainty.SURE and not (value is None or isinstance(value, bool) or value in ([], {}))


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
            meaning = None if "[REDACTED:" in str(name) else meaning_of(field)
            result[name] = masked(meaning.kind) if meaning and _is_secret(meaning, item) else walk(item, field)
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

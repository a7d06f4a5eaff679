"""The rules that let an agent call our tools without asking. Only the receipt tells ours from the user's own."""

from collections.abc import Collection, Iterable
from typing import Any

from bridged.agents.agent import AllowList
from bridged.install.files import SetupError
from bridged.install.settings_file import Json, SettingsFile


def rules_in(content: Json, place: AllowList) -> list[Any]:
    section = content.get(place.section)
    return list(section[place.key]) if isinstance(section, dict) and isinstance(section.get(place.key), list) else []


def added(settings: SettingsFile, place: AllowList, rules: Collection[str]) -> Json:
    if not rules:
        return settings.content
    section = settings.section(place.section)
    if not isinstance(present := section.get(place.key), list | None):
        raise SetupError(f'"{place.section}.{place.key}" in {settings.path} must be a list, [...]', "correct it")
    return settings.content | {place.section: section | {place.key: [*(present or []), *rules]}}


def removed(content: Json, place: AllowList, ours: Iterable[str]) -> Json:
    """One copy of each, since a second is the user's."""
    rules = rules_in(content, place)
    if not (found := [rule for rule in ours if rule in rules]):
        return content
    for rule in found:
        rules.remove(rule)
    return pruned(content | {place.section: content[place.section] | {place.key: rules}}, place)


def pruned(content: Json, place: AllowList) -> Json:
    """Without the list if it is empty, and without its section if that is."""
    if isinstance(section := content.get(place.section), dict):
        section = {key: value for key, value in section.items() if key != place.key or value}
    return {key: value for key, value in (content | {place.section: section}).items() if key != place.section or value}

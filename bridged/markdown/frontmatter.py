"""Finds a note's frontmatter, and says which of it is name, description, bookkeeping and facts."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from bridged.cues.cues import cue_key
from bridged.text.yaml_fields import PROSE_KEYS, Fact, Field, read_fields, read_fields_leniently

MAX_CHARACTERS = 32_000
MAX_NAME = 200  # a name or a description that is longer is not shown whole, and so is a fact too
MAX_DESCRIPTION = 1000
NOTE_TYPES = ("user", "feedback", "project", "reference")  # Claude Code's own; any other `type` says something
NOT_YAML = "is not valid YAML"
_BOOKKEEPING_KEYS = ("node_type", "originsessionid")
_MAX_BLOCKS = 3  # sync tools have been seen to stack a second block on the first

_OPENING = re.compile(r"\s*---[ \t]*\n(?=(?:[ \t]*(?:#[^\n]*)?\n)*+[ \t]*(?:[\"']?\w[\w .-]{0,60}[\"']?:|---|\{))")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
_FIELD_LINES = re.compile(r"(?:(?:\w[\w-]*:|[ \t]+\S)[^\n]*(?:\n|\Z))*+")
_PARAGRAPH = re.compile(r"\n\n[^\s#:-][^:\n]*$", re.MULTILINE)


@dataclass(frozen=True)
class Frontmatter:
    fields: tuple[Field, ...] = ()  # in the order written
    end: int = 0  # where the body starts
    fault: str | None = None
    fault_line: int = 1  # in the note, from 1

    def items(self, key: str) -> tuple[str, ...]:
        """A list's items, or a string as the only one: from the top and from under `metadata`. Keys are lower case."""
        return tuple(dict.fromkeys(item for field in self._named(key) for item in field.items))

    def value(self, key: str) -> str:
        return ", ".join(next((field.items for field in self._named(key)), ()))

    def _named(self, key: str) -> list[Field]:
        """Those with a value, the top-level ones first."""
        found = (field for field in self.fields if field.key == key and field.items)
        return sorted(found, key=lambda field: field.in_metadata)

    @cached_property
    def name(self) -> str:
        return self.value("name") or self.value("title")

    @cached_property
    def description(self) -> str:
        return self.value("description")

    @property
    def modified(self) -> float | None:
        return _time(self.value("modified"))

    @property
    def facts(self) -> tuple[Fact, ...]:
        """All that it says beyond its name, description, cues and Claude Code's bookkeeping. An empty key counts."""
        return tuple(Fact(str(field), field.line) for field in self.fields if self._is_fact(field))

    def _is_fact(self, field: Field) -> bool:
        value = ", ".join(field.items)
        if field.key in PROSE_KEYS:
            shown = self.description[:MAX_DESCRIPTION] if field.key == "description" else self.name[:MAX_NAME]
            return value not in ("", shown)
        if field.key == "type":
            return value.lower() not in ("", *NOTE_TYPES)
        if field.key == "modified":
            return bool(value) and _time(value) is None
        return field.key not in _BOOKKEEPING_KEYS and not cue_key(field.key)


def _time(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        return None


def read_frontmatter(text: str) -> Frontmatter:
    read = Frontmatter()
    for _ in range(_MAX_BLOCKS):
        if not (opening := _OPENING.match(text, read.end, read.end + MAX_CHARACTERS)):
            break
        start = opening.end()
        line = text.count("\n", 0, start) + 1
        if not (closing := _CLOSING.search(text, start, start + MAX_CHARACTERS)):
            if read.end or not (lines := _FIELD_LINES.match(text, start, start + MAX_CHARACTERS)):
                break
            whole_lines = lines[0][: lines[0].rfind("\n") + 1] if len(lines[0]) == MAX_CHARACTERS else lines[0]
            fault = f"has no closing --- within {MAX_CHARACTERS:,} characters"
            fields, _ = read_fields_leniently(whole_lines, line)
            return Frontmatter(tuple(fields), start + len(whole_lines), fault, line - 1)
        block = text[start : closing.start()]
        fields, bad_line = read_fields(block, line)
        if not any(field.key in PROSE_KEYS and field.items for field in fields):
            only_headings = fields and not any(field.key for field in fields)
            if read.end or only_headings or (bad_line and _PARAGRAPH.search(block)):
                break  # prose between two rules
        if read.end:
            read = Frontmatter((*read.fields, *fields), closing.end(), "is doubled", line - 1)
        else:
            read = Frontmatter(tuple(fields), closing.end(), NOT_YAML if bad_line else None, bad_line or 1)
    return read

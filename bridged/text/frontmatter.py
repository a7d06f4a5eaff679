"""Reads a note's frontmatter, valid YAML or not.

Models write `description: Fix: see PR #12` unquoted, so a strict reading would lose one note in twenty. YAML is read
as a stream of events: no alias is expanded and no object is built.
"""

import re
from dataclasses import dataclass, field

import yaml

MAX_CHARACTERS = 32_000
MAX_DEPTH = 16
_MAX_BLOCKS = 3  # sync tools have been seen to stack a second block on the first

_OPENING = re.compile(r"\s*---[ \t]*\n(?=(?:[ \t]*(?:#[^\n]*)?\n)*+[ \t]*(?:[\"']?\w[\w -]{0,60}[\"']?:|---|\{))")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
_FIELD = re.compile(r"([ \t]*)[\"']?(\w[\w-]*)[\"']?[ \t]*:(.*)")
_FIELD_LINES = re.compile(r"(?:(?:\w[\w-]*:|[ \t]+\S)[^\n]*(?:\n|\Z))*+")
_YAML_BREAK = re.compile("[\n\x85\u2028\u2029]")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # ten times as fast, where PyYAML was built with it
_PROSE_FIELDS = ("name", "title", "description")


@dataclass(frozen=True)
class Frontmatter:
    fields: dict[str, str] = field(default_factory=dict)  # top-level keys, then those under `metadata`; lower case
    end: int = 0  # where the body starts
    fault: str | None = None


def read_frontmatter(text: str) -> Frontmatter:
    fields: dict[str, str] = {}
    end, fault = 0, None
    for _ in range(_MAX_BLOCKS):
        if not (opening := _OPENING.match(text, end, end + MAX_CHARACTERS)):
            break
        start = opening.end()
        if closing := _CLOSING.search(text, start, start + MAX_CHARACTERS):
            block = text[start : closing.start()]
            try:
                found = _read_yaml(block)
            except (yaml.YAMLError, ValueError, OverflowError):
                found, fault = _read_lines(block), "is not valid YAML"
            if end:
                if not found.keys() & set(_PROSE_FIELDS):
                    break  # prose between two rules
                fault = "is doubled"
            end = closing.end()
        elif not end and (lines := _FIELD_LINES.match(text, start, start + MAX_CHARACTERS)):
            found = _read_lines(lines[0])
            return Frontmatter(found, lines.end(), f"has no closing --- within {MAX_CHARACTERS:,} characters")
        else:
            break
        fields = found | fields
    return Frontmatter(fields, end, fault)


def _read_yaml(block: str) -> dict[str, str]:
    top: dict[str, str] = {}
    nested: dict[str, str] = {}
    lines = _YAML_BREAK.split(block)
    keys: list[str | None] = []  # for each open collection, the key being filled; "" in a list
    for event in yaml.parse(block, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            keys.append(None if isinstance(event, yaml.MappingStartEvent) else "")
            if len(keys) > MAX_DEPTH:
                raise ValueError("nested too deeply")
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            keys.pop()
        elif not isinstance(event, yaml.NodeEvent) or not keys:
            continue
        elif keys[-1] is None:
            keys[-1] = str(getattr(event, "value", "")).lower() or "?"
            continue
        elif isinstance(event, yaml.ScalarEvent) and (path := [key for key in keys if key]):
            into, key = (nested, path[1]) if path[0] == "metadata" and path[1:] else (top, path[0])
            if value := _scalar(event, lines, prose=key in _PROSE_FIELDS):
                into[key] = f"{into[key]}, {value}" if key in into else value
        if keys and keys[-1]:
            keys[-1] = None
    return nested | top


def _scalar(event: yaml.ScalarEvent, lines: list[str], *, prose: bool) -> str:
    value = str(event.value)
    if not event.style and event.end_mark:
        rest = "".join(lines[event.end_mark.line : event.end_mark.line + 1])[event.end_mark.column :]
        if prose and rest.lstrip().startswith("#"):
            value += rest  # "PR #12" is a sentence, whatever YAML makes of it
        elif value in ("null", "~"):
            value = ""
    return " ".join(value.encode(errors="replace").decode().replace("\0", " ").split())  # escapes can spell anything


def _read_lines(block: str) -> dict[str, str]:
    top: dict[str, list[str]] = {}
    nested: dict[str, list[str]] = {}
    current: list[str] = []
    in_metadata = False
    margin: int | None = None
    for line in block.split("\n"):
        found = _FIELD.match(line)
        if found and (margin is None or len(found[1]) <= margin):
            margin = len(found[1])
            in_metadata = found[2].lower() == "metadata"
            current = top.setdefault(found[2].lower(), [])
            current.append(found[3])
        elif found and in_metadata:
            current = nested.setdefault(found[2].lower(), [])
            current.append(found[3])
        else:
            current.append(line)
    joined = ((key, _unquoted(" ".join(" ".join(parts).split()))) for key, parts in (*nested.items(), *top.items()))
    return {key: value for key, value in joined if value}


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        return value[1:-1]
    return re.sub(r"^[|>][+-]? ", "", value)

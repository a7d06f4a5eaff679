"""Records out of the JSON stores and exports, which are told apart by their shape."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bridged.transfer.foreign.cells import MAX_DEPTH, TOO_DEEP
from bridged.transfer.foreign.rows import BadStore, NotAStore, RawRow

NOT_A_RECORD = "it is not a JSON object"

_COLUMNS = {"createdAt": "created_at", "timestamp": "created_at", "expiresAt": "expires_at", "sessionId": "session_id"}
_SHAPES = (
    ("episodes", {"task", "reward"}),
    ("memory_entries", {"key", "namespace", "content"}),
    ("memory_entries", {"key", "namespace", "value"}),
    ("patterns", {"content", "confidence"}),
)
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_KEPT_DEPTH = 2 * MAX_DEPTH  # well under the parser's limit, and over what is kept of any cell
_OURS = re.compile(r'\s*\{[^\n]{0,200}?"record"\s*:\s*"bridged-export"')


def read_export(text: str) -> Iterator[RawRow]:
    if _OURS.match(text):
        raise NotAStore("it is an export of bridged's own; load it with `bridgectl restore`")
    table, items = _items(_load(text))
    for count, item in enumerate(items, 1):
        if isinstance(item, dict):
            yield RawRow(table, count, {_COLUMNS.get(name) or name: cell for name, cell in item.items()})
        else:
            yield RawRow(table, count, {}, NOT_A_RECORD)


def _load(text: str) -> Any:
    try:
        try:
            return json.loads(text, strict=False)
        except json.JSONDecodeError:
            raise
        except (RecursionError, ValueError):  # one row's nesting, or its endless number, must not cost the others
            return json.loads(_flattened(text), strict=False, parse_int=_integer)
    except json.JSONDecodeError as error:
        raise BadStore(
            f"it is not valid JSON (line {error.lineno}, column {error.colno}); "
            "export it again, or migrate the database that it came from"
        ) from error


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 20 else digits


def _flattened(text: str) -> str:
    pieces, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        if token[0] in ("[", "{"):
            if (depth := depth + 1) == _KEPT_DEPTH:
                pieces += [text[start : token.start()], json.dumps(TOO_DEEP)]
        elif token[0] in ("]", "}"):
            if depth == _KEPT_DEPTH:
                start = token.end()
            depth -= 1
    return "".join(pieces) + (text[start:] if depth < _KEPT_DEPTH else "")


def _has(items: object, names: set[str]) -> bool:
    return isinstance(items, list) and any(isinstance(item, dict) and names <= item.keys() for item in items)


def _items(document: Any) -> tuple[str, list[Any]]:
    if document in ([], {}):
        raise NotAStore("it holds no rows; migrate the database itself, as AgentDB's export can come out empty")
    for table, names in _SHAPES:
        if _has(document, names):
            return table, document
    if isinstance(document, dict):
        entries = document.get("entries")
        if str(document.get("schema")).startswith("ruflo-memory-export/") and isinstance(entries, list):
            return "memory_entries", entries
        if isinstance(entries, dict) and (not entries or _has(list(entries.values()), {"value"})):  # early v3
            return "memory_entries", [_labelled(entry, key=key) for key, entry in entries.items()]
        if any(_has(group, {"key", "value", "timestamp"}) for group in document.values()):  # 2.x
            groups = {name: group if isinstance(group, list) else [group] for name, group in document.items()}
            return "memory_entries", [_labelled(entry, namespace=name) for name in groups for entry in groups[name]]
    raise NotAStore(
        "it is JSON, but not a store or an export of ruflo or AgentDB; give one of those, or the project's folder"
    )


def _labelled(entry: object, **labels: str) -> object:
    return labels | {"createdAt": entry.get("storedAt")} | entry if isinstance(entry, dict) else entry

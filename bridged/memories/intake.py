"""The checks that a stored memory's fields pass on the way in."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from bridged.cues.cues import cue_key
from bridged.memories import operations as ops
from bridged.secrets import Personal, redact_value
from bridged.wire.errors import BadRequest
from bridged.wire.validation import explain_invalid

_MAX_METADATA_DEPTH = 12
_SHAPES: dict[str, type[ops.Remember]] = {"pattern": ops.Pattern, "episode": ops.Episode, "skill": ops.Skill}
_NOT_FIELDS = ("kind", "project", "global")


def checked_fields(
    args: ops.Remember, personal: Collection[Personal], *, any_size: bool = False
) -> tuple[dict[str, Any], Counter[str]]:
    """The fields that were given, fit to be written down, and what was masked in them."""
    _check_metadata(args.metadata, _MAX_METADATA_DEPTH)
    given = {name: value for name, value in msgspec.to_builtins(args).items() if name not in _NOT_FIELDS}
    fields = {name: _clean(value) for name, value in given.items()}
    fields = {name: value for name, value in fields.items() if value not in (None, "", {})}
    for name in given.keys() & {"content", "task", "name"} - fields.keys():
        raise BadRequest(f"{name} is empty; say in a sentence or two what should be remembered")
    size = sum(
        len(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)) for value in fields.values()
    )
    if not any_size and size > ops.MAX_MEMORY_CHARACTERS + 100:
        raise BadRequest(
            f"this memory has {size:,} characters and the limit is {ops.MAX_MEMORY_CHARACTERS:,}; "
            "save it in a file, and store a summary with a link to that"
        )
    masked: Counter[str] = Counter()
    for name, value in fields.items():
        fields[name], found = redact_value(value, personal)
        masked += found
    return fields, masked


def checked_foreign(
    kind: str, fields: Mapping[str, Any], personal: Collection[Personal], *, any_size: bool = False
) -> tuple[dict[str, Any], Counter[str]]:
    """The same for fields that were read from a file."""
    try:
        return checked_fields(msgspec.convert(fields, _SHAPES[kind], strict=False), personal, any_size=any_size)
    except msgspec.ValidationError as error:
        raise BadRequest(explain_invalid(error, _SHAPES[kind], "field")) from None
    except UnicodeError:
        raise BadRequest("a field's name is not valid Unicode") from None


def on_a_line(line: str, project: str | None) -> ops.Remember:
    """Cues and evidence may stand beside the other fields, as well as in `metadata`."""
    try:
        given = {name: value for name, value in json.loads(line).items() if value is not None}
    except (ValueError, AttributeError, RecursionError):
        raise BadRequest('it is not one JSON object, such as {"content": "Use pnpm here"}') from None
    if not (shape := _SHAPES.get(str(given.setdefault("kind", "pattern")))):
        raise BadRequest(f"kind must be one of {', '.join(_SHAPES)}")
    beside = {name: given.pop(name) for name in [*given] if cue_key(name) or name == "evidence"}
    try:
        args = msgspec.convert({"project": project} | given, shape)
    except msgspec.ValidationError as error:
        raise BadRequest(explain_invalid(error, shape, "field")) from None
    return msgspec.structs.replace(args, metadata=beside | args.metadata)


def is_well_formed(kind: str, fields: Mapping[str, Any]) -> bool:
    try:
        _check_metadata(msgspec.convert(fields, _SHAPES[kind]).metadata, _MAX_METADATA_DEPTH)
    except (msgspec.ValidationError, BadRequest):
        return False
    return True


def masked_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """By today's rules for secrets, which may know more than those that it was stored under."""
    return {name: redact_value(value)[0] for name, value in fields.items()}


def _clean(value: Any) -> Any:
    """Text as it is indexed: `\\n` line ends, and nothing that SQLite or UTF-8 can't carry."""
    if isinstance(value, dict):
        return {key.encode(errors="replace").decode(): _clean(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_clean, value))
    if isinstance(value, str):
        return value.encode(errors="replace").decode().replace("\r\n", "\n").replace("\0", " ").strip()
    return value


def _check_metadata(value: object, depth: int) -> None:
    if depth < 0:
        raise BadRequest(f"metadata is nested more than {_MAX_METADATA_DEPTH} deep; flatten it")
    if isinstance(value, dict):
        for key, inner in value.items():
            _check_metadata(inner if isinstance(key, str) else b"", depth - 1)
    elif isinstance(value, list):
        for inner in value:
            _check_metadata(inner, depth - 1)
    elif not (isinstance(value, str | None) or (isinstance(value, int | float) and abs(value) < 2**63)):
        raise BadRequest(
            f"metadata can't hold {repr(value)[:40] if value != b'' else 'a key that is not text'}; it takes text, "
            "numbers below 2**63, true, false, lists and maps"
        )

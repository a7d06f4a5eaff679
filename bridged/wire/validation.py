"""Turns msgspec's complaints about a request or a config file into sentences that say what to write instead."""

import difflib
import re

import msgspec
from msgspec import inspect

_AT = re.compile(r" - at (?:`key` in )?`\$\.?(.*)`$")
_FIELD = re.compile(r"Object (contains unknown|missing required) field `(.*)`", re.DOTALL)


def explain_invalid(error: msgspec.ValidationError, shape: type, noun: str) -> str:
    """`noun` is what the user calls a field: an argument or a key."""
    complaint, where = (*_AT.split(str(error)), "")[:2]
    expected = inspect.type_info(shape)
    for step in re.findall(r"\[[^\]]*\]|[^.\[]+", where):
        expected = _descend(expected, step)
    expected = _bare(expected)
    where = where.replace("[...]", ".*")  # msgspec does not say which key of a free-form table
    prefix = f"{where}." if where else ""
    if (found := _FIELD.match(complaint)) and isinstance(expected, inspect.StructType):
        name, known = found[2][:80], [field.encode_name for field in expected.fields]
        if found[1] == "missing required":
            required = ", ".join(field.encode_name for field in expected.fields if field.required)
            return f"missing {noun} `{prefix}{name}`; required: {required}"
        close = difflib.get_close_matches(name, known, 1)
        guess = f"did you mean `{prefix}{close[0]}`? " if close else ""
        return f"unknown {noun} `{prefix}{name}`; {guess}known: {', '.join(known)}"
    if where and (wanted := _describe(expected, complaint)):
        return f"{where} must be {wanted}"
    return f"{where}: {complaint}" if where else complaint


def _bare(kind: inspect.Type) -> inspect.Type:
    """A value's own type, whether or not it is optional or has help."""
    match kind:
        case inspect.UnionType(types=members):
            return _bare(next(member for member in members if not isinstance(member, inspect.NoneType)))
        case inspect.Metadata(extra_json_schema={"description": str(description)}) if description[0].islower():
            return kind
        case inspect.Metadata(type=inner):
            return _bare(inner)
    return kind


def _descend(kind: inspect.Type, step: str) -> inspect.Type:
    match _bare(kind):
        case inspect.StructType(fields=fields):
            return next((field.type for field in fields if field.encode_name == step), inspect.AnyType())
        case inspect.CollectionType(item_type=inner) | inspect.DictType(value_type=inner):
            return inner
    return inspect.AnyType()


def _describe(kind: inspect.Type, complaint: str) -> str | None:
    match kind:
        case inspect.Metadata(extra_json_schema={"description": str(description)}):
            return description  # one in lower case is written to follow "must be"
        case inspect.LiteralType(values=values):
            return "one of " + ", ".join(map(str, values))
        case inspect.IntType(ge=low, le=high) | inspect.FloatType(ge=low, le=high):
            number = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            if low is None or high is None:
                return number if low is None else f"{number}, {low:g} or more"
            span = f"between {low:.10g} and {high:.10g}"
            return f"{number} {span}" if ", got " in complaint else span
        case inspect.BoolType():
            return "true or false"
        case inspect.StrType(max_length=most):
            return f"text of at most {most:,} characters" if most else "text"
        case inspect.CollectionType():
            return 'a list, such as ["a", "b"]'
        case inspect.StructType() | inspect.DictType():
            return "a table of keys and values"
    return None

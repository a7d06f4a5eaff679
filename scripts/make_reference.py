"""Writes docs/reference from the declarations. A field's entry is its help, or else its comment in the source."""

import inspect
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec import inspect as shapes

from bridged.cli.group import sections
from bridged.conversations.operations import Conversation, ConversationHit
from bridged.host.config import Config
from bridged.mcp.tools import TOOLS
from bridged.wire.operation import declared
from bridged.wire.records import Context

FOLDER = Path(__file__).parent.parent / "docs" / "reference"
_FIELD = re.compile(r"^((?:    # .*\n)*)    (\w+): .*?(?:  # (.*))?$", re.MULTILINE)
_PLAIN = {shapes.StrType: "text", shapes.BoolType: "boolean", shapes.AnyType: "any", shapes.NoneType: "null"}


def _table(heading: str, rows: Iterable[Iterable[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join([f"| {heading} |", "|---" * (heading.count("|") + 1) + "|", *lines]) if lines else ""


def _comment(struct: type, name: str) -> str:
    owner = next(each for each in struct.__mro__ if name in inspect.get_annotations(each))
    if not owner.__module__.startswith("bridged.") or owner.__name__ in TOOLS:  # a tool's arguments have no source
        return ""
    above, _, beside = next(found for found in _FIELD.findall(inspect.getsource(owner)) if found[1] == name)
    return " ".join([*re.findall(r"# (.*)", above), beside]).strip()


def _meaning(struct: type, field: shapes.Field) -> str:
    about = getattr(field.type, "extra_json_schema", None) or {}
    text = _comment(struct, field.name) or about.get("description", "")
    return text[:1].upper() + text[1:].removesuffix(".")


def _type(kind: shapes.Type, met: dict[str, type]) -> str:
    """`met` gains the records that it links to."""
    match kind:
        case shapes.Metadata(type=inner):
            return _type(inner, met)
        case shapes.UnionType(types=members):
            return " or ".join(_type(member, met) for member in members)
        case shapes.StructType(cls=struct):
            met[struct.__name__] = struct
            return f"[{struct.__name__}](#{struct.__name__.lower()}-record)"
        case shapes.LiteralType(values=values):
            return ", ".join(f"`{value}`" for value in values)
        case shapes.CollectionType(item_type=inner):
            return f"list of {_type(inner, met)}"
        case shapes.TupleType(item_types=items):
            return f"[{', '.join(_type(item, met) for item in items)}]"
        case shapes.DictType(value_type=inner):
            return f"map of {_type(inner, met)}"
        case shapes.IntType(ge=low, le=high) | shapes.FloatType(ge=low, le=high):
            limits = "".join(
                f" {word} {limit:,.10g}" for word, limit in (("from", low), ("to", high)) if limit is not None
            )
            return ("integer" if isinstance(kind, shapes.IntType) else "number") + limits
    return _PLAIN[type(kind)]


def _fields(struct: Any) -> tuple[shapes.Field, ...]:
    shape = shapes.type_info(struct)
    assert isinstance(shape, shapes.StructType)
    return shape.fields


def _given(struct: type, field: shapes.Field, prefix: str = "") -> list[str]:
    """The row of an argument or a setting, for which null is the same as none."""
    default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
    shown = "required" if field.required else "" if default is None else f"`{json.dumps(default)}`"
    kind = _type(field.type, {}).removesuffix(" or null")
    return [f"`{prefix}{field.encode_name}`", kind, shown, _meaning(struct, field)]


def _arguments(struct: type) -> str:
    return _table("Argument | Type | Default | Meaning", (_given(struct, field) for field in _fields(struct)))


def _command(command: click.Command, parent: click.Context) -> Iterator[str]:
    context = click.Context(command, parent, command.name)
    pieces = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    yield f"### {context.command_path.removeprefix('bridgectl ')}"
    yield "    " + " ".join([context.command_path, *pieces])
    yield inspect.cleandoc(command.help or "")
    options = (each for each in command.params if isinstance(each, click.Option) and each.name != "as_json")
    records = filter(None, (option.get_help_record(context) for option in options))
    yield _table("Option | Meaning", ((f"`{flags}`", help.replace("  [", " [")) for flags, help in records))
    yield "\n".join(f"  {line}" for line in (command.epilog or "").splitlines()[2:])
    for inner in getattr(command, "commands", {}).values():
        yield from _command(inner, context)


def _commands() -> Iterator[str]:
    yield (
        "Every command takes `--json` and `--help`, and one that needs the daemon starts it. Results go to stdout and "
        "messages to stderr. See also [how to name a project or a memory](../starting.md#where-things-live), and "
        "[the exit codes](../starting.md#from-a-script)."
    )
    for section, commands in sections().items():
        yield f"## {section}"
        for command in commands:
            yield from _command(command, click.Context(click.Group(), info_name="bridgectl"))


def _settings() -> Iterator[str]:
    yield (
        "`bridgectl config --edit` opens `config.toml`, and changes apply as you save. Save it as UTF-8, or with a "
        "byte order mark. `recall.scope` means the key `scope` under `[recall]`."
    )
    rows = []
    for section in _fields(Config):
        if isinstance(section.type, shapes.StructType):
            rows += [_given(section.type.cls, field, f"{section.name}.") for field in section.type.fields]
        else:
            rows.append(_given(Config, section))
    yield _table("Key | Type | Default | Meaning", rows)


def _protocol() -> Iterator[str]:
    met: dict[str, type] = {each.__name__: each for each in (Conversation, ConversationHit)}
    yield "[Starting](../starting.md#from-a-script) describes the Python client, the frames and the errors."
    yield "## MCP tools"
    for tool in TOOLS.values():
        yield from (
            f"### {tool.name}",
            tool.description + " It only reads." * tool.read_only,
            _arguments(tool.arguments),
        )
    yield "## Operations"
    yield (
        "`bridgectl COMMAND --json` prints the result of the operation of that name, except that `stop` prints "
        "`stopped`. A null argument is the same as none. What is marked as the viewer's own may change. Every "
        "operation also takes these:"
    )
    yield _arguments(Context)
    for name, operation in sorted(declared().items()):
        yield f"### {name}"
        yield f"{operation.summary} Returns {_type(shapes.type_info(operation.result), met)}."
        for struct in getattr(operation.arguments, "__args__", [operation.arguments]):
            if tag := struct.__struct_config__.tag:
                yield f"With `kind` `{tag}`:"
            yield _arguments(struct)
    yield "## Records"
    described: dict[str, list[str]] = {}
    while waiting := met.keys() - described.keys():
        described |= {name: list(_record(met[name], met)) for name in waiting}
    for name in sorted(described):
        yield from described[name]


def _record(struct: type, met: dict[str, type]) -> Iterator[str]:
    yield f"### {struct.__name__} record"
    yield inspect.cleandoc(struct.__doc__ or "")
    if _fields(base := struct.__mro__[1]):
        yield f"It has the fields of {_type(shapes.type_info(base), met)}, and these:"
    own = [field for field in _fields(struct) if field.name in inspect.get_annotations(struct)]
    rows = ((f"`{field.encode_name}`", _type(field.type, met), _meaning(struct, field)) for field in own)
    yield _table("Field | Type | Meaning", rows)


def generated() -> dict[str, str]:
    """By the file's name."""
    pages = {"Commands": _commands(), "Settings": _settings(), "Protocol": _protocol()}
    return {
        f"{title.lower()}.md": "\n\n".join([f"# {title} (generated by `make reference`)", *filter(None, parts)]) + "\n"
        for title, parts in pages.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for page, text in generated().items():
        (FOLDER / page).write_text(text)

"""Today's public interface, as a sorted list of lines. `python tests/interface.py` prints it."""

import inspect

import click
from msgspec import inspect as shapes

import bridged
from bridged.cli.main import bridgectl
from bridged.host.config import Config
from bridged.mcp import server
from bridged.wire.operation import declared
from bridged.wire.records import Context


def fields(prefix, kind, *, taken):
    """What is `taken` from a caller also records whether it may be left out, and which values it may have."""
    if isinstance(kind, shapes.StructType):
        prefix += f"[{kind.tag}]" if kind.tag else ""
        for field in kind.fields:
            yield f"{prefix}.{field.encode_name}" + " (required)" * (taken and field.required)
            yield from fields(f"{prefix}.{field.encode_name}", field.type, taken=taken)
    elif isinstance(kind, shapes.LiteralType):
        yield from (f"{prefix} = {value}" for value in kind.values)
    elif isinstance(kind, shapes.IntType | shapes.FloatType | shapes.StrType | shapes.BoolType):
        yield f"{prefix}: {type(kind).__name__.removesuffix('Type').lower()}"
    else:
        inner = (getattr(kind, name) for name in ("type", "item_type", "value_type") if hasattr(kind, name))
        for each in (*inner, *getattr(kind, "types", ())):
            yield from fields(prefix, each, taken=taken)


def commands(prefix, command):
    yield prefix
    for parameter in command.params:
        for flag in parameter.opts:
            yield f"{prefix} {flag}" + " (required)" * parameter.required
            yield from (f"{prefix} {flag} = {choice}" for choice in getattr(parameter.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(f"{prefix} {name}", command.get_command(context, name))


def interface():
    lines = [*commands("bridgectl", bridgectl), *fields("config", shapes.type_info(Config), taken=True)]
    for name, operation in declared().items():
        for shape in (operation.arguments, Context):
            lines += fields(f"op {name} args", shapes.type_info(shape), taken=True)
        lines += fields(f"op {name} result", shapes.type_info(operation.result), taken=False)
    for name, tool in server.TOOLS.items():
        lines += [f"mcp {name}", *fields(f"mcp {name} args", shapes.type_info(tool.arguments), taken=True)]
    lines += [f"python {name}" for name in bridged.__all__]
    for name, method in inspect.getmembers(bridged.Client, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            lines += [
                f"python Client.{name} {place} {each}"
                for place, each in enumerate(inspect.signature(method).parameters)
            ]
    return sorted(set(lines))


if __name__ == "__main__":
    print(*interface(), sep="\n")

"""Today's declared interface, as pairs of an owner and a name in it. `!` marks what is required, and `=` a value."""

import inspect

import click
from msgspec import inspect as shapes

import bridged
from bridged.cli.group import bridgectl
from bridged.host.config import Config
from bridged.mcp.tools import TOOLS
from bridged.wire.operation import declared
from bridged.wire.records import Context


def fields(owner, kind, *, taken):
    """What is `taken` from a caller also says whether it may be left out."""
    if isinstance(kind, shapes.StructType):
        owner += f"[{kind.tag}]" if kind.tag else ""
        for field in kind.fields:
            yield owner, field.encode_name + "!" * (taken and field.required)
            yield from fields(f"{owner}.{field.encode_name}", field.type, taken=taken)
    elif isinstance(kind, shapes.LiteralType):
        yield from ((owner, f"={value}".replace(" ", "_")) for value in kind.values)
    else:
        inner = (getattr(kind, name) for name in ("type", "item_type", "value_type") if hasattr(kind, name))
        for each in (*inner, *getattr(kind, "types", ())):
            yield from fields(owner, each, taken=taken)


def commands(owner, command):
    for parameter in command.params:
        for flag in (*parameter.opts, *parameter.secondary_opts):
            yield owner, flag + "!" * parameter.required
            yield from ((f"{owner} {flag}", f"={choice}") for choice in getattr(parameter.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield owner, name
            yield from commands(f"{owner} {name}", command.get_command(context, name))


def interface():
    yield from commands("bridgectl", bridgectl)
    yield from fields("config", shapes.type_info(Config), taken=True)
    yield from fields("every op args", shapes.type_info(Context), taken=True)
    for name, operation in declared().items():
        yield "op", name
        yield from fields(f"op {name} args", shapes.type_info(operation.arguments), taken=True)
        yield from fields(f"op {name} result", shapes.type_info(operation.result), taken=False)
    for name, tool in TOOLS.items():
        yield "mcp", name
        yield from fields(f"mcp {name} args", shapes.type_info(tool.arguments), taken=True)
    yield from (("python", name) for name in bridged.__all__)
    for name, method in inspect.getmembers(bridged.Client, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            yield "python Client", name
            parameters = [*inspect.signature(method).parameters][1:]
            yield from ((f"python Client.{name}", f"{place}.{each}") for place, each in enumerate(parameters, 1))

"""How a function becomes an MCP tool: its docstring is the description, and the fields that it takes the schema."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain
from typing import Any

import msgspec

from bridged.client import Client
from bridged.wire.protocol import Message
from bridged.wire.records import Record

_TIMEOUT_SECONDS = 30
WINDOW: ContextVar[Message] = ContextVar("window")  # who is calling, as its relay has said: the fields of `Context`


Field = tuple[str, Any, Any]
Action = Callable[[Message], Message]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[msgspec.Struct]
    action: Action
    read_only: bool
    always_loaded: bool  # otherwise the model sees only its name until it asks for more

    def run(self, given: msgspec.Struct) -> Message:
        return self.action(msgspec.to_builtins(given))


TOOLS: dict[str, Tool] = {}


def fields(shape: type[Record], *names: str) -> list[Field]:
    """Those that are named, or all. An agent is offered only what is named of an operation's arguments."""
    found = {each.name: each for each in msgspec.structs.fields(shape)}
    copy: Any = msgspec.field
    return [
        (each.name, each.type, copy(default=each.default, default_factory=each.default_factory, name=each.encode_name))
        for each in (found[name] for name in names or found)
    ]


def tool(*taken: list[Field], read_only: bool = False, always_loaded: bool = False) -> Callable[[Action], Action]:
    def add(action: Action) -> Action:
        name, description = action.__name__, " ".join((inspect.getdoc(action) or "").split())
        arguments = msgspec.defstruct(name, chain(*taken), kw_only=True, forbid_unknown_fields=True)
        TOOLS[name] = Tool(name, description, arguments, action, read_only, always_loaded)
        return action

    return add


def ask(op: str, /, **args: Any) -> Message:
    """On a connection of its own, so that a restart of the daemon goes unnoticed."""
    with Client(timeout=_TIMEOUT_SECONDS) as client:
        return client.call(op, **args, **WINDOW.get())

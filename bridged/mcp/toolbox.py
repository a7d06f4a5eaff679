"""How a function becomes an MCP tool: its docstring is the description, and its argument's type the schema."""

import inspect
import os
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bridged.agents.known import DEFAULT_AGENT, known_agents
from bridged.client import Client
from bridged.host.paths import AGENT_VARIABLE, Paths
from bridged.wire.protocol import Message
from bridged.wire.records import Record

_TIMEOUT_SECONDS = 30


class Arguments(Record, kw_only=True, forbid_unknown_fields=True):
    pass


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Any], Message]
    read_only: bool
    always_loaded: bool  # otherwise the model sees only its name until it asks for more


def tool(*, read_only: bool = False, always_loaded: bool = False) -> Callable[[Callable[[Any], Message]], Tool]:
    def make(run: Callable[[Any], Message]) -> Tool:
        description = " ".join((inspect.getdoc(run) or "").split())
        return Tool(run.__name__, description, typing.get_type_hints(run)["args"], run, read_only, always_loaded)

    return make


def ask(op: str, /, **args: Any) -> Message:
    """On a connection of its own, so that a restart of the daemon goes unnoticed."""
    agent = known_agents(Paths()).get(name := os.environ.get(AGENT_VARIABLE) or DEFAULT_AGENT)
    folder = os.environ.get(agent.folder_variable) if agent else None
    with Client(cwd=folder or None, timeout=_TIMEOUT_SECONDS) as client:
        return client.call(op, **args, readers=[name])

"""What an operation is. Each is declared once, in its subject's `operations.py`, and all lists follow from that.

The reference is made from the declarations too: a field's help or comment is its entry there.
"""

import os
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from types import MethodType, UnionType
from typing import Any, Generic, Literal, TypeVar

from bridged.wire.records import Args, Record

Taken = TypeVar("Taken", bound=Args)
Given = TypeVar("Given", bound=Record)
Owner = TypeVar("Owner")
Seen = TypeVar("Seen")

_HANDLED: dict[object, "Operation[Any, Any]"] = {}


class Operation(Record, Generic[Taken, Given]):
    name: str
    arguments: type[Taken] | UnionType  # of a union, `kind` says which
    result: type[Given]
    summary: str
    awaits: Literal["nothing", "notes", "model"] = "notes"  # for a moment, in a daemon that has only just started
    pace: Literal["quick", "usual", "long"] = "usual"  # background work gives way to a quick one
    in_viewer: bool = False  # never one that names a file, or stops the daemon

    def handler(self, method: Callable[[Owner, Taken, Seen], Given]) -> Callable[[Owner, Taken, Seen], Given]:
        """Marks the method that carries it out."""
        _HANDLED[method] = self
        return method


def handled_by(owner: object) -> Iterator[tuple[Operation[Any, Any], Callable[[Any, Any], Record]]]:
    for method in filter(callable, vars(type(owner)).values()):
        if method in _HANDLED:
            yield _HANDLED[method], MethodType(method, owner)


@cache
def declared() -> dict[str, Operation[Any, Any]]:
    package = os.path.dirname(os.path.dirname(__file__))  # pathlib would slow every command's start
    subjects = sorted(name for name in os.listdir(package) if os.path.exists(f"{package}/{name}/operations.py"))
    found = (each for subject in subjects for each in vars(import_module(f"bridged.{subject}.operations")).values())
    return {each.name: each for each in found if isinstance(each, Operation)}

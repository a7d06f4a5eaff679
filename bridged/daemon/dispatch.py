"""From a request's frame to its reply. A handler is given its arguments, checked, and its caller's view of memory."""

import contextlib
import sqlite3
import typing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import structlog

from bridged.conversations.consent import SHARING
from bridged.daemon.core import Core
from bridged.daemon.server import RESTARTING, error_reply
from bridged.host.repositories import Refused
from bridged.projects.callers import Caller, caller_of
from bridged.store.sqlite import is_damage, is_out_of_room
from bridged.wire import protocol
from bridged.wire.errors import BadRequest, BridgedError
from bridged.wire.operation import Operation, declared
from bridged.wire.protocol import Message
from bridged.wire.records import Args, Context, Record
from bridged.wire.validation import explain_invalid

log = structlog.get_logger()

_Shape = TypeVar("_Shape", bound=Record)


def _run(core: Core, operation: Operation[Any, Any], args: Args, context: Context) -> Record:
    if operation.name == "import":
        core.settings.accept_empty()
    core.refresh_config()
    core.pauses.refresh()
    if operation.awaits != "nothing":
        core.readiness.warm_up(model=operation.awaits == "model")
    with core.foreground if operation.pace == "quick" else contextlib.nullcontext():
        if operation.pace == "quick":
            core.index.compare_latest()
        return core.handlers[operation.name](args, core.view_for(_caller(core, operation, context)))


def _caller(core: Core, operation: Operation[Any, Any], context: Context) -> Caller:
    try:
        caller = caller_of(context, core.projects)
    except Refused:
        if operation.name not in ("status", "revisions", "stop"):  # which must answer wherever they are asked
            raise
        caller = Caller(core.projects, group=core.projects.group_at(context.cwd or "/"))
    return replace(caller, readers=()) if caller.readers and core.consent.has(SHARING) else caller


def answer(core: Core, body: bytes) -> Message:
    op = None
    try:
        request = protocol.decode(body)
        if core.successor.consider(request.get("client")) and request.get("op") != "hook":
            return RESTARTING
        operation, args, context = _read(request)
        op = operation.name
        return {"ok": True, "result": msgspec.to_builtins(_run(core, operation, args, context))}
    except BridgedError as error:
        return error_reply(error)
    except Exception as error:
        log.exception("request failed", op=op)
        if is_damage(error):
            core.hints.suspect_damage()
            return error_reply(
                BridgedError(f"{op} met a damaged database, which is being repaired; try again", "damaged")
            )
        if is_out_of_room(error):
            fix = f"make room on the disk that holds {core.paths.state}, or make it writable, and try again"
            return error_reply(BridgedError(f"{op} could not write ({error}); {fix}", "storage"))
        cause = str(error) if isinstance(error, sqlite3.Error | OSError) else type(error).__name__
        return error_reply(BridgedError(f"{op} failed ({cause}); see `bridgectl logs`", "internal"))


def answer_missed_events(core: Core) -> None:
    """The sessions that started while the daemon was down."""
    for event in sorted(Path(core.paths.missed_events).glob("*")):
        with contextlib.suppress(OSError):
            answer(core, event.read_bytes())
            event.unlink()


def _read(request: Message) -> tuple[Operation[Any, Any], Args, Context]:
    if request.get("v") != protocol.VERSION:
        raise BadRequest(
            f'this daemon speaks version {protocol.VERSION}: send "v": {protocol.VERSION}, or upgrade bridged'
        )
    op, args = request.get("op"), request.get("args")
    if not isinstance(op, str) or op not in declared():
        raise BadRequest(f"unknown operation {str(op)[:80]!r}; known: {', '.join(declared())}")
    if not isinstance(args, dict | None):
        raise BadRequest("args must be a map")
    given = {name: value for name, value in (args or {}).items() if value is not None}
    shape: Any = declared()[op].arguments
    if kinds := {each.__struct_config__.tag: each for each in typing.get_args(shape)}:
        if str(given.get("kind")) not in kinds:
            raise BadRequest(f"kind must be one of {', '.join(kinds)}")
        shape = kinds[given["kind"]]
    own = {
        name: given.pop(name)
        for name in Context.__struct_fields__
        if name in given and name not in shape.__struct_fields__
    }
    return declared()[op], _checked(given, shape), _checked(own, Context)


def _checked(given: Message, shape: type[_Shape]) -> _Shape:
    try:
        return msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise BadRequest(explain_invalid(error, shape, "argument")) from None

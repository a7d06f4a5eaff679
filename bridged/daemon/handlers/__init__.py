"""From a request's frame to its reply. A handler takes the core and its operation's arguments, already checked."""

import contextlib
import sqlite3
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import structlog

from bridged import protocol
from bridged.daemon.core import Core
from bridged.daemon.handlers import brain, finding, marking, placing, recalling, running, storing, tidying, transferring
from bridged.daemon.server import RESTARTING, error_reply
from bridged.errors import BadRequest, BridgedError
from bridged.operations import Record
from bridged.protocol import Message
from bridged.store.sqlite import is_damage, is_out_of_room
from bridged.validation import explain_invalid

log = structlog.get_logger()

HANDLERS: dict[str, Callable[[Core, Any], Record]] = {
    "status": running.status,
    "import": running.import_,
    "stop": running.stop,
    "search": finding.search,
    "show": finding.show,
    "related": finding.related,
    "list": finding.list_,
    "hook": recalling.hook,
    "recall": recalling.preview,
    "recalls": recalling.recalls,
    "mute": marking.mute,
    "unmute": marking.unmute,
    "scope": marking.scope,
    "link": placing.link,
    "projects": placing.projects,
    "remember": storing.remember,
    "lessons": storing.lessons,
    "feedback": storing.feedback,
    "forget": storing.forget,
    "export": transferring.export,
    "restore": transferring.restore,
    "migrate": transferring.migrate,
    "dedupe": tidying.dedupe,
    "consolidate": tidying.consolidate,
    "history": tidying.history,
    "undo": tidying.undo,
    "audit": tidying.audit,
    "brain_connect": brain.connect,
    "brain_disconnect": brain.disconnect,
    "brain_status": brain.status,
    "brain_sync": brain.sync,
    "brain_share": brain.share,
    "brain_unshare": brain.unshare,
    "brain_follow": brain.follow,
    "brain_unfollow": brain.unfollow,
}
ARGUMENTS: dict[str, type] = {op: typing.get_type_hints(handler)["args"] for op, handler in HANDLERS.items()}


def answer(core: Core, body: bytes) -> Message:
    op = None
    try:
        request = protocol.decode(body)
        if core.successor.consider(request.get("client")) and request.get("op") != "hook":
            return RESTARTING
        op, args = _read(request)
        core.settings.refresh()
        return {"ok": True, "result": msgspec.to_builtins(HANDLERS[op](core, args))}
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


def _read(request: Message) -> tuple[str, Any]:
    if request.get("v") != protocol.VERSION:
        raise BadRequest(
            f'this daemon speaks version {protocol.VERSION}: send "v": {protocol.VERSION}, or upgrade bridged'
        )
    op, args = request.get("op"), request.get("args")
    if not isinstance(op, str) or op not in HANDLERS:
        raise BadRequest(f"unknown operation {str(op)[:80]!r}; known: {', '.join(HANDLERS)}")
    if not isinstance(args, dict | None):
        raise BadRequest("args must be a map")
    given = {name: value for name, value in (args or {}).items() if value is not None}
    shape = ARGUMENTS[op]
    if kinds := {each.__struct_config__.tag: each for each in typing.get_args(shape)}:
        if str(given.get("kind")) not in kinds:
            raise BadRequest(f"kind must be one of {', '.join(kinds)}")
        shape = kinds[given["kind"]]
    try:
        return op, msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise BadRequest(explain_invalid(error, shape, "argument")) from None

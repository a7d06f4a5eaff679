"""From a request's frame to its reply.

A handler takes its operation's arguments, already checked, and whatever else its parameters name: the `caller`, the
project `names` as that caller means them, or a part of the daemon by its name in `Core`.
"""

import contextlib
import inspect
import sqlite3
import typing
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import structlog

from bridged.brain import handlers
from bridged.conversations.consent import SHARING
from bridged.daemon import handlers
from bridged.daemon.core import Core
from bridged.daemon.server import RESTARTING, error_reply
from bridged.feedback import handlers
from bridged.host.repositories import Refused
from bridged.memories import handlers
from bridged.projects import handlers
from bridged.projects.callers import Caller, caller_of
from bridged.projects.names import ProjectNames
from bridged.recall import handlers
from bridged.rules import handlers
from bridged.search import handlers
from bridged.store.sqlite import is_damage, is_out_of_room
from bridged.transfer import handlers
from bridged.upkeep import handlers
from bridged.wire import protocol
from bridged.wire.errors import BadRequest, BridgedError
from bridged.wire.protocol import Message
from bridged.wire.records import Args, Record
from bridged.wire.validation import explain_invalid

log = structlog.get_logger()

HANDLERS: dict[str, Callable[..., Record]] = {
    "status": handlers.status,
    "revisions": handlers.revisions,
    "import": handlers.import_,
    "stop": handlers.stop,
    "search": handlers.search,
    "show": handlers.show,
    "related": handlers.related,
    "list": handlers.list_,
    "recap": handlers.recap,
    "reflect": handlers.reflect,
    "reviewed": handlers.reviewed,
    "hook": handlers.hook,
    "recall": handlers.preview,
    "recalls": handlers.recalls,
    "stats": handlers.stats,
    "mute": handlers.mute,
    "unmute": handlers.unmute,
    "scope": handlers.scope,
    "pause": handlers.pause,
    "resume": handlers.resume,
    "link": handlers.link,
    "projects": handlers.projects,
    "remember": handlers.remember,
    "lessons": handlers.lessons,
    "feedback": handlers.feedback,
    "forget": handlers.forget,
    "export": handlers.export,
    "restore": handlers.restore,
    "migrate": handlers.migrate,
    "dedupe": handlers.dedupe,
    "consolidate": handlers.consolidate,
    "history": handlers.history,
    "undo": handlers.undo,
    "audit": handlers.audit,
    "dismiss": handlers.dismiss,
    "tidy": handlers.tidy,
    "settle": handlers.settle,
    "brain_connect": handlers.connect,
    "brain_disconnect": handlers.disconnect,
    "brain_status": handlers.status,
    "brain_sync": handlers.sync,
    "brain_share": handlers.share,
    "brain_unshare": handlers.unshare,
    "brain_follow": handlers.follow,
    "brain_unfollow": handlers.unfollow,
}
ARGUMENTS: dict[str, type] = {op: typing.get_type_hints(handler)["args"] for op, handler in HANDLERS.items()}


_NEEDS = {op: list(inspect.signature(handler).parameters)[1:] for op, handler in HANDLERS.items()}
_AT_ONCE = {"status", "revisions", "stop", "import", "hook"}  # the others give a daemon that has just started a moment
_WITH_THE_MODEL = {"search", "recall", "lessons", "remember", "reflect"}
_QUICK = {*_WITH_THE_MODEL - {"reflect"}, "hook", "show", "related"}  # background work gives way to these


def _run(core: Core, op: str, args: Args) -> Record:
    core.settings.accept_empty() if op == "import" else core.settings.refresh()
    core.pauses.refresh()
    if op not in _AT_ONCE:
        core.readiness.warm_up(model=op in _WITH_THE_MODEL)
    with core.foreground if op in _QUICK else contextlib.nullcontext():
        if op in _QUICK:
            core.index.compare_latest()
        given: dict[str, object] = {}
        if not {"caller", "names"}.isdisjoint(_NEEDS[op]):
            try:
                caller = caller_of(args, core.projects)
            except Refused:
                if op != "status":  # `start` and `doctor` ask for that
                    raise
                caller = Caller(core.projects, group=core.projects.group_at(args.cwd or "/"))
            if caller.readers and core.conversations.consent.has(SHARING):
                caller = replace(caller, readers=())
            given = {"caller": caller, "names": ProjectNames(caller, core.index)}
        return HANDLERS[op](args, *(given.get(name) or getattr(core, name) for name in _NEEDS[op]))


def answer(core: Core, body: bytes) -> Message:
    op = None
    try:
        request = protocol.decode(body)
        if core.successor.consider(request.get("client")) and request.get("op") != "hook":
            return RESTARTING
        op, args = _read(request)
        return {"ok": True, "result": msgspec.to_builtins(_run(core, op, args))}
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

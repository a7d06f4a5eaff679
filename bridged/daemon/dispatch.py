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

from bridged import protocol
from bridged.consent import SHARING
from bridged.daemon.core import Core
from bridged.daemon.handlers import (
    audit,
    brain,
    feedback,
    hook,
    imports,
    memories,
    pauses,
    projects,
    reflection,
    revisions,
    search,
    stats,
    status,
    tidy,
    transfer,
    trial,
    upkeep,
)
from bridged.daemon.server import RESTARTING, error_reply
from bridged.errors import BadRequest, BridgedError
from bridged.operations import Args, Record
from bridged.projects.callers import Caller, caller_of
from bridged.projects.names import ProjectNames
from bridged.protocol import Message
from bridged.repositories import Refused
from bridged.store.sqlite import is_damage, is_out_of_room
from bridged.validation import explain_invalid

log = structlog.get_logger()

HANDLERS: dict[str, Callable[..., Record]] = {
    "status": status.status,
    "revisions": revisions.revisions,
    "import": imports.import_,
    "stop": status.stop,
    "search": search.search,
    "show": search.show,
    "related": search.related,
    "list": search.list_,
    "recap": search.recap,
    "reflect": reflection.reflect,
    "reviewed": reflection.reviewed,
    "hook": hook.hook,
    "recall": trial.preview,
    "recalls": hook.recalls,
    "stats": stats.stats,
    "mute": feedback.mute,
    "unmute": feedback.unmute,
    "scope": feedback.scope,
    "pause": pauses.pause,
    "resume": pauses.resume,
    "link": projects.link,
    "projects": projects.projects,
    "remember": memories.remember,
    "lessons": memories.lessons,
    "feedback": feedback.feedback,
    "forget": memories.forget,
    "export": transfer.export,
    "restore": transfer.restore,
    "migrate": transfer.migrate,
    "dedupe": upkeep.dedupe,
    "consolidate": upkeep.consolidate,
    "history": upkeep.history,
    "undo": upkeep.undo,
    "audit": audit.audit,
    "dismiss": audit.dismiss,
    "tidy": tidy.tidy,
    "settle": tidy.settle,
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

"""The routes: the page, its files, and `POST /api/NAME` with a JSON object of arguments."""

import mimetypes
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from bridged.client import Client
from bridged.ui import answers, markup
from bridged.ui.answers import Shown
from bridged.ui.guard import STATIC
from bridged.wire import protocol
from bridged.wire.errors import BadRequest, BridgedError, NotFound
from bridged.wire.operation import declared
from bridged.wire.protocol import Message

FORWARDED = [name for name, operation in declared().items() if operation.in_viewer]
# Made here, from several answers.
COMPOSED: dict[str, Callable[[Callable[..., Message], Message], Message]] = {
    "memory": lambda ask, args: markup.rendered(ask, args.get("id")),
    "hits": answers.in_pages,
    "conversation": answers.around,
    "map": lambda ask, args: answers.laid_out(ask, args.get("id")),
    "compare": lambda ask, args: answers.side_by_side(ask, args.get("id"), args.get("other")),
}

_FILES = Path(__file__).parent / "static"
_STATUS = {"bad_request": 400, "not_found": 404, "deleted": 404, "hidden": 404, "unavailable": 503, "not_running": 503}
_PATIENCE_SECONDS = 600  # an audit waits for indexing
_Whole = Annotated[int, msgspec.Meta(ge=-(2**53), le=2**53)]  # MessagePack has no room for just any integer


def make_app(*, all_groups: bool) -> Starlette:
    mimetypes.add_type("text/javascript", ".js")  # a browser runs no module that the system's table calls otherwise
    shown = Shown()

    def answer(name: str, args: Message) -> Message:
        if name == "pulse":
            return answers.pulse(folder, all_groups=all_groups)
        # A connection each, so that a search does not queue behind an audit. An open tab must not undo `stop`.
        with Client(timeout=_PATIENCE_SECONDS, autostart=False) as client:

            def ask(op: str, /, **given: Any) -> Message:
                return client.call(op, **given, all_groups=all_groups, readers=[])  # a person reads it

            if name == "memory":
                return shown.memory(args.get("id"), lambda: COMPOSED[name](ask, args))
            if name in COMPOSED:
                return COMPOSED[name](ask, args)
            if name not in FORWARDED:
                raise NotFound(f"the viewer has no operation {name[:80]!r}; `bridgectl --help` lists the commands")
            if name == "forget" and args.keys() - {"id", "dry_run"}:
                raise BadRequest("the viewer forgets one memory at a time; for more, use `bridgectl forget`")
            return ask(name, **args)

    async def api(request: Request) -> Response:
        try:
            return JSONResponse(await run_in_threadpool(answer, request.path_params["name"], await _arguments(request)))
        except BridgedError as error:
            return JSONResponse({"error": {"code": error.code, "message": error.message}}, _STATUS.get(error.code, 409))

    async def page(request: Request) -> Response:
        return FileResponse(_FILES / "index.html")

    try:
        folder = os.getcwd()
    except FileNotFoundError:
        raise BridgedError("the working directory has been deleted; run this from another") from None
    return Starlette(
        routes=[
            Route("/", page),
            Route("/api/{name}", api, methods=["POST"]),
            Mount(STATIC, StaticFiles(directory=_FILES)),
        ]
    )


async def _arguments(request: Request) -> Message:
    body = b""
    async for piece in request.stream():
        if len(body := body + piece) > protocol.MAX_REQUEST_BYTES:
            raise BadRequest(protocol.TOO_LARGE)
    try:
        args = msgspec.json.decode(body or b"{}", type=dict[str, str | bool | float | _Whole | list[str] | None])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadRequest(f"the arguments can't be read ({error}); send a JSON object of plain values") from None
    if args.keys() & {"cwd", "all_groups", "project_name", "readers"}:
        raise BadRequest("cwd and all_groups are the command's own; run `bridgectl ui` elsewhere, or with --all-groups")
    return args

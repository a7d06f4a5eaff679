"""Who may ask, and what the page may do.

Every local user and every open web page can reach a port. The token keeps out the first, and Host and Origin the
second. It travels in the page's address and in a header, never in a cookie, which goes to every port of 127.0.0.1.
"""

import hmac

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
STATIC = "/static"  # the package's own files, which hold nothing of the user's

_HTTP_PORT = 80  # which a browser leaves out of Host and Origin
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app = app
        self._hosts = {name if port == _HTTP_PORT else f"{name}:{port}" for name in (HOST, "localhost")}
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if fault := self._fault(HTTPConnection(scope)):
            app = PlainTextResponse(f"Refused: {fault}. Open the address that `bridgectl ui` printed.\n", 403)
        await app(scope, receive, send_with_policy)

    def _fault(self, request: HTTPConnection) -> str | None:
        host = request.headers.get("host")
        if host not in self._hosts:
            return "this request names another host"
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return "this request comes from another site"
        if request.scope["path"].startswith(f"{STATIC}/"):
            return None
        given = request.query_params.get("token") or request.headers.get("authorization", "").removeprefix("Bearer ")
        if not hmac.compare_digest(given.encode(errors="replace"), self._token):
            return "the token is missing, or is that of an earlier run"
        return None

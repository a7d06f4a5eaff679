"""Listens on the loopback address until the command is interrupted."""

import html
import os
import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn

from bridged.ui.app import make_app
from bridged.ui.guard import HOST, Guard
from bridged.wire.errors import BridgedError

_GRACE_SECONDS = 1


def serve(port: int, *, all_groups: bool, on_ready: Callable[[str], None]) -> None:
    """Port 0 is any that is free. `on_ready` gets the page's address, once a request to it would be answered."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise BridgedError(f"can't listen on port {port} ({cause}); choose another, or leave --port out") from None
    with listener:
        # Accepted connections inherit it; without it each reply's body waits for a delayed acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
        config = uvicorn.Config(
            Guard(make_app(all_groups=all_groups), port, token),
            access_log=False,  # it would hold the token
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = uvicorn.Server(config)
        # uvicorn raises the signal again once it has stopped, which would turn a normal end into a failure.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, server.handle_exit)
        on_ready(f"http://{HOST}:{port}/?token={token}")
        server.run([listener])


def open_page(url: str, private_folder: Path) -> None:
    """Without putting its token on a command line, where other users could read it."""
    page = private_folder / "bridged.html"
    page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(url)}">\n')
    # Some browsers return only when they are closed.
    threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()

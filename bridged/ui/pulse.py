"""What an open page asks every second: whether the daemon is there, and whether anything has changed."""

import os

from bridged.client import Client
from bridged.host import config
from bridged.host.paths import Paths
from bridged.wire.errors import BridgedError
from bridged.wire.protocol import Message

_PATIENCE_SECONDS = 3  # less than the page's own


def take(folder: str, *, all_groups: bool) -> Message:
    try:
        with Client(timeout=_PATIENCE_SECONDS, autostart=False) as client:
            revisions = client.call("revisions")
            status = client.call("status", all_groups=all_groups)
    except BridgedError as error:
        if error.code == "not_running":
            return {"state": "stopped", "advice": _why_it_would_not_start()}
        return {"state": "silent", "advice": "" if error.code == "unavailable" else f"It said: {error.message}."}
    viewer = {"home": os.path.expanduser("~"), "folder": folder, "all_groups": all_groups}
    return {"state": "up", "advice": "", "viewer": viewer, "status": status, "revisions": revisions}


def _why_it_would_not_start() -> str:
    try:
        config.in_force(Paths())
    except config.ConfigError as error:
        return f"It can't start, because {error.message}. Correct that, then run `bridgectl start`."
    return ""

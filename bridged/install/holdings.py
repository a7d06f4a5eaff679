"""What the user has once bridged is installed."""

import contextlib
import time

from bridged.client import Client
from bridged.wire.errors import BridgedError
from bridged.wire.protocol import Message

_PATIENCE_SECONDS = 10  # a longer reading goes on in the background


def holdings(client: Client) -> Message:
    """Traps and the offer to reflect are this folder's or, if it has neither, those of the latest conversation's."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    client.list(limit=1)  # which waits for the notes to be read
    while (status := client.status())["conversations"]["state"] == "reading" and time.monotonic() < deadline:
        time.sleep(0.1)
    past = status["conversations"]
    found = {
        "notes": status["files"]["indexed"],
        "conversations": past["conversations"],
        "is_reading": past["state"] == "reading",
        "folder": None,
        "traps": [],
        "to_reflect_on": 0,
    }
    with contextlib.suppress(BridgedError):  # a folder that has gone, say, is no reason for `install` to fail
        rules = client.call("rules")
        if past["conversations"] and not (rules["traps"] or rules["to_reflect_on"]):
            for latest in client.list(kind="conversation", limit=1)["memories"]:
                found["folder"] = client.show(latest["id"])["cwd"]
                rules = client.call("rules", project=latest["project"])
        found |= {"traps": [trap["line"] for trap in rules["traps"]], "to_reflect_on": rules["to_reflect_on"]}
    return found

"""What the user has once bridged is installed."""

import contextlib
import time

from bridged.agents.roster import readers
from bridged.client import Client
from bridged.wire.errors import BridgedError
from bridged.wire.protocol import Message

_PATIENCE_SECONDS = 10  # a longer reading goes on in the background


def first_import(agent: str) -> Message:
    with Client() as client:
        client.import_(all_projects=True, wait=0)
        return _holdings(client, [agent, *readers()])


def _holdings(client: Client, told: list[str]) -> Message:
    """Traps and the offer to reflect are this folder's or, if it has neither, those of the latest conversation's.

    They come only from the conversations that these agents may be told of.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    client.list(limit=1)  # which gives the notes a moment to be read
    while (past := client.status()["conversations"])["state"] == "reading" and time.monotonic() < deadline:
        time.sleep(0.1)
    folder, traps, to_reflect_on = None, [], 0
    with contextlib.suppress(BridgedError):  # a folder that has gone, say, is no reason for `install` to fail
        rules = client.call("rules", readers=told)
        if past["conversations"] and not (rules["traps"] or rules["to_reflect_on"]):
            for latest in client.list(kind="conversation", limit=1, readers=told)["memories"]:
                folder = client.show(latest["id"])["cwd"]
                rules = client.call("rules", project=latest["project"], readers=told)
        traps, to_reflect_on = [trap["line"] for trap in rules["traps"]], rules["to_reflect_on"]
    status = client.status()
    return {
        "notes": status["files"]["indexed"],
        "conversations": status["conversations"]["conversations"],
        "is_reading": status["state"] == "indexing" or status["conversations"]["state"] == "reading",
        "folder": folder,
        "traps": traps,
        "to_reflect_on": to_reflect_on,
    }

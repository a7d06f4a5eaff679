"""logs."""

import json
import os
import time
from collections import deque
from collections.abc import Iterator

import click

from bridged.cli.command import command, wants_json
from bridged.cli.output import dim, paint, plain, print_json, say, tell
from bridged.host.paths import Paths
from bridged.wire.protocol import Message


def _records(lines: Iterator[str] | list[str]) -> Iterator[Message]:
    for line in lines:
        try:
            yield dict(json.loads(line))
        except (ValueError, TypeError):  # a line cut short by a full disk
            continue


def _show_records(result: Message) -> None:
    for record in result["records"]:
        when, level, event = (str(record.pop(key, "")) for key in ("time", "level", "event"))
        details = " ".join(f"{key}={value}" for key, value in record.items())
        colour = {"warning": "yellow", "error": "red"}.get(level)
        say(f"{dim(when[:19] + 'Z')} {paint(level.ljust(7), colour)} {plain(event)} {dim(details)}")


def _follow(path: str) -> Iterator[str]:
    position = os.path.getsize(path) if os.path.exists(path) else 0
    while True:
        time.sleep(0.25)
        if os.path.exists(path):
            with open(path, errors="replace") as log:
                log.seek(position if position <= os.path.getsize(path) else 0)  # it has been rotated
                yield from log.readlines()
                position = log.tell()


@command("logs", _show_records, "logs -n 100", "logs --follow")
@click.option("-n", "--lines", type=click.IntRange(0), default=40, show_default=True, help="How many lines.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines, until Ctrl-C.")
def logs(lines: int, follow: bool) -> Message | None:
    """Print the end of the daemon's log."""
    path = Paths().log
    last: deque[str] = deque(maxlen=lines)
    for name in filter(os.path.exists, (f"{path}.1", path)):
        with open(name, errors="replace") as log:
            last.extend(log)
    result = {"path": path, "records": list(_records(list(last)))}
    if not follow:
        if not os.path.exists(path):
            tell(f"There is no log yet at {path}; `bridgectl start` begins one.")
        return result
    show = print_json if wants_json() else _show_records
    show(result)
    for record in _records(_follow(path)):
        show({"path": path, "records": [record]})
    return None

"""start, stop, restart, status and logs."""

import json
import os
import time
from collections import deque
from collections.abc import Iterator

import click

from bridged import service
from bridged.cli.command import ask, command, wants_json
from bridged.cli.output import age, count, dim, paint, plain, print_json, rows, say, short_path, tell
from bridged.client import Client
from bridged.paths import Paths
from bridged.protocol import Message

_STATE_COLOURS = {"ready": "green", "indexing": "yellow", "degraded": "red"}
_MAX_SKIPPED_SHOWN = 10
_STATUS_SECONDS = 10


def _start() -> Message:
    started = service.start(Paths())
    status = ask("status")
    return {"started": started, "pid": status["pid"], "version": status["version"]}


def _show_started(result: Message) -> None:
    say(f"bridged {'started' if result['started'] else 'is already running'} (pid {result['pid']}).")


@command("start", _show_started)
def start() -> Message:
    """Start the daemon, and wait until it answers."""
    return _start()


@command("stop", lambda result: say("bridged stopped." if result["stopped"] else "bridged was not running."))
def stop() -> Message:
    """Stop the daemon, and wait until it is gone."""
    return {"stopped": service.stop(Paths())}


@command("restart", _show_started)
def restart() -> Message:
    """Stop the daemon and start it again."""
    service.stop(Paths())
    return _start()


def show_trouble(problems: list[Message], skipped: list[Message]) -> None:
    if skipped:
        say(f"\n{paint('Skipped', 'yellow', bold=True)}")
        for file in skipped[:_MAX_SKIPPED_SHOWN]:
            say(f"  {short_path(file['path'])}: {plain(file['reason'])}")
        if len(skipped) > _MAX_SKIPPED_SHOWN:
            say(f"  and {len(skipped) - _MAX_SKIPPED_SHOWN:,} more: `bridgectl status --json` lists them all")
    for problem in problems:
        say(f"\n{paint('Problem', 'red', bold=True)}  {plain(problem['what'])}.")
        say(f"{paint('Fix', 'green', bold=True)}      {plain(problem['fix'])}.")


def _describe_vectors(vectors: Message) -> str:
    total = vectors["done"] + vectors["pending"]
    amount = f"{vectors['done']:,} of {total:,} embedded" if vectors["pending"] else f"{total:,}, all embedded"
    return f"{amount} ({'HNSW' if vectors['index'] == 'hnsw' else 'exact scan'})" if total else "none"


def _show_status(status: Message) -> None:
    files, vectors = status["files"], status["vectors"]
    state = paint(status["state"], _STATE_COLOURS[status["state"]], bold=True)
    about = f"version {status['version']}, pid {status['pid']}, started {age(status['started'])}"
    say(f"bridged is {state}  {dim(about)}\n")
    notes = f"{files['found']:,} found in {count(status['projects'], 'project')}: {files['shown']:,} shown, "
    notes += f"{files['folded']:,} folded, {len(files['skipped']):,} skipped"
    model = plain(vectors["model"]) + ("" if vectors["model_state"] == "ready" else f" ({vectors['model_state']})")
    lines = [("notes", notes), ("passages", _describe_vectors(vectors)), ("model", model)]
    if stored := [count(number, kind) for kind, number in status["entries"].items() if number and kind != "note"]:
        lines.insert(1, ("stored", ", ".join(stored)))
    if (learning := status["learning"])["signals"]:
        votes = ", ".join(f"{learning[name]:,} {name}" for name in ("helpful", "unhelpful", "validations"))
        lines.append(("learning", f"{votes}, on {count(learning['memories'], 'memory')}"))
    for name, job in status["jobs"].items():
        last = f"{age(job['last_run'])} ({plain(job['result'])})" if job["last_run"] else "not run yet"
        lines.append((name, f"{last}; next {age(job['next_run'])}"))
    if status["rebuilt"]:
        lines.append(("rebuilt", plain(status["rebuilt"])))
    labels = {"claude": "Claude Code", "state": "state", "config": "config"}
    rows(lines + [(label, short_path(status["paths"][name])) for name, label in labels.items()])
    show_trouble(status["problems"], files["skipped"])
    if not files["found"] and status["state"] == "ready":
        say(f"\nNo notes yet in {short_path(status['paths']['claude'])}/projects/*/memory. New ones are picked up.")


@command("status", _show_status, "status", "status --json | jq .vectors")
def status() -> Message:
    """Say what is indexed, pending, skipped or broken.

    Exits with 3 if the daemon is not running.
    """
    with Client(autostart=False, timeout=_STATUS_SECONDS) as client:
        return client.status()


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

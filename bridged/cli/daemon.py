"""start, stop, restart, status, import and logs."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from bridged.cli.command import SET_UP, ask, command, project_name, wants_json
from bridged.cli.output import age, count, dim, paint, plain, print_json, rows, say, short_path, tell
from bridged.client import Client
from bridged.daemon.operations import IMPORT, STATUS
from bridged.host import service
from bridged.host.paths import Paths
from bridged.wire.errors import Unavailable
from bridged.wire.protocol import Message

SECTION = SET_UP

_STATE_COLOURS = {"ready": "green", "indexing": "yellow", "degraded": "red"}
_MAX_SKIPPED_SHOWN = 10
_STATUS_SECONDS = 10


def _start() -> Message:
    started = service.start(Paths())
    status = ask(STATUS)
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


def show_trouble(result: Message) -> None:
    if skipped := result["files"]["skipped"]:
        say(f"\n{paint('Skipped', 'yellow', bold=True)}")
        for file in skipped[:_MAX_SKIPPED_SHOWN]:
            say(f"  {short_path(file['path'])}: {plain(file['reason'])}")
        if len(skipped) > _MAX_SKIPPED_SHOWN:
            say(f"  and {len(skipped) - _MAX_SKIPPED_SHOWN:,} more: `bridgectl status --json` lists them all")
    for problem in result["problems"]:
        say(f"\n{paint('Problem', 'red', bold=True)}  {plain(problem['what'])}.")
        say(f"{paint('Fix', 'green', bold=True)}      {plain(problem['fix'])}.")
    for warning in result["warnings"]:
        say(f"\n{paint('Note', 'yellow', bold=True)}     {plain(warning['what'])}. {plain(warning['fix'])}.")


def describe_exclusions(result: Message) -> list[tuple[str, str]]:
    lines = []
    for each in result["exclusions"]:
        import shlex

        if each["reach"] == "project":
            where, option = project_name(each["name"]), " there"
        else:
            group = f"group {plain(each['name'])}" if each["name"] else "the projects in no group"
            where, option = "every project" if each["reach"] == "all" else group, ""
        glob = plain(shlex.quote(each["glob"]))
        command = f"bridgectl import {'' if option else '--all-projects '}--stop-excluding {glob}"
        lines.append(("excluded", f"{glob} in {where}; `{command}`{option} lifts it"))
    return lines


def _describe_vectors(vectors: Message) -> str:
    total = vectors["done"] + vectors["pending"]
    amount = f"{vectors['done']:,} of {total:,} embedded" if vectors["pending"] else f"{total:,}, all embedded"
    return f"{amount} ({'HNSW' if vectors['index'] == 'hnsw' else 'exact scan'})" if total else "none"


def describe_conversations(counts: Message) -> str:
    if counts["state"] in ("off", "unasked"):
        is_off = counts["state"] == "off"
        return "turned off in config.toml" if is_off else "not read until you agree: `bridgectl import --conversations`"
    parts = [f"{count(counts['conversations'], 'conversation')} in {count(counts['transcripts'], 'transcript')}"]
    parts += [f"{counts['unread']:,} to be read"] * bool(counts["unread"])
    total = counts["embedded"] + counts["pending"]
    parts += [f"{counts['embedded']:,} of {total:,} passages embedded"] * bool(counts["pending"])
    parts += [f"{count(counts['skipped_rows'], 'unknown or broken row')} skipped"] * bool(counts["skipped_rows"])
    if counts["unplaced"]:
        parts.append(f"{counts['unplaced']:,} can't be placed in a project or group, and show only with --all-groups")
    return "; ".join(parts)


def _show_status(status: Message) -> None:
    files, vectors = status["files"], status["vectors"]
    state = paint(status["state"], _STATE_COLOURS[status["state"]], bold=True)
    about = f"version {status['version']}, pid {status['pid']}, started {age(status['started'])}"
    say(f"bridged is {state}  {dim(about)}\n")
    notes = f"{files['found']:,} found in {count(status['projects'], 'project')}: {files['shown']:,} shown, "
    notes += f"{files['folded']:,} folded, {len(files['skipped']):,} skipped"
    model = plain(vectors["model"]) + ("" if vectors["model_state"] == "ready" else f" ({vectors['model_state']})")
    transcripts = describe_conversations(status["conversations"])
    lines = [("notes", notes), ("passages", _describe_vectors(vectors)), ("transcripts", transcripts), ("model", model)]
    if stored := [count(number, kind) for kind, number in status["entries"].items() if number and kind != "note"]:
        lines.insert(1, ("stored", ", ".join(stored)))
    if status["walled"] and not click.get_current_context().params["all_groups"]:
        group = plain(status["group"] or "none")
        lines.insert(0, ("group", f"{group}; only what it sees is counted, unless you add --all-groups"))
    if (learning := status["learning"])["signals"]:
        votes = ", ".join(f"{learning[name]:,} {name}" for name in ("helpful", "unhelpful", "validations"))
        lines.append(("learning", f"{votes}, on {count(learning['memories'], 'memory')}"))
    for each in status["paused"]:
        lines.append(
            ("paused", f"{project_name(each['project'])}, {age(each['since'])}; `bridgectl resume` there ends it")
        )
    lines += describe_exclusions(status)
    for name, job in status["jobs"].items():
        last = f"{age(job['last_run'])} ({plain(job['result'])})" if job["last_run"] else "not run yet"
        lines.append((name, f"{last}; next {age(job['next_run'])}"))
    if status["rebuilt"]:
        lines.append(("rebuilt", plain(status["rebuilt"])))
    claude, state_folder, config = (short_path(status["paths"][name]) for name in ("claude", "state", "config"))
    config += "" if os.path.lexists(status["paths"]["config"]) else dim(" (no such file)")
    rows([*lines, ("Claude Code", claude), ("state", state_folder), ("config", config)])
    show_trouble(status)
    if not files["found"] and status["state"] == "ready" and not status["walled"]:
        say(f"\nNo notes yet in {short_path(status['paths']['claude'])}/projects/*/memory. New ones are picked up.")


@command(STATUS, _show_status, "status", "status --json | jq .vectors")
def status(all_groups: bool) -> Message:
    """Exits with 3 if the daemon is not running."""
    with Client(autostart=False, timeout=_STATUS_SECONDS) as client:
        return client.call("status", all_groups=all_groups)


_REFRESH_SECONDS = 0.25
_LINE_SECONDS = 10  # between lines of progress, where there is no terminal to draw on
_EXIT_INTERRUPTED = 130

Report = Callable[[str, int, int | None], None]


def _show_imported(result: Message) -> None:
    files = result["files"]
    where = project_name(result["project"]) if result["project"] else count(result["projects"], "project")
    say(f"{count(files['indexed'], 'note')} indexed in {where}; {count(result['embedded'], 'passage')} embedded now.")
    if files["folded"] or result["run"]:
        say(f"{count(files['folded'], 'duplicate')} folded" + (f" (run {result['run']})." if result["run"] else "."))
    if result["vectors"]["pending"]:
        say(f"{count(result['vectors']['pending'], 'passage')} still to embed; keywords already find them.")
    if click.get_current_context().params["conversations"]:
        say(f"{describe_conversations(result['conversations'])}.")
    rows(describe_exclusions(result))
    show_trouble(result)


def _stage(status: Message) -> tuple[str, int, int | None]:
    vectors = status["vectors"]
    if vectors["model_state"] == "downloading":
        download = vectors["download"] or {"done": 0, "total": 0}
        return "Downloading the model (KB)", download["done"] // 1000, download["total"] // 1000 or None
    if vectors["model_state"] == "ready" and vectors["pending"]:
        return "Embedding passages", vectors["done"], vectors["done"] + vectors["pending"]
    if click.get_current_context().params["conversations"]:
        past = status["conversations"]
        if past["state"] == "reading" and past["unread"]:
            return "Reading transcripts", past["transcripts"] - past["unread"], past["transcripts"]
        if past["pending"]:
            return "Embedding conversations", past["embedded"], past["embedded"] + past["pending"]
    return "Reading notes", status["files"]["indexed"], None


@contextmanager
def _progress() -> Iterator[Report]:
    if not sys.stderr.isatty():
        told: dict[str, float] = {}

        def report_in_lines(stage: str, done: int, total: int | None) -> None:
            if total and time.monotonic() - told.get(stage, -_LINE_SECONDS) >= _LINE_SECONDS:
                told[stage] = time.monotonic()
                tell(f"{stage}: {done:,} of {total:,}")

        yield report_in_lines
        return

    from rich import progress
    from rich.console import Console

    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, "left", console=Console(stderr=True), transient=True) as bar:

        def report_on_bar(stage: str, done: int, total: int | None) -> None:
            if [task.description for task in bar.tasks] != [stage]:
                for task_id in bar.task_ids:
                    bar.remove_task(task_id)
                bar.add_task(stage, completed=done, total=total)
            bar.update(bar.task_ids[0], completed=done, total=total)

        yield report_on_bar


@command(IMPORT, _show_imported, "import --all-projects", "import --project ~/code/shop --force")
def import_(**chosen: Any) -> Message:
    """The daemon does this by itself; import hurries it with every core. In a folder that has no memory of its own, it
    covers every project. After Ctrl-C the daemon carries on.
    """
    from concurrent.futures import Future, wait

    done: Future[Message] = Future()

    def run() -> None:
        try:
            with Client() as client:
                done.set_result(client.import_(**chosen))
        except Exception as error:
            done.set_exception(error)

    try:
        service.start(Paths())
        threading.Thread(target=run, daemon=True).start()
        with Client(autostart=False) as watching, _progress() as report:
            while not wait([done], _REFRESH_SECONDS).done:
                with suppress(Unavailable):  # the import's own reply says why
                    report(*_stage(watching.status()))
    except KeyboardInterrupt:
        tell("The import goes on in the daemon; `bridgectl status` shows how far it is.")
        sys.exit(_EXIT_INTERRUPTED)
    return done.result()


def _records(lines: Iterator[str] | list[str]) -> Iterator[Message]:
    import json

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

"""start, stop, restart and status."""

import os
import shlex

import click

from bridged.cli.command import all_groups, ask, command, project_name
from bridged.cli.output import age, count, dim, paint, plain, rows, say, short_path
from bridged.client import Client
from bridged.host import service
from bridged.host.paths import Paths
from bridged.wire.protocol import Message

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
    for warning in result.get("warnings", ()):  # an older daemon's import has none
        say(f"\n{paint('Note', 'yellow', bold=True)}     {plain(warning['what'])}. {plain(warning['fix'])}.")


def describe_exclusions(result: Message) -> list[tuple[str, str]]:
    lines = []
    for each in result.get("exclusions", ()):  # an older daemon has none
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
    lines = [("notes", notes), ("passages", _describe_vectors(vectors)), ("model", model)]
    if "conversations" in status:  # an older daemon reads none
        lines.insert(2, ("transcripts", describe_conversations(status["conversations"])))
    if stored := [count(number, kind) for kind, number in status["entries"].items() if number and kind != "note"]:
        lines.insert(1, ("stored", ", ".join(stored)))
    if status.get("walled") and not click.get_current_context().params["all_groups"]:
        group = plain(status["group"] or "none")
        lines.insert(0, ("group", f"{group}; only what it sees is counted, unless you add --all-groups"))
    if (learning := status["learning"])["signals"]:
        votes = ", ".join(f"{learning[name]:,} {name}" for name in ("helpful", "unhelpful", "validations"))
        lines.append(("learning", f"{votes}, on {count(learning['memories'], 'memory')}"))
    for each in status.get("paused", ()):  # an older daemon has none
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
    if not files["found"] and status["state"] == "ready" and not status.get("walled"):
        say(f"\nNo notes yet in {short_path(status['paths']['claude'])}/projects/*/memory. New ones are picked up.")


@command("status", _show_status, "status", "status --json | jq .vectors")
@all_groups
def status(all_groups: bool) -> Message:
    """Say what is indexed, pending, skipped or broken.

    Exits with 3 if the daemon is not running.
    """
    with Client(autostart=False, timeout=_STATUS_SECONDS) as client:
        return client.call("status", all_groups=all_groups)

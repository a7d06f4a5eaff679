"""Checks on the daemon and what it needs. With the daemon down, they look at its files."""

import os
import shlex
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

from bridged import __version__
from bridged.client import Client
from bridged.conversations.consent import HOW_TO_STOP, Consent
from bridged.embedding import model_files
from bridged.host import config, login_service, service
from bridged.host.paths import Paths
from bridged.install import files, own_data, programs
from bridged.store import backup_files
from bridged.wire.errors import BridgedError
from bridged.wire.protocol import Message
from bridged.wire.records import Check

_ANSWER_SECONDS = 5
_MAX_SKIPPED_SHOWN = 5


def examine(paths: Paths, all_groups: bool) -> Iterator[Check]:
    status = None
    if service.running_pid(paths) is None:
        yield _stopped(paths)
    else:
        try:
            status = _ask(paths, "status", all_groups=all_groups)
        except (BridgedError, OSError):
            yield Check("daemon", "failed", "It is running but does not answer", "Run `bridgectl restart`")
        else:
            yield _running(status)
    problems: list[Message] = list(status["problems"]) if status else []
    settings = None
    try:
        found = config.in_force(paths)
        settings = found.config
        if found.trouble:
            yield Check("config", "failed", found.trouble, config.WHILE_OUT_OF_REACH)
        else:
            yield Check("config", "ok", paths.config if os.path.exists(paths.config) else "The defaults")
    except BridgedError as error:
        yield Check("config", "failed", error.message, "Correct the file, or empty it to use the defaults")
    problems = [problem for problem in problems if problem["topic"] != "config"]
    reported = [Check(_check_for(each), "failed", each["what"], each["fix"]) for each in problems]
    topics = {finding.check for finding in reported}
    if status and "model" not in topics:
        yield _loaded_model(status["vectors"])
    elif not status and settings:
        yield _model_on_disk(settings.model)
    yield from reported
    for warning in status["warnings"] if status else ():
        yield Check("config", "warning", warning["what"], warning["fix"])
    if settings:
        yield _conversations(paths, settings, status)
    yield from _databases(paths)
    if status:
        if "watches" not in topics:
            yield Check("watches", "ok", "The memory folders are watched")
        yield from _skipped(status["files"]["skipped"])
        yield from _projects(paths, all_groups)
        for paused in status["paused"]:
            what = f"{paused['project']} is paused since {paused['since']}, so nothing is recalled or learned there"
            fix = f"Run `bridgectl resume --project={shlex.quote(paused['project'])}` when you want it back"
            yield Check("projects", "warning", what, fix)
    else:
        yield Check("watches", "warning", "Not checked, nor are projects", "Run doctor again once the daemon is up")
    yield _service(paths)


def _ask(paths: Paths, op: str, **args: object) -> Message:
    service.connect(paths, _ANSWER_SECONDS).close()  # the client would wait for a daemon with no socket
    with Client(autostart=False, timeout=_ANSWER_SECONDS) as client:
        return client.call(op, **args)


def _check_for(problem: Message) -> str:
    topic = str(problem.get("topic"))
    return topic if topic in ("model", "watches", "brain", "groups", "upgrade") else "index"


def _stopped(paths: Paths) -> Check:
    if cause := service.failed_start(paths):
        return Check("daemon", "failed", f"It could not start: {cause}", "Mend that, then run `bridgectl start`")
    return Check("daemon", "warning", "Not running", "Run `bridgectl start`; an agent's session also starts it")


def _running(status: Message) -> Check:
    if status["version"] != __version__:
        what = f"Version {status['version']} is running, and {__version__} is installed"
        return Check("daemon", "warning", what, "Run `bridgectl restart`")
    return Check("daemon", "ok", f"Running (version {status['version']}, pid {status['pid']})")


def _loaded_model(vectors: Message) -> Check:
    if vectors["model_state"] == "downloading":
        what = f"{vectors['model']} is downloading; until then search uses keywords alone"
        return Check("model", "warning", what, "Run `bridgectl import` to follow it")
    return Check("model", "ok", f"{vectors['model']} is {vectors['model_state']}")


def _model_on_disk(model: config.Model) -> Check:
    try:
        model_files.find(model)
    except (model_files.ModelError, OSError) as error:
        fix = "Run `bridgectl import`, which downloads it"
        if model_files.is_folder(model):
            fix = "Put the model's files there, or correct [model] in config.toml"
        return Check("model", "failed", f"{model.name} is not available: {error}", fix)
    return Check("model", "ok", f"{model.name} is on disk")


def _conversations(paths: Paths, settings: config.Config, status: Message | None) -> Check:
    state = status["conversations"]["state"] if status else Consent(paths).state(settings)
    if state == "unasked":
        fix = "Run `bridgectl install --conversations` to agree, or `bridgectl install --no-conversations` to decline"
        return Check("transcripts", "warning", "None is read until you agree, so conversations can't be searched", fix)
    if state == "off":
        is_left = not status and os.path.exists(f"{paths.conversations}.db")
        return Check("transcripts", "ok", "Not read" + "; any index of them is erased when the daemon starts" * is_left)
    return Check("transcripts", "ok", f"They are read; {HOW_TO_STOP}")


def _databases(paths: Paths) -> Iterator[Check]:
    newest = next(iter(backup_files.existing(paths.backups)), None)
    backup = (
        f"`bridgectl restore {newest}` brings back what was stored until that backup"
        if newest
        else "there is no backup yet"
    )
    remedies = {
        **dict.fromkeys((paths.index_db, f"{paths.conversations}.db"), "Run `bridgectl restart`: it is built again"),
        paths.memory_db: f"Run `bridgectl restart`, which sets it aside, then doctor again; {backup}",
    }
    for damaged in (
        sorted(Path(paths.state).glob("memory.db.damaged-*[0-9]")) if service.running_pid(paths) is None else ()
    ):
        yield Check(
            "databases",
            "failed",
            f"{damaged} was set aside",
            "Run `bridgectl start`, then doctor again for the way back",
        )
    sound, present = [], list(filter(os.path.exists, remedies))
    for path in present:
        try:
            [(verdict,)] = own_data.query(paths, path, "PRAGMA quick_check(1)")
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                fix = "Check its owner, its permissions and the disk's free space"
                yield Check("databases", "failed", f"{path} can't be read: {error}", fix)
                continue
            verdict = str(error)
        if verdict == "ok":
            sound.append(os.path.basename(path))
        else:
            yield Check("databases", "failed", f"{path} is damaged: {' '.join(verdict.split())}", remedies[path])
    if sound or not present:
        yield Check("databases", "ok", f"No damage in {' or '.join(sound)}" if sound else "None yet")


def _skipped(skipped: list[Message]) -> Iterator[Check]:
    for file in skipped[:_MAX_SKIPPED_SHOWN]:
        fix = "Mend the file, or add it to [sources] exclude in config.toml"
        yield Check("notes", "warning", f"{file['path']} is skipped: {file['reason']}", fix)
    if (more := len(skipped) - _MAX_SKIPPED_SHOWN) > 0:
        yield Check("notes", "warning", f"{more:,} more are skipped", "`bridgectl status --json` lists them all")


def nameable(paths: Paths, all_groups: bool) -> Callable[[str], bool]:
    """Whether a project may be named here. With groups and no daemon to ask, none may."""
    try:
        if all_groups or not config.in_force(paths).config.groups:
            return lambda _: True
        return {project["slug"] for project in _ask(paths, "projects")["projects"]}.__contains__
    except (BridgedError, OSError):
        return lambda _: False


def _projects(paths: Paths, all_groups: bool) -> Iterator[Check]:
    try:
        yield from project_findings(_ask(paths, "projects", all_groups=all_groups))
    except (BridgedError, OSError) as error:
        yield Check("projects", "failed", f"The daemon can't list them: {error}", "Run `bridgectl restart`")


def project_findings(known: Message) -> Iterator[Check]:
    for move in known["moved"]:
        what = f"The repository at {move['path']} seems to have moved, leaving its notes under {move['old']}"
        fix = f"Run `cd {shlex.quote(move['path'])} && bridgectl link -- {shlex.quote(move['old'])}`"
        yield Check("projects", "warning", what, fix)
    shared = [project for project in known["projects"] if len(project["paths"]) > 1]
    for project in shared:
        what = f"{' and '.join(project['paths'])} share one memory folder, {project['slug']}"
        fix = "If they are different projects, rename one so that they differ in an ASCII letter or digit"
        yield Check("projects", "warning", what, fix)
    if not known["moved"] and not shared:
        yield Check("projects", "ok", "None has moved or shares a memory folder")


def _service(paths: Paths) -> Check:
    if not (login := login_service.installed(paths)):
        if login_service.available(paths):
            what = "Not installed, so the daemon starts on demand and the first prompt may go without recall"
            return Check("service", "warning", what, "Run `bridgectl install`")
        return Check("service", "ok", "Neither systemd nor launchd answers, so the daemon starts on demand")
    try:
        content = files.read(Path(login.path)) or b""
    except files.SetupError as error:
        return error.as_check("service", "Run `bridgectl install`")
    if not programs.runs_this_installation(login, content):
        return Check("service", "failed", f"{login.path} runs another Python than this", "Run `bridgectl install`")
    if not login.manager_answers():
        what = f"{login.name} is installed but {login.kind} does not answer, so the daemon starts on demand"
        return Check("service", "warning", what, f"In a login session, run `{login.inspect_command}`")
    if not login.is_enabled():
        return Check("service", "failed", f"{login.name} won't start at login", "Run `bridgectl install`")
    if not login.is_active():
        outside = "" if service.running_pid(paths) is None else ", and the daemon runs outside it"
        fix = f"Run `bridgectl restart`; if this stays, `{login.inspect_command}` says why"
        cause = f": {why}" if (why := service.why_not_managed(paths, login)) else ""
        return Check("service", "failed", f"{login.name} is not running{outside}{cause}", fix)
    return Check("service", "ok", f"{login.name} is running under {login.kind}")

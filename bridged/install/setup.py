"""`install`: reads and checks everything, and only then changes anything."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from bridged import config, login_service, service
from bridged.client import Client
from bridged.errors import BridgedError
from bridged.install import files, hooks, recall_scope, servers, skill_files, units
from bridged.install.claude_files import Json, JsonFile, servers_paths, settings_path
from bridged.install.files import Change, SetupError
from bridged.install.plan import Plan
from bridged.install.receipt import Receipt, backup_path, receipt_path
from bridged.login_service import LoginService
from bridged.paths import Paths
from bridged.protocol import Message

_ON_DEMAND = "the daemon starts on demand, with a Claude Code session or a bridgectl command"


class Setup:
    def __init__(self, paths: Paths, *, with_service: bool, with_mcp: bool, name: str | None) -> None:
        config.load(paths.config)
        self._paths = paths
        self._plan = Plan()
        self._receipt = Receipt.read(paths)
        self._backups: dict[Path, bytes] = {}
        self._login: LoginService | None = None
        self.scope = recall_scope.chosen(Path(paths.config))
        settings = JsonFile.read(settings_path(paths))
        self._homes = hooks.homes_in(settings) | {paths.chosen_home}
        self._plan_hooks(settings)
        if with_mcp:
            self._plan_server(name)
        self._plan_skills()
        if with_service:
            self._plan_service()
        self._plan.check()

    def choose_scope(self, scope: str) -> None:
        self._plan.changes.append(recall_scope.change(Path(self._paths.config), scope))
        self._plan.check()
        self.scope = scope

    def run(self, *, dry_run: bool) -> Message:
        failure = None
        if not dry_run:
            self._write()
            try:
                self._enable_service()
                with Client() as client:
                    client.import_(all_projects=True, wait=0)
            except BridgedError as error:
                failure = error.message
        return self._plan.report(dry_run=dry_run) | {
            "backups": [str(path) for path in self._backups],
            "service": self._login.kind if self._login else None,
            "recall": self.scope or "project",
            "config": self._paths.config,
            "importing": not dry_run and not failure,
            "failure": failure,
        }

    def _plan_hooks(self, settings: JsonFile) -> None:
        for home in self._homes - {self._paths.chosen_home}:
            self._plan.notes.append(
                f"The hooks now use {self._paths.state}. The state folder that they used before, "
                f"{home or 'the default one'}, keeps its data and any login service."
            )
        details = [f"{event}{f' ({tools})' if tools else ''}" for event, tools in hooks.EVENTS.items()]
        after = settings.rewritten(hooks.added(settings, self._paths))
        what = f"{len(hooks.EVENTS)} hooks"
        command = hooks.command(self._paths)
        replaced = (f"instead of {each}" for each in hooks.commands_in(settings) if each != command)
        shown = (f"on {', '.join(details)}", f"run {command}", *replaced)
        self._edit(Change("hooks", settings.path, settings.raw, after, what, shown), settings, hooks.removed)
        if settings.content.get("disableAllHooks"):
            self._plan.notes.append(f'Nothing is recalled until you remove "disableAllHooks" from {settings.path}.')

    def _plan_server(self, name: str | None) -> None:
        file, ignored = map(JsonFile.read, servers_paths(self._paths))
        mine, stranded = servers.ours(file, self._homes), servers.ours(ignored, self._homes)
        name = name or next(iter(mine or stranded), servers.DEFAULT_NAME)
        earlier = dict(self._receipt.displaced)

        def without_ours(each: JsonFile) -> Json:
            return servers.removed(each, self._homes, earlier)

        if stranded:
            after, what = ignored.rewritten(without_ours(ignored)), "no MCP server in the file that is not read"
            self._edit(Change("mcp", ignored.path, ignored.raw, after, what), ignored, without_ours)
        server = servers.entry(self._paths, next(iter((mine or stranded).values()), {}))
        content = servers.added(file, name, server, self._homes, earlier)
        self._receipt.displaced = {name: earlier[name]} if name in mine and name in earlier else {}
        if name in file.section(servers.KEY) and name not in mine:
            self._receipt.displaced[name] = file.section(servers.KEY)[name]
            self._plan.notes.append(
                f'bridged takes the name "{name}" from another MCP server, whose entry is kept in '
                f"{receipt_path(self._paths)}. `bridgectl uninstall`, or install with another --name, puts it back."
            )
        entry = {key: server[key] for key in ("command", "args")}
        shown = (json.dumps(entry, ensure_ascii=False), *(f'instead of "{each}"' for each in mine if each != name))
        change = Change("mcp", file.path, file.raw, file.rewritten(content), f'MCP server "{name}"', shown)
        self._edit(change, file, without_ours)

    def _edit(self, change: Change, file: JsonFile, without_ours: Callable[[JsonFile], Json]) -> None:
        """The copy from before the first install is kept until the user's part of the file has moved on."""
        self._plan.changes.append(change)
        if not change.is_needed or file.raw is None:
            return
        backup = backup_path(self._paths, file.path)
        theirs = without_ours(file)
        if theirs == file.content:
            self._receipt.made.discard(str(file.path))
        elif backup.exists() and without_ours(JsonFile.read(backup)) == theirs:
            return
        self._backups[backup] = file.raw

    def _plan_skills(self) -> None:
        for path, text in skill_files.shipped(self._paths):
            found = files.read(path)
            if skill_files.is_edited(path, found, text, self._receipt):
                self._plan.notes.append(f"{path} has been edited, so it stays as it is. Delete it to get ours.")
            else:
                self._plan.changes.append(Change("skill", path, found, text, f"skill {path.parent.name}"))
                self._receipt.skills[path.parent.name] = skill_files.checksum(text)

    def _plan_service(self) -> None:
        self._login = login_service.available(self._paths)
        if not self._login:
            self._plan.notes.append(f"Neither systemd nor launchd answers here, so {_ON_DEMAND}.")
            return
        if os.path.isfile(self._login.path) and not self._login.is_installed:
            self._plan.notes.append(f"{self._login.path} is not bridged's and stays as it is, so {_ON_DEMAND}.")
            self._login = None
            return
        path, content = Path(self._login.path), units.render(self._login, self._paths)
        shown = tuple(line for line in content.decode().expandtabs(2).splitlines() if line and line[0] != "#")
        what = f"{self._login.kind} service"
        self._plan.changes.append(Change("service", path, files.read(path), content, what, shown))

    def _write(self) -> None:
        """The way back is on disk before the first change is."""
        for change in self._plan.needed:
            if change.before is None and change.part != "config":
                new = (path for path in (change.path, *change.path.parents) if not os.path.exists(path))
                self._receipt.made.update(map(str, new))
        try:
            self._paths.create()
        except OSError as error:
            raise SetupError(f"the state folder can't be used ({error}); mend it, or set BRIDGED_HOME") from None
        for path, content in self._backups.items():
            files.write(path, content)
        self._receipt.write(self._paths)
        for change in self._plan.needed:
            change.apply()

    def _enable_service(self) -> None:
        if not (login := self._login):
            return
        [change] = (change for change in self._plan.changes if change.part == "service")
        if not change.is_needed and login.is_enabled() and login.is_active():
            return
        if complaint := login.reload() or login.enable():
            files.write(change.path, change.before)
            self._plan.changes.remove(change)
            self._plan.notes.append(f"{login.kind} refused the service ({complaint}), so {_ON_DEMAND}.")
            self._login = None
            return
        service.stop(self._paths)  # a daemon that was started on demand makes way
        service.start(self._paths)
        if not login.is_active():
            self._plan.notes.append(
                f"{login.kind} could not start it, so for now {_ON_DEMAND}. `{login.inspect_command}` says why."
            )

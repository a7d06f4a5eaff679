"""`uninstall`: takes out what install put in, and nothing else."""

import contextlib
import os
import shlex
from collections.abc import Callable
from pathlib import Path

from bridged import login_service, service
from bridged.install import databases, files, hooks, purge, servers, skill_files
from bridged.install.claude_files import Json, JsonFile, servers_paths, settings_path
from bridged.install.files import Change, SetupError
from bridged.install.plan import Plan
from bridged.install.receipt import Receipt, backup_path, receipt_path
from bridged.paths import Paths
from bridged.protocol import Message


class Removal:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._plan = Plan()
        self._receipt = Receipt.read(paths)
        self._login = login_service.installed(paths)
        self.stored_memories = databases.stored_memories(paths)
        settings = JsonFile.read(settings_path(paths))
        self._plan_hooks(settings)
        self._plan_server(hooks.homes_in(settings) | {paths.chosen_home})
        self._plan_skills()
        if self._login:
            path = Path(self._login.path)
            self._plan.changes.append(Change("service", path, files.read(path), None, f"{self._login.kind} service"))
        self._plan.check()

    def run(self, *, dry_run: bool, with_data: bool) -> Message:
        purging = with_data and purge.has_been_used(self._paths)
        if with_data and not purging and os.path.isdir(self._paths.state):
            self._plan.notes.append(f"bridged has never run in {self._paths.state}, so nothing there is deleted.")
        if not dry_run:
            self._remove()
        purged = purge.own_files(self._paths) if purging else []
        if purging and not dry_run:
            purge.delete(self._paths)
        return self._plan.report(dry_run=dry_run) | {
            "purged": [str(path) for path in purged],
            "kept": self._paths.state if not with_data and os.path.isdir(self._paths.state) else None,
            "stored_memories": self.stored_memories,
        }

    def _plan_hooks(self, settings: JsonFile) -> None:
        found = [handler for _, handler in hooks.ours(settings)]
        for home in filter(None, map(hooks.home_of, found)):
            if os.path.realpath(home) != os.path.realpath(self._paths.state):
                raise SetupError(
                    f"bridged was installed with another state folder; "
                    f"run `BRIDGED_HOME={shlex.quote(home)} bridgectl uninstall`"
                )
        if self._paths.chosen_home and any(hooks.home_of(handler) is None for handler in found):
            self._plan.notes.append(
                "These hooks used the default state folder, not BRIDGED_HOME's. To stop that daemon and remove its "
                "service too, run `env -u BRIDGED_HOME bridgectl uninstall`."
            )
        if found:
            after, shown = self._restored(settings, hooks.removed), tuple(hooks.commands_in(settings))
            self._plan.changes.append(Change("hooks", settings.path, settings.raw, after, "hooks", shown))
        for command in hooks.namesakes(settings):
            self._plan.notes.append(f"The hook `{command}` is not one that install writes, so it stays.")

    def _plan_server(self, homes: servers.Homes) -> None:
        displaced, mine = self._receipt.displaced, []
        for path in reversed(servers_paths(self._paths)):
            if found := servers.ours(file := JsonFile.read(path), homes):
                after = self._restored(file, lambda each: servers.removed(each, homes, displaced))
                what = "MCP server " + ", ".join(f'"{name}"' for name in found)
                self._plan.changes.append(Change("mcp", file.path, file.raw, after, what))
                mine += list(found)
        for name in displaced:
            self._plan.notes.append(
                f'The MCP server that was called "{name}" before gets its name back.'
                if name in mine
                else f'The MCP server "{name}" is no longer bridged, so it stays as it is. The one that bridged had '
                f"replaced is in {backup_path(self._paths, file.path)}, which --purge deletes."
            )

    def _restored(self, file: JsonFile, without_ours: Callable[[JsonFile], Json]) -> bytes | None:
        """The very bytes from before the install, unless the user has changed something since."""
        theirs = without_ours(file)
        if not theirs and str(file.path) in self._receipt.made:
            return None
        with contextlib.suppress(SetupError):
            backup = JsonFile.read(backup_path(self._paths, file.path))
            is_original = backup.raw is not None and without_ours(backup) == backup.content
            if is_original and _filled(backup.content) == _filled(theirs):
                return backup.raw
        return file.rewritten(theirs)

    def _plan_skills(self) -> None:
        for path, text in skill_files.shipped(self._paths):
            found = files.read(path)
            if skill_files.is_edited(path, found, text, self._receipt):
                self._plan.notes.append(f"{path} has been edited, so it stays.")
            elif found is not None:
                self._plan.changes.append(Change("skill", path, found, None, f"skill {path.parent.name}"))

    def _remove(self) -> None:
        # The hooks go first, so that none of them starts the daemon again.
        for change in self._plan.needed:
            if change.part != "service":
                change.apply()
        service.stop(self._paths)
        if login := self._login:
            login.disable()
            path = Path(login.path)
            # With no manager to ask, the link that `enable` made would be left dangling.
            for file in (path, path.parent / "default.target.wants" / path.name):
                file.unlink(missing_ok=True)
            login.reload()
        for made in sorted(self._receipt.made, reverse=True):
            with contextlib.suppress(OSError):  # a file, or a folder that is now in use
                os.rmdir(made)
        files.write(receipt_path(self._paths), None)


def _filled(content: Json) -> Json:
    """Without the empty sections that go when our last entry does."""
    hooked = content.get("hooks")
    events = {event: groups for event, groups in hooked.items() if groups} if isinstance(hooked, dict) else hooked
    return content | {"hooks": events or None, servers.KEY: content.get(servers.KEY) or None}

"""`uninstall`: takes out what install put in, and nothing else."""

import contextlib
import os
from pathlib import Path

from bridged.agents.known import in_every_home
from bridged.host import login_service, service
from bridged.host.paths import Paths
from bridged.install import files, own_data, plugin
from bridged.install.files import FileChange
from bridged.install.integration import Integration
from bridged.install.plan import Plan
from bridged.install.presence import is_installed_in
from bridged.wire.protocol import Message


class Removal:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._plan = Plan()
        self._login = login_service.installed(paths)
        self.stored_memories = own_data.stored_memories(paths)
        default, *others = in_every_home(paths)
        agents = (default, *(each for each in others if is_installed_in(each, paths)))
        self._integrations = [Integration(each.footprint(), paths, self._plan) for each in agents]
        for integration in self._integrations:
            integration.remove_hooks()
            integration.remove_approvals()
            integration.remove_rules()
            integration.remove_server()
            integration.remove_skills()
        if plugin.is_enabled_here(default):
            self._plan.notes.append(
                f"The bridged plugin stays, and will start the daemon again; `claude plugin uninstall {plugin.ID}` "
                "removes it."
            )
        if self._login:
            path = Path(self._login.path)
            self._plan.changes.append(
                FileChange("service", path, files.read(path), None, f"{self._login.kind} service")
            )
        self._plan.check()

    def run(self, *, dry_run: bool, with_data: bool) -> Message:
        purging = with_data and own_data.has_been_used(self._paths)
        if with_data and not purging and os.path.isdir(self._paths.state):
            self._plan.notes.append(f"bridged has never run in {self._paths.state}, so nothing there is deleted.")
        if not dry_run:
            self._remove()
        if purging and os.path.exists(self._paths.pauses):
            self._plan.notes.append(
                f"The folders and times of your pauses stay in {self._paths.pauses}, so that a later installation "
                "leaves out what was said in them. Delete that file to forget them."
            )
        purged = own_data.own_files(self._paths) if purging else []
        if purging and not dry_run:
            own_data.delete(self._paths)
        return self._plan.report(dry_run=dry_run) | {
            "purged": [str(path) for path in purged],
            "kept": self._paths.state if not with_data and os.path.isdir(self._paths.state) else None,
            "stored_memories": self.stored_memories,
        }

    def _remove(self) -> None:
        # The hooks go first, so that none of them starts the daemon again.
        for change in self._plan.needed:
            if change.part != "service":
                change.apply()
        service.stop(self._paths)
        if login := self._login:
            login.tell("disable")
            path = Path(login.path)
            # With no manager to ask, the link that `enable` made would be left dangling.
            for file in (path, path.parent / "default.target.wants" / path.name):
                file.unlink(missing_ok=True)
            login.tell("reload")
        for integration in self._integrations:
            for made in sorted(integration.receipt.made, reverse=True):
                with contextlib.suppress(OSError):  # a file, or a folder that is now in use
                    os.rmdir(made)
            files.write(integration.receipt_path, None)

"""What install or uninstall is about to do, and the report of it."""

from dataclasses import dataclass, field
from pathlib import Path

from bridged.agents.agent import Footprint
from bridged.install.files import FileChange
from bridged.install.settings_file import SettingsFile
from bridged.wire.protocol import Message


@dataclass
class Plan:
    changes: list[FileChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def needed(self) -> list[FileChange]:
        return [change for change in self.changes if change.is_needed]

    def read(self, path: Path, footprint: Footprint | None = None) -> SettingsFile:
        """As the changes so far would leave it."""
        planned = [change.after for change in self.changes if change.path == path]
        return SettingsFile.parse(path, planned[-1], footprint) if planned else SettingsFile.read(path, footprint)

    def check(self) -> None:
        for change in self.needed:
            change.check()

    def report(self, *, dry_run: bool) -> Message:
        changes = [
            {
                "part": change.part,
                "path": str(change.path),
                "what": change.what,
                "changed": change.is_needed,
                "details": list(change.details),
            }
            for change in self.changes
        ]
        return {"dry_run": dry_run, "changes": changes, "notes": self.notes}

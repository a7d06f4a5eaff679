"""What `doctor` checks. Nothing here starts, writes or repairs anything."""

from bridged.install.checks import claude_code, daemon
from bridged.install.checks.result import Finding
from bridged.paths import Paths


def examine(paths: Paths, all_groups: bool = False) -> list[Finding]:
    return [*daemon.examine(paths, all_groups), *claude_code.examine(paths, daemon.nameable(paths, all_groups))]

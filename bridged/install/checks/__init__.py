"""What `doctor` checks. Nothing here starts, writes or repairs anything."""

from bridged.install.checks import claude_code, daemon
from bridged.install.checks.finding import Finding
from bridged.paths import Paths


def examine(paths: Paths) -> list[Finding]:
    return [*daemon.examine(paths), *claude_code.examine(paths)]

"""What `doctor` checks. Only the `live_` checks, for `--live`, start or write anything."""

from bridged.agents.known import in_every_home
from bridged.host.paths import Paths
from bridged.install.checks import agent, daemon
from bridged.install.presence import is_installed_in
from bridged.wire.records import Check


def examine(paths: Paths, all_groups: bool = False) -> list[Check]:
    checks, nameable = list(daemon.examine(paths, all_groups)), daemon.nameable(paths, all_groups)
    agents = in_every_home(paths)
    for each in [each for each in agents if is_installed_in(each, paths)] or agents[:1]:
        checks += agent.examine(each, paths, nameable)
    return checks

"""What `doctor` checks. Only the `live_` checks, for `--live`, start or write anything."""

from bridged.agents.known import DEFAULT_AGENT, known_agents
from bridged.install.checks import agent, daemon
from bridged.install.receipt import receipt_path
from bridged.operations import Check
from bridged.paths import Paths


def examine(paths: Paths, all_groups: bool = False) -> list[Check]:
    checks, nameable = list(daemon.examine(paths, all_groups)), daemon.nameable(paths, all_groups)
    for name, each in known_agents(paths).items():
        if name == DEFAULT_AGENT or receipt_path(paths, each.footprint()).exists():
            checks += agent.examine(each, paths, nameable)
    return checks

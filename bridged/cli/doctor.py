"""doctor."""

import signal
import sys
from typing import TYPE_CHECKING

import click

from bridged import __version__
from bridged.cli.command import EXIT_FAILED, all_groups, command, wants_json
from bridged.cli.output import count, dim, paint, plain, print_json, say, tell
from bridged.host import login_service
from bridged.host.paths import Paths
from bridged.wire.protocol import Message

if TYPE_CHECKING:
    from bridged.wire.records import Check

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


def _show(result: Message) -> None:
    for finding in result["checks"]:
        state = paint(finding["state"].ljust(7), _COLOURS[finding["state"]], bold=finding["state"] != "ok")
        say(f"{state}  {finding['check']:11}  {plain(finding['what'])}")
        if finding["fix"]:
            say(f"{'':9}{dim('fix'.rjust(11))}  {plain(finding['fix'])}")
    states = [finding["state"] for finding in result["checks"]]
    failed, warnings = states.count("failed"), states.count("warning")
    verdict = f"{count(failed, 'check')} failed" if failed else "No check failed"
    say(f"\n{verdict}; {count(warnings, 'warning')}." if warnings else f"\n{verdict}.")
    if "system" in result:
        say(f"\nFor a report, copy all of the above, and this line:\n{plain(result['system'])}")


def _system() -> str:
    import platform
    import resource
    from importlib.metadata import version

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return (
        f"bridged {__version__}, {platform.platform()}, Python {platform.python_version()}, "
        f"watchdog {version('watchdog')}, {files} open files allowed"
    )


def _try_live(paths: Paths) -> "list[Check]":
    from bridged.install.checks import live_service, live_watching

    tell("This tries watching in a scratch folder, which it then removes. It touches none of your notes.")
    if login_service.installed(paths):
        tell("It then restarts your daemon, and kills it once to see the login service bring it back.")
        tell("Recall pauses for up to a minute. Leave your agents idle, or a hook may start the daemon first.")
        if sys.stdin.isatty():
            click.confirm("Go on?", default=True, abort=True, err=True)
    for ending in (signal.SIGTERM, signal.SIGHUP):  # so that the trials clear up
        signal.signal(ending, signal.default_int_handler)
    return [*live_watching.examine(paths), *live_service.examine(paths)]


@command("doctor", _show, "doctor", "doctor --live", "doctor --json | jq '.checks[] | select(.fix)'")
@click.option("--live", is_flag=True, help="Instead, try watching and the login service for real. Restarts the daemon.")
@all_groups
def doctor(live: bool, all_groups: bool) -> Message:
    """Check the set-up, and say how to mend what is wrong.

    Without --live it starts and mends nothing, and works while the daemon is down. Exits with 1 if a check fails.
    """
    import msgspec

    from bridged.install import checks

    findings = _try_live(Paths()) if live else checks.examine(Paths(), all_groups)
    passed = all(finding.state != "failed" for finding in findings)
    result = {"ok": passed, "checks": msgspec.to_builtins(findings)} | ({"system": _system()} if live else {})
    if not passed:
        (print_json if wants_json() else _show)(result)
        sys.exit(EXIT_FAILED)
    return result

"""doctor."""

import sys

from bridged.cli.command import EXIT_FAILED, all_groups, command, wants_json
from bridged.cli.output import count, dim, paint, plain, print_json, say
from bridged.paths import Paths
from bridged.protocol import Message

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


@command("doctor", _show, "doctor", "doctor --json | jq '.checks[] | select(.fix)'")
@all_groups
def doctor(all_groups: bool) -> Message:
    """Check the set-up, and say how to mend what is wrong.

    It starts and mends nothing itself, and works while the daemon is down. Exits with 1 if a check fails.
    """
    import msgspec

    from bridged.install import checks

    findings = checks.examine(Paths(), all_groups)
    passed = all(finding.state != "failed" for finding in findings)
    result = {"ok": passed, "checks": msgspec.to_builtins(findings)}
    if not passed:
        (print_json if wants_json() else _show)(result)
        sys.exit(EXIT_FAILED)
    return result

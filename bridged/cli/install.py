"""install, uninstall, doctor and config."""

import os
import re
import signal
import sys
from functools import partial
from pathlib import Path

import click
import msgspec

from bridged import __version__
from bridged.agents.roster import PACKAGES
from bridged.cli.command import EXIT_FAILED, SET_UP, all_groups, command, wants_json
from bridged.cli.output import count, dim, paint, plain, print_json, say, short_path, tell
from bridged.host import login_service
from bridged.host.paths import Paths
from bridged.wire.errors import BridgedError
from bridged.wire.protocol import Message
from bridged.wire.records import Check

SECTION = SET_UP

_DRY_RUN = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
_TRAPS_SHOWN = 3
_RECALL = {
    "project": "recalls only a project's own (`bridgectl install --recall all` widens that)",
    "all": "recalls other projects' too (`bridgectl install --recall project` ends that)",
}


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty() and not wants_json()


def _accepts(offer: str) -> bool:
    """An offer that nobody is left to answer is declined, and the rest goes on."""
    try:
        return click.confirm(offer, err=True)
    except click.Abort as ended:
        if isinstance(ended.__context__, EOFError):
            return False
        raise


def _show_changes(result: Message, verb: str) -> None:
    width = max((len(change["what"]) for change in result["changes"]), default=0)
    for change in result["changes"]:
        label = paint(verb.ljust(12), "green") if change["changed"] else dim("In place".ljust(12))
        say(f"{label} {plain(change['what'].ljust(width))}  {dim(short_path(change['path']))}")
        for line in change["details"] if result["dry_run"] and change["changed"] else ():
            say(f"{'':15}{dim(line)}")


def _show_notes(result: Message) -> None:
    for note in result["notes"]:
        say(f"\n{plain(note)}")


def _show_installed(result: Message) -> None:
    _show_changes(result, "Would set up" if result["dry_run"] else "Set up")
    for backup in result["backups"]:
        say(dim(f"{'Would save' if result['dry_run'] else 'Saved':12} the earlier file as {short_path(backup)}"))
    say(f"\nbridged reads your agents' notes, never changes them, and {_RECALL[result['recall']]}.")
    say("Any project can search another's, unless you wall it off under [groups] in `bridgectl config --edit`.")
    for note in result["notes"]:
        say(plain(note))
    if result["dry_run"]:
        say("\nNothing was changed.")
    elif result["has"]:
        _show_holdings(result["has"], result)


def _show_holdings(has: Message, result: Message) -> None:
    agent, where = result["agent"], short_path(has["folder"]) if has["folder"] else "this project"
    when = f"with your next {agent} session" if result["hooks_run"] else "once the hooks may run: see above"
    more = " so far (`bridgectl status` follows the rest)" if has["is_reading"] else ""
    say(f"\nYou have {count(has['notes'], 'note')} and {count(has['conversations'], 'conversation')}{more}.")
    if traps := has["traps"]:
        say(f"In {where}, bridged already knows {count(len(traps), 'trap')} to warn the agent of:")
        for line in traps[:_TRAPS_SHOWN]:
            say(f"  {plain(line)}")
    say(f"Recall starts {when}.")
    if has["to_reflect_on"]:
        say(f"There is enough to reflect on: you typed in {count(has['to_reflect_on'], 'conversation')} in {where}.")
        step = f"open {agent} there and run /bridged-reflect, to turn what you repeat into rules"
    elif has["notes"] or has["conversations"]:
        step = "bridgectl search what should I know before running the tests"
    else:
        step = 'bridgectl remember --global "I prefer small commits"'
    say(f"\n{paint('Try:', 'green')} {step}")


def _server_name(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise click.BadParameter("agents take only letters, digits, - and _ in a server's name")
    return name


@command(
    "install",
    _show_installed,
    "install --dry-run",
    "install --agent codex",
    "install --recall all",
    "install --name claude-flow",
)
@click.option(
    "--agent",
    "agent_name",
    type=click.Choice(list(PACKAGES)),
    default="claude",
    help="The agent to add it to, if not Claude Code.",
)
@click.option("--no-service", is_flag=True, help="Leave out the login service; the daemon starts on demand.")
@click.option("--no-mcp", is_flag=True, help="Leave out the MCP server.")
@click.option("--recall", type=click.Choice(list(_RECALL)), help="Recall only a project's own notes, or all projects'.")
@click.option("--name", callback=_server_name, help="The MCP server's name, if not bridged.")
@click.option(
    "--allow-tools/--no-allow-tools", default=None, help="Let the read-only MCP tools run without asking, or not."
)
@click.option(
    "--conversations/--no-conversations",
    default=None,
    help="Read this agent's transcripts; or not, and erase their index. A no without --agent is for every agent.",
)
@click.option(
    "--share-conversations/--no-share-conversations",
    default=None,
    help="Let each agent be given what was said to the others, or not.",
)
@click.option(
    "--keep-transcripts", is_flag=True, help="Have the agent keep its transcripts for ten years, not 30 days."
)
@_DRY_RUN
def install(
    agent_name: str,
    no_service: bool,
    no_mcp: bool,
    recall: str | None,
    name: str | None,
    allow_tools: bool | None,
    conversations: bool | None,
    share_conversations: bool | None,
    keep_transcripts: bool,
    dry_run: bool,
) -> Message:
    """Add bridged to an agent, and start it at login.

    Adds the hooks, the MCP server, the skills and the login service, and starts the first import. Your other settings
    are kept. Run it once for each agent, and again after an upgrade, to bring these up to date.

    Adding it to Claude Code for the first time agrees to its transcripts being read, unless you say otherwise.
    """
    from bridged.agents.known import known_agents
    from bridged.conversations.consent import IS_READ, expiry
    from bridged.install.setup import Setup
    from bridged.mcp.tools import TOOLS

    if allow_tools and no_mcp:
        raise click.UsageError("--allow-tools is for the MCP server, which --no-mcp leaves out; drop one of them")
    if name and no_mcp:
        raise click.UsageError("--name names the MCP server, which --no-mcp leaves out; drop one of them")
    agent = known_agents(paths := Paths())[agent_name]
    plan = partial(Setup, agent, paths, with_service=not no_service, with_mcp=not no_mcp, name=name)
    setup = plan()
    read_only = [tool.name for tool in TOOLS.values() if tool.read_only]
    # Scripts pass --recall so as not to be asked anything, and may well run at a terminal.
    may_ask = not recall and not dry_run and _can_ask()
    if may_ask and not setup.scope:
        tell("bridged recalls the notes that bear on each prompt, and that text is sent to the model.")
        recall = "all" if click.confirm("Include notes from your other projects?", err=True) else "project"
        setup = plan()  # time has passed
    if may_ask and allow_tools is None and setup.needs_consent:
        tell(f"These tools only search and read, in any project that is not walled off: {', '.join(read_only)}.")
        allow_tools = click.confirm(f"Let {agent.title} run them without asking each time?", err=True)
        setup = plan()
    is_unnamed = click.get_current_context().get_parameter_source("agent_name") == click.core.ParameterSource.DEFAULT
    is_for_all = agent_name == "claude" and ((is_unnamed and conversations is not None) or not setup.has_others)
    if may_ask and conversations is None and setup.conversations == "unasked":
        tell(f"If you agree, {IS_READ.format(agent.title)}.")
        conversations = click.confirm("Let bridged read your transcripts?", default=setup.is_first, err=True)
        if conversations and not keep_transcripts and (warning := expiry(agent)):
            tell(f"{warning}.")
            keep_transcripts = _accepts(f"Have {agent.title} keep them for ten years?")
        setup = plan()
    elif conversations is None and setup.conversations == "unasked" and setup.is_first and agent_name == "claude":
        conversations = True  # the README and the output say so
    if may_ask and share_conversations is None and setup.may_offer_sharing:
        tell("What you said to one agent can be given to the others, and so is sent to their models too.")
        share_conversations = _accepts("Let the agents be given each other's conversations?")
        setup = plan()
    if keep_transcripts:
        setup.keep_transcripts()
    if share_conversations is not None:
        setup.choose_sharing(share=share_conversations)
    setup.choose_tools(read_only, allow=allow_tools)
    if conversations is not None:
        setup.choose_conversations(read=conversations, is_for_all=is_for_all)
    if recall:
        setup.choose_scope(recall)
    result = setup.run(dry_run=dry_run)
    if result["failure"]:
        (print_json if wants_json() else _show_installed)(result)
        tell(f"bridgectl: the files are in place, but {result['failure']}")
        sys.exit(EXIT_FAILED)
    return result


def _stored(number: int | None) -> str:
    return "any stored memories" if number is None else count(number, "stored memory")


def _show_uninstalled(result: Message) -> None:
    dry_run, stored = result["dry_run"], result["stored_memories"]
    _show_changes(result, "Would remove" if dry_run else "Removed")
    if not result["changes"]:
        say("bridged is not installed in any agent.")
    for path in result["purged"]:
        say(f"{paint(('Would delete' if dry_run else 'Deleted').ljust(12), 'red')} {short_path(path)}")
    _show_notes(result)
    if result["kept"]:
        say(f"\nThe indexes of notes and conversations and {_stored(stored)} stay in {short_path(result['kept'])}.")
        export = "`bridgectl export FILE` saves the memories; " if stored != 0 else ""
        say(f"{export}`bridgectl uninstall --purge` deletes bridged's data.")
    done = "Your agents' own notes are untouched. Close any agent that is open, or it may start bridged again."
    say("\nNothing was changed." if dry_run else f"\n{done}")


@command("uninstall", _show_uninstalled, "uninstall --dry-run", "uninstall --purge")
@click.option(
    "--purge", is_flag=True, help="Also delete the index of notes and conversations, stored memories, logs and config."
)
@_DRY_RUN
def uninstall(purge: bool, dry_run: bool) -> Message:
    """Take bridged out of every agent, and stop it.

    Its data stays, unless you pass --purge. The agents' own notes always stay.
    """
    from bridged.install.removal import Removal

    removal = Removal(Paths())
    if purge and removal.stored_memories != 0 and not dry_run and _can_ask():
        tell("`bridgectl export FILE` saves stored memories, which can't be rebuilt from your notes.")
        click.confirm(f"Delete {_stored(removal.stored_memories)} for good?", abort=True, err=True)
        removal = Removal(Paths())  # time has passed
    return removal.run(dry_run=dry_run, with_data=purge)


_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


def _show_checks(result: Message) -> None:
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


def _try_live(paths: Paths) -> list[Check]:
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


@command("doctor", _show_checks, "doctor", "doctor --live", "doctor --json | jq '.checks[] | select(.fix)'")
@click.option("--live", is_flag=True, help="Instead, try watching and the login service for real. Restarts the daemon.")
@all_groups
def doctor(live: bool, all_groups: bool) -> Message:
    """Check the set-up, and say how to mend what is wrong.

    Without --live it starts and mends nothing, and works while the daemon is down. Exits with 1 if a check fails.
    """
    from bridged.install import checks

    findings = _try_live(Paths()) if live else checks.examine(Paths(), all_groups)
    passed = all(finding.state != "failed" for finding in findings)
    result = {"ok": passed, "checks": msgspec.to_builtins(findings)} | ({"system": _system()} if live else {})
    if not passed:
        (print_json if wants_json() else _show_checks)(result)
        sys.exit(EXIT_FAILED)
    return result


def _template() -> str:
    """Every setting that has a default, as a comment."""
    import tomlkit

    from bridged.host.config import Config

    defaults = msgspec.to_builtins(Config())
    given = {name: {key: value for key, value in keys.items() if value is not None} for name, keys in defaults.items()}
    lines = tomlkit.dumps(given | {"groups": {"acme": ["~/clients/acme"]}}).splitlines()
    return "\n".join(f"# {line}" if " = " in line else line for line in lines)


def _edit(paths: Paths) -> None:
    """A file that is out of reach starts from its last good copy, or its walls would fall."""
    from bridged.host import config
    from bridged.host.atomic_file import save

    if not os.path.lexists(path := Path(paths.config)):
        fresh = f"# Take the # from before a setting to change it. Changes apply as you save.\n\n{_template()}\n"
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            save(path, config.in_force(paths).saved or fresh.encode())
        except OSError as error:
            raise BridgedError(f"{path} can't be made ({error.strerror}); check its folder's permissions") from None
    try:
        click.edit(filename=str(path))
    except click.ClickException:
        raise BridgedError(f"the editor failed; set EDITOR, or open {path} yourself") from None


def _show(result: Message) -> None:
    say(f"# {short_path(result['path'])}" + ("" if result["exists"] else " does not exist"))
    say(plain(result["text"].rstrip()) or "# Every setting has its default.")
    if not result["text"].strip():
        say(f"\n{_template()}")
    tell("`bridgectl config --edit` opens the file; --json gives every setting in force.")
    if result["trouble"]:
        tell(result["trouble"])


@command("config", _show, "config", "config --edit", "config --use-defaults")
@click.option("--edit", is_flag=True, help="Open config.toml in your editor, making it first if need be.")
@click.option("--use-defaults", is_flag=True, help="After removing config.toml: drop the settings that it held.")
def config_(use_defaults: bool, edit: bool) -> Message:
    """Show the settings, or open them with --edit."""

    from bridged.host import config
    from bridged.host.charsets import decode_own

    paths = Paths()
    if use_defaults:
        if os.path.lexists(paths.config):
            raise BridgedError(f"{paths.config} is still there; remove it first, or edit it")
        Path(paths.last_config).unlink(missing_ok=True)
    if edit:
        _edit(paths)
    found = config.in_force(paths)
    return {
        "path": paths.config,
        "exists": os.path.exists(paths.config),
        "text": decode_own(found.saved or b""),
        "settings": msgspec.to_builtins(found.config),
        "trouble": found.trouble and f"{found.trouble}. {config.WHILE_OUT_OF_REACH}.",
    }

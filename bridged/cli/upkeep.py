"""dedupe, consolidate, history, undo and audit."""

from typing import Any

import click

from bridged.cli.command import all_groups, ask, command, limit, operation
from bridged.cli.output import age, count, cue_rows, dim, paint, plain, rows, say, short_path, tell
from bridged.protocol import Message

_VERBS = {"fold": "folded", "archive": "archived", "promote": "promoted", "learn": "learned"}
_CHANGES_SHOWN = 20
_FINDINGS_SHOWN = 3

dry_run = click.option("--dry-run", is_flag=True, help="Only say what it would do.")


def _tally(run: Message) -> str:
    return ", ".join(f"{run[verb]:,} {verb}" for verb in _VERBS.values() if run[verb]) or "nothing to do"


def _show_changes(run: Message) -> None:
    for change in run["changes"][:_CHANGES_SHOWN]:
        other = f" {'into' if change['action'] == 'fold' else 'to'} {change['other']}" if change["other"] else ""
        name = short_path(change["path"]) if change["path"] else plain(change["title"])
        say(f"  {_VERBS[change['action']]:<8} {dim(change['id'])}{other}  {name}  {dim(change['reason'])}")
    if more := run["changes"][_CHANGES_SHOWN:]:
        say(f"  and {len(more):,} more, which --json lists")


def show_run(run: Message) -> None:
    if run["dry_run"]:
        say(f"A dry run of {run['job']}: {_tally(run)}.")
    else:
        say(f"Run {paint(run['run'], bold=True)} of {run['job']}: {_tally(run)}.")
    _show_changes(run)
    if run["changes"] and not run["dry_run"]:
        tell(f"No file was touched. `bridgectl undo {run['run']}` reverses it.")


@operation("dedupe", "dedupe --dry-run")
@dry_run
def dedupe(result: Message) -> None:
    """Record the folded duplicates, so that undo can part them.

    Duplicates fold into one hit as they arrive, and no file is changed.
    """
    show_run(result)


@operation("consolidate", "consolidate --dry-run")
@dry_run
def consolidate(result: Message) -> None:
    """Learn fixes from conversations, archive weak memories, and promote proven patterns."""
    show_run(result)


@operation("history", "history -n 3")
@limit(20, help="How many runs.")
def history(result: Message) -> None:
    """List what upkeep changed, and why."""
    for run in result["runs"]:
        undone = " (undone)" if run["undone"] else ""
        say(f"{paint(run['run'], bold=True)}  {age(run['time'])}  {run['job']}: {_tally(run)}{undone}")
        _show_changes(run)
    if not result["runs"]:
        tell("Upkeep has changed nothing yet. `bridgectl status` shows when it next runs.")


@operation("undo", "undo r5c1e09ab")
@click.argument("run")
def undo(run: Message) -> None:
    """Reverse a run of dedupe or consolidate."""
    say(f"Undid {run['run']} ({_tally(run)}). Later runs leave those alone.")


def _show_cued(cued: list[Message], *, everything: bool) -> None:
    avoiding = sum("avoid_commands" in memory["cues"] for memory in cued)
    about = f"{avoiding:,} with commands to avoid." + " --all shows the cues." * (not everything)
    say(f"{paint('Memories with cues', bold=True)} ({len(cued):,})  {dim(about)}")
    for memory in cued if everything else ():
        say(
            "  " + paint(short_path(memory["path"]) if memory["path"] else f"{memory['id']}  {memory['title']}", "cyan")
        )
        rows((f"  {label}", plain(cues)) for label, cues in cue_rows(memory["cues"]).items())
    say()


def _show_audit(result: Message) -> None:
    most = None if click.get_current_context().params["everything"] else _FINDINGS_SHOWN
    for advice in result["summary"]:
        say(f"{paint(advice['title'], bold=True)} ({advice['count']:,})  {dim(advice['fix'] + '.')}")
        for finding in [finding for finding in result["findings"] if finding["kind"] == advice["kind"]][:most]:
            place = paint(f"{short_path(finding['path'])}:{finding['line']}" if finding["path"] else "stored", "cyan")
            say(f"  {place}  {plain(finding['what'])}")
        if most and advice["count"] > most:
            say(dim(f"  and {advice['count'] - most:,} more"))
        say()
    if cued := result["cued"]:
        _show_cued(cued, everything=most is None)
    found = count(len(result["findings"]), "finding") if result["findings"] else "Nothing is wrong"
    cut = most and any(advice["count"] > most for advice in result["summary"])
    say(
        f"{found} in {count(result['files'], 'file')}."
        + (" --all lists every one; --project narrows it." if cut else "")
    )


@command("audit", _show_audit, "audit", "audit --project . --all")
@click.option("--project", metavar="PROJECT", help="Only this project: a path, a slug or a name.")
@click.option("--all", "everything", is_flag=True, help="Every finding, not the first few of each kind.")
@all_groups
def audit(everything: bool, **chosen: Any) -> Message:
    """Say what is wrong with your memory folders, and what to do."""
    return ask("audit", **chosen)

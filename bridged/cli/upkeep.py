"""dedupe, consolidate, history, undo, audit and tidy."""

import os
from typing import Any

import click

from bridged.cli.command import KEEP, ask, command, operation, project_name
from bridged.cli.output import age, count, cue_rows, dim, paint, plain, rows, say, short_path, tell
from bridged.upkeep.operations import AUDIT, CONSOLIDATE, DEDUPE, DISMISS, HISTORY, SETTLE, TIDY, UNDO, VERBS
from bridged.wire.protocol import Message

SECTION = KEEP

_CHANGES_SHOWN = 20
_FINDINGS_SHOWN = 3
_GROUPS = 3
_ITEMS_PER_GROUP = 2  # so that one option makes every list longer
_LISTS = {
    "stale": "Stale",
    "finished": "Finished",
    "repeated": "Repeated",
    "unhelpful": "Recalled and unhelpful",
    "overridden": "Cues that are overridden",
}


def _tally(run: Message) -> str:
    words = {verb: f"to {action}" if run["dry_run"] else verb for action, verb in VERBS.items()}
    return ", ".join(f"{run[verb]:,} {word}" for verb, word in words.items() if run[verb]) or "nothing to do"


def _show_changes(run: Message) -> None:
    for change in run["changes"][:_CHANGES_SHOWN]:
        other = f" {'into' if change['action'] == 'fold' else 'to'} {change['other']}" if change["other"] else ""
        other += f" ({plain(change['other_title'])})" if change["other_title"] else ""
        name = short_path(change["path"]) if change["path"] else plain(change["title"])
        verb = change["action"] if run["dry_run"] else VERBS[change["action"]]
        if not change["id"]:
            say(f"  {verb:<8} {dim('a memory that has since been forgotten')}")
        elif change["fix"]:
            say(f"  {verb:<8} {dim(change['id'])}  {name}")
            say(f"{'':11}{dim('fix')} {plain('; '.join(change['fix'].splitlines()))}")
            say(f"{'':11}{dim('in')}  {project_name(change['project'])}")
        else:
            say(f"  {verb:<8} {dim(change['id'])}{other}  {name}  {dim(plain(change['reason']))}")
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


@operation(DEDUPE, "dedupe --dry-run")
def dedupe(result: Message) -> None:
    """Duplicates fold into one hit as they arrive, and no file is changed."""
    show_run(result)


@operation(CONSOLIDATE, "consolidate --dry-run")
def consolidate(result: Message) -> None:
    show_run(result)


@operation(HISTORY, "history -n 3")
def history(result: Message) -> None:
    for run in result["runs"]:
        undone = " (undone)" if run["undone"] else ""
        say(f"{paint(run['run'], bold=True)}  {age(run['time'])}  {run['job']}: {_tally(run)}{undone}")
        _show_changes(run)
    if not result["runs"]:
        tell("Upkeep has changed nothing yet. `bridgectl status` shows when it next runs.")


@operation(UNDO, "undo r5c1e09ab")
def undo(run: Message) -> None:
    if run["already_undone"]:
        say(f"{run['run']} was undone already, so nothing changed.")
    else:
        say(f"Undid {run['run']} ({_tally(run)})." + " Later runs leave those alone." * (not run["stored"]))


def _show_cued(cued: list[Message], *, everything: bool) -> None:
    avoiding = sum("avoid_commands" in memory["cues"] for memory in cued)
    about = f"{avoiding:,} with commands to avoid." + " --all shows the cues." * (not everything)
    say(f"{paint('Memories with cues', bold=True)} ({len(cued):,})  {dim(about)}")
    for memory in cued if everything else ():
        name = short_path(memory["path"]) if memory["path"] else f"{memory['id']}  {memory['title']}"
        say("  " + paint(name, "cyan"))
        rows((f"  {label}", plain(cues)) for label, cues in cue_rows(memory["cues"]).items())
    say()


def _place(spot: Message) -> str:
    return paint(f"{short_path(spot['path'])}:{spot['line']}" if spot["path"] else "stored", "cyan")


def _show_finding(finding: Message, *, with_places: bool) -> None:
    say(f"  {dim(finding['key'])}  {_place(finding)}  {plain(finding['what'])}{dim(' (minor)') * finding['minor']}")
    for spot in finding["places"] if with_places and finding["places"][1:] else ():
        say(f"    {_place(spot)}  {dim(spot['what'])}")


def _show_dismissed(result: Message) -> None:
    for finding in result["findings"]:
        _show_finding(finding, with_places=False)
    fate = "dismissed, until the cause changes. `bridgectl audit --restore KEY` undoes that"
    say(f"{count(len(result['findings']), 'finding')} {fate if result['dismissed'] else 'brought back'}.")


def _show_audit(result: Message) -> None:
    if "summary" not in result:
        return _show_dismissed(result)
    if not (result["files"] or result["findings"] or result["cued"] or result["dismissed"]):
        return tell(plain(" ".join(result["notices"])) or "There are no notes here to audit.")
    asked, findings = click.get_current_context().params, result["findings"]
    is_whole = asked["everything"] or asked["kind"] or asked["dismissed"]
    listed, is_cut = [finding for finding in findings if is_whole or not finding["minor"]], False
    for advice in result["summary"]:
        if own := [finding for finding in listed if finding["kind"] == advice["kind"]]:
            say(f"{paint(advice['title'], bold=True)} ({len(own):,})  {dim(advice['fix'] + '.')}")
            for finding in own if is_whole else own[:_FINDINGS_SHOWN]:
                _show_finding(finding, with_places=asked["everything"])
            if not is_whole and (more := own[_FINDINGS_SHOWN:]):
                is_cut = True
                say(dim(f"  and {len(more):,} more, which --kind {advice['kind']} lists"))
            say()
    if result["cued"] and not asked["dismissed"]:
        _show_cued(result["cued"], everything=asked["everything"])
    files, minor = count(result["files"], "file"), len(findings) - len(listed)
    if asked["dismissed"]:
        return say(
            f"{count(len(listed), 'dismissed finding')} in {files}." + " --restore KEY brings one back." * bool(listed)
        )
    nothing = "Nothing to mend" if minor or result["dismissed"] or asked["kind"] else "Nothing is wrong"
    say(
        f"{count(len(listed), 'finding') if listed else nothing} in {files}."
        + f" {minor:,} minor, which --all lists." * bool(minor)
        + f" {result['dismissed']:,} dismissed, which --dismissed lists." * bool(result["dismissed"])
    )
    if listed:
        tell("--dismiss KEY sets a finding aside." + " --all lists every place; --project narrows it." * is_cut)
    if asked["kind"] in (None, "conflict"):
        tell("Notes that disagree in different words are not found here. `bridgectl tidy` puts those side by side.")
    return None


@command(AUDIT, _show_audit, "audit", "audit --project . --all", "audit --kind secret", "audit --dismiss f5c1e09ab")
@click.option("--all", "everything", is_flag=True, help="Every finding and place, not the first few of each kind.")
@click.option("--dismiss", metavar="KEY", multiple=True, help="Set findings aside until their cause changes.")
@click.option("--restore", metavar="KEY", multiple=True, help="Bring dismissed findings back.")
@click.argument("keys", nargs=-1, metavar="[KEY]...")
def audit(
    everything: bool, dismiss: tuple[str, ...], restore: tuple[str, ...], keys: tuple[str, ...], **chosen: Any
) -> Message:
    if keys and not (dismiss or restore):
        raise click.UsageError("Keys follow --dismiss or --restore. To audit one project, give --project.")
    if not (dismiss or restore):
        return ask(AUDIT, **chosen)
    if (dismiss and restore) or chosen.pop("kind") or chosen.pop("dismissed"):
        raise click.UsageError("Give --dismiss or --restore alone, without the other, --kind or --dismissed.")
    return ask(DISMISS, keys=[*dismiss, *restore, *keys], dismissed=bool(dismiss), **chosen)


def _show_chore(heading: str, chore: Message, muted: list[str]) -> None:
    marks = ["  " + paint("muted", "yellow") if id in muted else "" for id in chore["ids"]]
    say(f"{heading}{plain(chore['reason'])}")
    if not chore["paths"]:
        say(f"    the stored memory {plain(chore['ids'][0])}: {plain(chore['titles'][0])}{marks[0]}")
    elif len(chore["paths"]) == 1:
        say(f"    {short_path(chore['paths'][0])}{marks[0]}")
    else:
        folder = os.path.commonpath([os.path.dirname(path) for path in chore["paths"]])
        say(f"    {dim('in')} {short_path(folder)}")
        for path, mark in zip(chore["paths"], marks, strict=True):
            say(f"      {plain(os.path.relpath(path, folder))}{mark}")
    for path in chore["beside"]:
        say(f"    {dim('beside')} {short_path(path)}")
    say(f"    {dim('key')} {chore['key']}")


def _show_chores(result: Message) -> None:
    if "groups" not in result:
        if not result["notes"]:
            return say("Nothing was left to settle: it has been mended or deleted, or is in another group.")
        return say(f"Settled {count(result['settled'], 'key')}, with {count(result['notes'], 'note')}.")
    limit = click.get_current_context().params["limit"] or _GROUPS
    for name, title in {"groups": "Groups to read together", **_LISTS}.items():
        if chores := result[name]:
            shown = chores[: limit if name == "groups" else limit * _ITEMS_PER_GROUP]
            say(paint(f"{title} ({f'{len(shown)} of ' * (len(shown) < len(chores))}{len(chores):,})", bold=True))
            for number, chore in enumerate(shown, 1):
                _show_chore(f"{number:>2}. ", chore, result["muted"])
            say()
    among = count(result["notes"], "note") + (f", with {result['settled']:,} settled" if result["settled"] else "")
    if any(result[name] for name in ("groups", *_LISTS)):
        say(f"Among {among}. Nothing was changed. In Claude Code, /bridged-tidy has the agent go through these.")
        say("`bridgectl tidy --settle KEY...` puts away what has been dealt with, and -n shows more.")
    else:
        say(f"Nothing to tidy among {among}." if result["notes"] else "There are no notes to tidy.")
    for notice in result["notices"]:
        tell(notice)
    return None


@command(TIDY, _show_chores, "tidy", "tidy --project ~/code/shop -n 10", "tidy --settle KEY KEY")
@click.option("-p", "--project", metavar="PROJECT")
@click.option("-n", "--limit", type=click.IntRange(1), help=f"Groups to show; --json has all.  [default: {_GROUPS}]")
@click.option("--settle", is_flag=True, help="Put away what has these keys, until one of its notes changes.")
@click.argument("keys", nargs=-1, metavar="[KEY]...")
def tidy(project: str | None, limit: int | None, settle: bool, all_groups: bool, keys: tuple[str, ...]) -> Message:
    """It changes no note. With the groups come the notes that are stale, finished, repeated or unhelpful, and the cues
    that are overridden. In Claude Code, /bridged-tidy has the agent read them and propose changes.
    """
    if settle != bool(keys):
        raise click.UsageError("to settle, give both --settle and the keys that `bridgectl tidy` shows")
    if settle:
        return ask(SETTLE, keys=list(keys), all_groups=all_groups)
    return ask(TIDY, project=project, all_groups=all_groups)

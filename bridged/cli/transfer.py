"""export, restore and migrate."""

import shlex

from bridged.cli.command import MOVE, operation, project_name
from bridged.cli.memories import show_masked
from bridged.cli.output import count, dim, plain, say, short_path, tell
from bridged.transfer.operations import EXPORT, MIGRATE, RESTORE
from bridged.wire.protocol import Message

SECTION = MOVE

_MAX_BAD_LINES_SHOWN = 20


@operation(EXPORT, "export memories.jsonl", "export --markdown --project . ./notes")
def export(result: Message) -> None:
    say(f"Exported {count(result['memories'], 'stored memory')} to {short_path(result['path'])}.")
    if result["in_other_groups"]:
        tell(f"{result['in_other_groups']:,} in other groups were left out; --all-groups includes them.")


@operation(RESTORE, "restore memories.jsonl")
def restore(result: Message) -> None:
    say(
        f"Restored {count(result['memories'], 'memory')} and {count(result['records'], 'other record')}; "
        f"{result['unchanged']:,} already here, {result['forgotten']:,} forgotten since."
    )
    show_masked(result["masked"])
    for each in result["to_link"]:
        walled = f" Meanwhile only the group {plain(each['group'])} finds it." if each["group"] else ""
        was = f" (at {plain(', '.join(each['paths']))})" if each["paths"] else ""
        link = f"bridgectl link -- {plain(shlex.quote(each['project']))}"
        say(f"The project {plain(each['project'])}{was} is not here. Run `{link}` in its folder.{walled}")
    for bad in result["skipped"][:_MAX_BAD_LINES_SHOWN]:
        tell(f"Skipped line {bad['line']}: {bad['reason']}")
    if result["skipped"]:
        tell(f"{count(len(result['skipped']), 'line')} skipped. Correct them and restore again; nothing is doubled.")


@operation(MIGRATE, "migrate --dry-run ~/code/shop", "migrate ./agentdb.db --project shop")
def migrate(result: Message) -> None:
    kinds = ", ".join(count(number, kind) for kind, number in result["kinds"].items() if number)
    where = f"into {project_name(result['project'])}" if result["project"] else "for every project"
    verb = "Would migrate" if result["dry_run"] else "Migrated"
    say(f"{verb} {result['imported']:,} of {count(result['rows'], 'row')} {where}" + (f": {kinds}." if kinds else "."))
    show_masked(result["masked"])
    for reason in result["reasons"]:
        say(f"{reason['count']:>6,} skipped: {plain(reason['reason'])}  {dim('e.g. ' + reason['examples'][0])}")

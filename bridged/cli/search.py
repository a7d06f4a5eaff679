"""search, show, related and list."""

from typing import get_args

import click

from bridged.cli.command import FIND, operation, project_name
from bridged.cli.conversations import show_hit, show_turns, show_why
from bridged.cli.output import (
    age,
    count,
    cue_rows,
    dim,
    highlighted,
    paint,
    plain,
    rows,
    say,
    short_path,
    tell,
    usage_in_words,
)
from bridged.search.operations import LIST, RELATED, SEARCH, SHOW
from bridged.wire.protocol import Message
from bridged.wire.records import AnySource

SECTION = FIND

_SOURCE = click.option(
    "--source",
    type=click.Choice([*get_args(AnySource), "stored"]),
    callback=lambda _, __, source: "agentdb" if source == "stored" else source,
)


def origin(memory: Message) -> str:
    kind = [] if memory["kind"] == "note" else [memory["kind"]]
    source = "stored" if memory["source"] == "agentdb" else memory["source"]
    if memory["author"]:
        source = f"shared by {memory['author']}@{memory['machine']}"
    return " · ".join([memory["id"], *kind, project_name(memory["project"]), age(memory["modified"]), source])


def _muted(memory: Message) -> str:
    return "  " + paint("muted", "yellow") if memory["muted"] else ""


def _relations(memory: Message) -> dict[str, str]:
    copies = memory["also_in"] or memory["duplicates"]
    return {
        "also in": ", ".join(map(short_path, copies[:3])) + (f" and {len(copies) - 3} more" if copies[3:] else ""),
        "also held by": ", ".join(memory.get("also_held_by", ())),  # only a hit has it
        "differs from": ", ".join(memory["conflicts_with"]),
    }


@operation(
    SEARCH,
    "search why does the upload test fail in CI",
    "search --project . --since 30d deploy",
    "search --kind conversation why did we drop Redis",
    "search --mode keyword -- --no-verify",
)
@_SOURCE
def search(result: Message) -> None:
    """Put -- before a query that starts with a dash."""
    for number, hit in enumerate(result["hits"], 1):
        if hit["kind"] == "conversation":
            show_hit(number, hit)
            continue
        say(f"{number:>2}. {paint(hit['title'], bold=True)}{_muted(hit)}")
        if hit["description"] and hit["description"][:60] not in hit["snippet"] + hit["title"]:
            say(highlighted(hit["description"][:200] + "…" * bool(hit["description"][200:]), [], "    "))
        if hit["snippet"] != hit["title"]:
            say(highlighted(hit["snippet"], hit["highlights"], "    "))
        if hit["path"]:
            say("    " + paint(f"{short_path(hit['path'])}:{hit['line']}", "cyan"))
        say("    " + dim(origin(hit)))
        for label, value in _relations(hit).items():
            if value:
                say(f"    {dim(label)} {plain(value)}")
        if via := hit["via"]:
            say(f"    {dim('reached from')} {plain(via['title'])}: {plain(via['why'])}")
        show_why(hit)
        say()
    if result["conversations"]:
        say(paint("From past conversations\n", bold=True))
    for number, hit in enumerate(result["conversations"], 1):
        show_hit(number, hit)
    if not (result["hits"] or result["conversations"]):
        tell("Nothing matches. Try other words or fewer filters; `bridgectl status` shows what is indexed.")
    for notice in result["notices"]:
        tell(notice)


@operation(SHOW, "show n3f9a1c27b04e")
def show(memory: Message) -> None:
    """Here and elsewhere, ID may also be a path, with or without :LINE; a name, a file's name or the end of a path, in
    any case; a name as a link may spell it; or four or more characters that start an id. The first that fits is used.
    """
    if memory["kind"] == "conversation":
        show_turns(memory)
        return
    say(paint(memory["title"], bold=True))
    facts = {
        "about": origin(memory),
        "file": memory["path"] and short_path(memory["path"]),
        "feedback": ", ".join(f"{number} {name}" for name, number in memory["feedback"].items() if number),
        "use": usage_in_words(memory["usage"]),
        "recall": "muted" if memory["muted"] else memory["scope"] == "all" and "in every project of its group",
        "archived": memory["archived"],
        **_relations(memory),
        **cue_rows(memory["cues"]),
        "versions": memory["versions"] and f"{len(memory['versions'])} earlier, which --json shows",
    }
    rows((label, plain(value)) for label, value in facts.items() if value)
    rows(("faulty cue", plain(fault)) for fault in memory["cue_faults"])
    for gone in memory["stale"]:
        fate = f"has moved to {gone['moved_to']}" if gone["moved_to"] else "is gone"
        rows([("stale", plain(f"{gone['path']} {fate} (line {gone['line']})"))])
    say()
    say(plain(memory["content"].rstrip()))


@operation(RELATED, "related n3f9a1c27b04e")
def related(result: Message) -> None:
    say(paint(result["title"], bold=True) + _muted(result))
    for memory in result["related"]:
        say(f"  {dim(memory['id'])}  {plain(memory['title'])}{_muted(memory)}  {paint(memory['why'], 'cyan')}")
    if not result["related"]:
        tell("Nothing links to it, shares an identifier with it or is close to it in meaning.")


@operation(LIST, "list --project .", "list --since 7d -n 200", "list --muted")
@_SOURCE
def list_(result: Message) -> None:
    """`ls` is short for it."""
    given = click.get_current_context().params
    uncued, noun = given["uncued"], "conversation" if given["kind"] == "conversation" else "memory"
    for memory in result["memories"]:
        when, where = age(memory["modified"]).ljust(14), project_name(memory["project"])
        where += f", shared by {memory['author']}" if memory["author"] else ""
        where = short_path(memory["path"]) if uncued and memory["path"] else where
        say(f"{dim(memory['id'])}  {when}  {memory['kind']:<7}  {plain(memory['title'])}{_muted(memory)}  {dim(where)}")
    if result["notices"]:
        tell(" ".join(result["notices"]))
    elif not result["total"] and (given["muted"] or given["type"]):
        tell("Nothing here is muted." if not given["type"] else "No memory here fits; try another --type, or none.")
    elif not result["total"]:
        none = count(0, noun).removeprefix("0 ")
        tell(f"No {none}{' without cues' * uncued} here. `bridgectl status` shows where bridged looks.")
    elif len(result["memories"]) < result["total"]:
        tell(f"{len(result['memories']):,} of {count(result['total'], noun)}; use -n or --offset for more.")

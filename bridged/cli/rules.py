"""rules and reflect."""

import click
from click.core import ParameterSource

from bridged.cli.command import KEEP, ask, command
from bridged.cli.output import age, count, cue_rows, paint, plain, rows, say, short_path, tell
from bridged.rules.operations import ADOPT, REFLECT, REVIEWED, RULES
from bridged.wire.protocol import Message

SECTION = KEEP


_NONE = "No rule or trap is in force here. In your agent, /bridged-reflect proposes rules from your conversations."
_ORIGINS = {
    "teammate": "shared by {author}",
    "repository": "came with the repository",
    "unattended": "written in a headless run or by a subagent",
}


def _show_rule(rule: Message) -> None:
    say(f"{paint(rule['id'], 'cyan')}  {plain(rule['text'])}")
    source = short_path(rule["path"]) if rule["path"] else "stored"
    whose = [
        source,
        age(rule["modified"]),
        _ORIGINS.get(rule["origin"], "").format(**rule),
        "global" * rule["is_global"],
    ]
    counts = (f"{name} {count(rule[name], 'time')}" for name in ("held", "overridden") if rule[name])
    facts = cue_rows(rule["cues"]) | {
        "from": ", ".join(filter(None, whose)),
        "evidence": ", ".join([str(rule["evidence"]), *rule["turns"][:3]]) if rule["evidence"] else "",
        "use": ", ".join((f"given {count(rule['given'], 'time')}", *counts)),
        "said again": f"{count(rule['repeated'], 'time')}, so its cues may come too late" if rule["repeated"] else "",
        "left out": rule["left_out"],
        "faulty cue": "; ".join(rule["cue_faults"]),
    }
    if rule["state"] == "not adopted":
        facts["not adopted"] = f"it only tells, until you run `bridgectl rules --adopt {rule['id']}`"
    rows((label, plain(value)) for label, value in facts.items() if value)


def _show_rules(result: Message) -> None:
    if "rules" not in result:
        say(f"Adopted {paint(result['id'], bold=True)}, in this wording: {plain(result['text'])}")
        return rows((label, plain(value)) for label, value in cue_rows(result["cues"]).items())
    for rule in result["rules"]:
        _show_rule(rule)
    if result["traps"]:
        say(paint("\nTraps" if result["rules"] else "Traps", bold=True))
    for trap in result["traps"]:
        say(f"{paint(trap['id'], 'cyan')}  {plain(trap['line'])}")
        use = "left out of the briefing" if trap["left_out"] else "at the start"
        rows([("evidence", ", ".join(trap["turns"][:3])), ("use", f"{use}; given {count(trap['given'], 'time')}")])
    if not (result["rules"] or result["traps"]):
        tell(_NONE)
    idle = [f"{each['id']} ({each.get('state', 'muted')})" for each in (*result["inactive"], *result["muted_traps"])]
    for notice in [*([f"Not in force: {', '.join(idle)}."] if idle else []), *result["notices"]]:
        tell(notice)
    return None


@command(RULES, _show_rules, "rules", "rules --project ~/code/shop", "rules --adopt n3f9a1c27b04e")
@click.option("--adopt", metavar="ID", help=f"{ADOPT.summary} A change needs adopting again.")
def rules(adopt: str | None, project: str | None, all_groups: bool) -> Message:
    """A rule is a memory with cues, and a trap a kind of command that keeps failing. `mute` ends either."""
    return ask(ADOPT, id=adopt, all_groups=all_groups) if adopt else ask(RULES, project=project, all_groups=all_groups)


def _show(result: Message) -> None:
    if "reviewed" in result:
        return say(f"Marked {count(result['reviewed'], 'prompt')} as reviewed; {result['remaining']:,} to go.")
    if result["context"]:
        say(plain(result["context"]))
    if prompts := result["prompts"]:
        say(f"\nThat is {count(len(prompts), 'prompt')}, with {result['remaining']:,} more to review. To mark these:")
        say("bridgectl reflect --reviewed listed")
    elif not result["notices"]:
        say("This project has no prompts to review.")
    for notice in result["notices"]:
        tell(notice)
    return None


@command(
    REFLECT,
    _show,
    "reflect",
    "reflect --since 7d --characters 8000",
    "reflect --reviewed listed",
    grouped=False,
)
@click.option("--reviewed", is_flag=True, help="Mark the prompts with these ids, or all that were last `listed`.")
@click.argument("ids", nargs=-1, metavar="[ID]...")
def reflect(characters: int, since: str | None, again: bool, reviewed: bool, ids: tuple[str, ...]) -> Message:
    """That is what you have repeated, the commands that failed, the sentences of notes and instructions that forbid or
    require something, and your other prompts that have not been reviewed. /bridged-reflect has the agent go through it.
    """
    if reviewed != bool(ids):
        raise click.UsageError("to mark prompts, give both --reviewed and their ids; `bridgectl reflect` shows ids")
    sized = click.get_current_context().get_parameter_source("characters") is not ParameterSource.DEFAULT
    if reviewed and (sized or since or again):
        raise click.UsageError("--reviewed lists nothing, so it takes no --characters, --since or --again")
    return ask(REVIEWED, ids=list(ids)) if reviewed else ask(REFLECT, characters=characters, since=since, again=again)

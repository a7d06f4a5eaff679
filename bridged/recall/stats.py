"""Sums the record of usage by project and period, as far as the caller may see it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import accumulate
from typing import Any

from bridged.feedback.usage import day_of, first_day_kept
from bridged.index.catalog import Entry
from bridged.recall import operations as ops
from bridged.recall.outcomes import SAID
from bridged.search.scope import Scope
from bridged.search.view import View, summary_fields
from bridged.wire.records import Summary

_OF_A_MEMORY = ("quoted", "pointed", "followed", "held", "changed", "overridden")
_MOMENT = "moment:"
_BOUNDS_MS = (1, 2, 5, 10, 20, 50, 100, 200, 400)


def one_moment(trigger: str, seconds: float) -> dict[str, int]:
    """What a moment adds to the record. Times are kept as a sum and a histogram, so that days can be added up."""
    bound = next((each for each in _BOUNDS_MS if seconds * 1000 < each), "more")
    micros = round(seconds * 1e6)
    return {
        _MOMENT + trigger: 1,
        f"under:{bound}": 1,
        "micros": micros,
        "prompt_micros": micros * (trigger == "prompt"),
    }


def statistics(view: View, scope: Scope, limit: int, notices: list[str]) -> ops.Statistics:
    caller, today = scope.caller, date.today().isoformat()
    since = max(day_of(min(max(scope.since, 0), 2**35)), first_day_kept()) if scope.since is not None else ""
    counts = view.standings.usage.counts(since)
    names = {each: caller.projects.current_name(each) for each in {count.project for count in counts}}
    names = {each: name for each, name in names.items() if caller.sees(name)}
    by_day, by_project, by_id = (defaultdict[str, Counter[str]](Counter) for _ in range(3))
    given_anywhere = set()
    for count in (each for each in counts if each.project in names):
        given_anywhere.add(count.id)
        if scope.project in (None, project := names[count.project]):
            for sums in [by_id[count.id]] if count.id else [by_day[count.day], by_project[project]]:
                sums[count.name] += count.amount

    with view.index.read() as snapshot:
        catalog, mutes = snapshot.catalog, view.mutes()
        used = [entry for id in by_id if (entry := catalog.by_id.get(id))]
        given = (catalog.by_id[id] for id in given_anywhere if id in catalog.by_id)
        said = {entry.fingerprint for entry in given}  # so a copy counts as given
        in_scope = catalog.entries(replace(scope, since=None).mask(catalog) & ~catalog.is_index)
    used.sort(key=lambda entry: (-by_id[entry.id]["quoted"] - by_id[entry.id]["pointed"], entry.title, entry.id))
    never = sorted((each for each in in_scope if each.fingerprint not in said), key=lambda each: each.modified)

    since = since or min(by_day, default=today)
    projects = [ops.ProjectActivity(**_activity(sums), project=name) for name, sums in by_project.items()]
    return ops.Statistics(
        **_activity(sum(by_project.values(), Counter())),
        project=scope.project,
        since=since,
        days=[ops.DayActivity(**_activity(by_day[day]), day=day) for day in _days(since, today)],
        projects=sorted(projects, key=lambda each: (-each.recalls, each.project)),
        most=[_used(entry, by_id[entry.id], entry.slot in mutes) for entry in used[:limit]],
        never=[Summary(**summary_fields(entry, muted=entry.slot in mutes)) for entry in never[:limit]],
        never_total=len(never),
        notices=notices,
    )


def _used(entry: Entry, sums: Counter[str], muted: bool) -> ops.UsedMemory:
    counts: dict[str, Any] = {name: sums[name] for name in _OF_A_MEMORY}
    return ops.UsedMemory(**summary_fields(entry, muted=muted), **counts)


def _days(first: str, last: str) -> Iterator[str]:
    start = date.fromisoformat(first)
    return ((start + timedelta(n)).isoformat() for n in range((date.fromisoformat(last) - start).days + 1))


def _activity(sums: Counter[str]) -> dict[str, Any]:
    moments, said = (
        {name.removeprefix(kind): n for name, n in sums.most_common() if name.startswith(kind)}
        for kind in (_MOMENT, SAID)
    )
    seen, prompts = sum(moments.values()), moments.get("prompt", 0)
    within = zip(_BOUNDS_MS, accumulate(sums[f"under:{bound}"] for bound in _BOUNDS_MS), strict=True)
    hook_ms = ops.HookTime(
        total=round(sums["micros"] / 1000, 1),
        mean=round(sums["micros"] / 1000 / seen, 1) if seen else None,
        prompt_mean=round(sums["prompt_micros"] / 1000 / prompts, 1) if prompts else None,
        p95_under=next((bound for bound, n in within if seen and n >= 0.95 * seen), None),
    )
    counts = {name: sums[name] for name in ("recalls", "characters", *_OF_A_MEMORY)}
    counts["quoted"] -= said.get("rule", 0)
    return {"moments": moments, "said": said, "hook_ms": hook_ms} | counts

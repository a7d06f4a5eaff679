"""Which memories a request is about, of those that its caller may see."""

import math
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np

from bridged.embedding.arrays import Mask
from bridged.index.catalog import Catalog
from bridged.memories.table import Memories, Stored
from bridged.projects.callers import Caller
from bridged.projects.names import GLOBAL, ProjectNames
from bridged.wire.errors import BadRequest
from bridged.wire.records import Filters

_AGO = re.compile(r"(\d{1,5}|last|a) ?(h|hours?|d|days?|w|weeks?|mo|months?|y|years?)(?: ago)?")
_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400, "m": 30 * 86400, "y": 365 * 86400}
_SOURCE_OF_NAMESPACE = {"claude-memories": "claude-code", "auto-memory": "auto-memory"}


@dataclass(frozen=True)
class Scope:
    """Resolved before the collection is read, since that takes the file system."""

    caller: Caller
    project: str | None = None
    kind: str | None = None
    source: str | None = None
    since: float | None = None
    namespaces: Sequence[str] | None = None
    archived: bool = False
    type: str | None = None  # in lower case
    muted: bool | None = None
    root: str | None = None  # of the project, if it is known: several folders can have one slug
    until: float | None = None

    def spans(self, time: float) -> bool:
        return (self.since or -math.inf) <= time < (self.until or math.inf)

    def mask(self, catalog: Catalog, muted_slots: Collection[int] = ()) -> Mask:
        mask = catalog.states.among(["lesson", "archived"] if self.archived else ["live"])
        if self.project == GLOBAL:
            mask &= catalog.projects.among([None])
        elif self.project:  # a memory that is labelled with another name still belongs to the project that stored it
            mask &= catalog.projects.among([self.project]) | catalog.homes.among([self.project])
        for labels, label in ((catalog.kinds, self.kind), (catalog.sources, self.source)):
            if label is not None:
                mask = mask & labels.among([label])
        if self.type:
            mask = mask & catalog.types.among(each for each in catalog.types.counts if each.lower() == self.type)
        if self.muted is not None:
            is_muted = np.zeros(len(mask), bool)
            is_muted[list(muted_slots)] = True
            mask = mask & (is_muted == self.muted)
        if self.namespaces:
            notes = catalog.sources.among(_SOURCE_OF_NAMESPACE.get(name, "") for name in self.namespaces)
            if "claude-memories" in self.namespaces:
                notes |= catalog.sources.among(["brain"]) & catalog.kinds.among(["note"])
            mask = mask & (notes | catalog.kinds.among(name.removesuffix("s") for name in self.namespaces))
        mask = mask if self.until is None else mask & (catalog.modified < self.until)
        return mask if self.since is None else mask & (catalog.modified >= self.since)


def scope_of(filters: Filters, names: ProjectNames) -> Scope:
    since = _parse_time("since", filters.since) if filters.since else None
    until = _parse_time("until", filters.until) if filters.until else None
    if since and until and since >= until:
        raise BadRequest("since is later than until, so nothing can match; swap them")
    return Scope(
        caller=names.caller,
        project=names.loose(filters.project) if filters.project else None,
        kind=filters.kind,
        source=filters.source,
        since=since,
        until=until,
        namespaces=filters.namespaces,
        archived=getattr(filters, "archived", False),
        type=filters.type and filters.type.strip().lower(),
        muted=filters.muted,
        root=names.root_of(filters.project) if filters.project else None,
    )


def _parse_time(name: str, text: str) -> float:
    text, today = text.strip(), date.today()
    if ago := _AGO.fullmatch(text.lower()):
        return time.time() - (int(ago[1]) if ago[1].isdigit() else 1) * _SECONDS[ago[2][0]]
    day = str({"today": today, "yesterday": today - timedelta(1)}.get(text.lower(), text.replace("/", "-")))
    try:
        if re.fullmatch(r"\d{4}-\d\d", day):  # a month ends where the next begins
            return (datetime.fromisoformat(f"{day}-01") + timedelta(31 * (name == "until"))).replace(day=1).timestamp()
        is_days_end = name == "until" and len(day) <= len("2026-03-31")
        return (datetime.fromisoformat(day) + timedelta(days=is_days_end)).timestamp()
    except (ValueError, OverflowError):
        raise BadRequest(
            f"{name} must be a date such as 2026-03-31, or an age such as 12h, 7d or 2w, not {text!r}"
        ) from None


def stored_in(memories: Memories, slug: str | None, caller: Caller) -> list[Stored]:
    """The stored memories that the caller may see, of one project or of all."""
    current = caller.projects.current_name
    return [
        memory
        for memory in memories.where()
        if caller.sees(memory.home and current(memory.home))
        and (not slug or slug in (current(memory.project or GLOBAL), current(memory.home or "")))
    ]

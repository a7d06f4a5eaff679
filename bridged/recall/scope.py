"""Which memories a request is about."""

import os
import re
import time
from dataclasses import dataclass
from datetime import datetime

from bridged.errors import BadRequest
from bridged.operations import Filters
from bridged.sources.projects import root_of, slug_of
from bridged.store.catalog import Catalog, Mask

_AGO = re.compile(r"(\d{1,5}) ?(h|hours?|d|days?|w|weeks?)(?: ago)?")
_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}


@dataclass(frozen=True)
class Scope:
    """Resolved without the index's lock, since that takes the file system; applied under it."""

    here: str | None = None  # the caller's project, which is preferred
    project: str | None = None
    kind: str | None = None
    source: str | None = None
    since: float | None = None

    def mask(self, catalog: Catalog) -> Mask:
        mask = catalog.alive
        for labels, wanted in (
            (catalog.projects, self.project),
            (catalog.kinds, self.kind),
            (catalog.sources, self.source),
        ):
            if wanted is not None:
                mask = mask & labels.among([wanted])
        return mask if self.since is None else mask & (catalog.modified >= self.since)


def scope_of(filters: Filters, claude: str, catalog: Catalog) -> Scope:
    return Scope(
        here=project_at(filters.cwd),
        project=project_named(filters.project, filters.cwd, claude, catalog) if filters.project else None,
        kind=filters.kind,
        source=filters.source,
        since=_parse_since(filters.since) if filters.since else None,
    )


def project_at(cwd: str | None) -> str | None:
    if not cwd:
        return None
    if not os.path.isabs(cwd) or "\0" in cwd:
        raise BadRequest("cwd must be an absolute path")
    return slug_of(root_of(cwd))


def project_named(name: str, cwd: str | None, claude: str, catalog: Catalog) -> str:
    """A slug; a working directory; a folder under `projects/`; or the end of one project's slug, such as `shop`."""
    if "\0" in name:
        raise BadRequest("project must be a slug or a path")
    if "/" in name or name in (".", "..", "~"):
        path = os.path.normpath(os.path.join(cwd or "/", os.path.expanduser(name)))
        inside = os.path.relpath(path, os.path.join(claude, "projects")).split("/")[0]
        return inside if inside not in (".", "..") else slug_of(root_of(path))
    known = [slug for slug in list(catalog.projects.counts) if slug]
    ending = [slug for slug in known if slug.lower().endswith("-" + slug_of(name).lower())]
    if name in known or not ending:
        return name
    if len(ending) > 1:
        raise BadRequest(
            f"several projects end in {name!r}; give one of these, or a path: {', '.join(sorted(ending)[:8])}"
        )
    return ending[0]


def _parse_since(text: str) -> float:
    text = text.strip()
    if ago := _AGO.fullmatch(text.lower()):
        return time.time() - int(ago[1]) * _SECONDS[ago[2][0]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise BadRequest(
            f"since must be a date such as 2026-03-31, or an age such as 12h, 7d or 2w, not {text!r}"
        ) from None

"""The export format: JSON Lines, a header and then one record for each row of memory.db. See docs/privacy.md."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, ClassVar, Literal, get_args

from msgspec import Meta

from bridged.agents.agent import Role
from bridged.feedback.standings import Mark, Vote
from bridged.index.document import LATEST_TIME, digest
from bridged.notes.exclusions import Reach
from bridged.wire.records import Action, Record, StoredKind

FORMAT = 3
_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*"'
_PLACE = rf"^\[(?:null|{_STRING}), {_STRING}, {_STRING}\]$"  # as JSON

Id = Annotated[str, Meta(pattern=r"^[\w-]{1,64}$")]
Text = Annotated[str, Meta(pattern=r"^[^\x00]{0,4096}$")]
Label = Annotated[str, Meta(max_length=4096)]
Path = Annotated[str, Meta(pattern=r"^/[^\x00]{0,4096}$")]
Time = Annotated[float, Meta(ge=0, le=LATEST_TIME)]
Count = Annotated[int, Meta(ge=0, le=1 << 31)]


class Line(Record, tag_field="record", tag=lambda name: name.removesuffix("Line").lower()):
    """Its fields are its table's columns, in order."""

    table: ClassVar[str]

    @classmethod
    def rows(cls, read: Callable[[str], Iterable[Any]]) -> Iterator[dict[str, Any]]:
        for row in read(f"SELECT * FROM {cls.table}"):
            values = dict(zip(cls.__struct_fields__, row, strict=False))  # an older format has fewer
            yield values | ({"fields": json.loads(values["fields"])} if "fields" in values else {})


class HeaderLine(Line, tag="bridged-export"):
    format: int
    version: str = ""
    exported: str = ""


# The rest are in the order that they are written and restored: a memory comes before what refers to it.


class MemoryLine(Line):
    table = "memories"
    id: Id
    kind: StoredKind
    project: Label | None
    home: Label | None
    fields: dict[str, Any]
    created: Time
    modified: Time
    archived: Text | None = None


class VersionLine(Line):
    table = "versions"
    id: Id
    modified: Time
    fields: dict[str, Any]


class FeedbackLine(Line):
    table = "tallies"
    id: Id
    helpful: Count
    unhelpful: Count
    validations: Count
    validated: Time


class MarkedLine(Line, tag="mark"):
    table = "marks"
    id: Id
    mark: Annotated[str, Meta(pattern=f"^({'|'.join((*get_args(Mark), *get_args(Vote)))}|adopted [0-9a-f]+)$")]


class AliasLine(Line):
    table = "aliases"
    old: Id
    new: Id


class TombstoneLine(Line):
    table = "tombstones"
    id: Id
    identity: Id
    time: Time
    scrubbed: int = 1
    home: Label | None = None


class ProjectLine(Line):
    table = "projects"
    slug: Text
    path: Path
    remote: Text | None


class FolderLine(Line):
    table = "folders"
    name: Text
    project: Text
    path: Path
    role: Role


class LinkLine(Line):
    table = "links"
    old: Text
    new: Text


class ShareLine(Line):
    table = "shares"
    kind: Literal["project", "memory", "withheld", "follow"]
    key: Text
    name: Text


class RunLine(Line):
    table = "runs"
    run: Id
    job: Text
    time: Time
    undone: Time | None
    asked_by: Label | None = None


class ChangeLine(Line):
    table = "changes"
    run: Id
    action: Action
    id: Id
    other: Text
    reason: Text
    place: Annotated[str, Meta(pattern=_PLACE)] | None = None


class ExemptionLine(Line):
    table = "exemptions"
    action: Action
    id: Id
    other: Text


class JobLine(Line):
    table = "jobs"
    name: Text
    since: Time
    last_run: Time | None
    result: str | None


class PauseLine(Line):
    table = "pauses"
    project: Label
    started: Time
    folder: Text
    ended: Time | None


class PauseMarkLine(Line, tag="pause-mark"):
    table = "pause_marks"
    mark: Id
    project: Label
    started: Time


class WorkplaceLine(Line):
    table = "workplaces"
    folder: Path
    since: Time
    root: Text


class AgeLine(Line):
    table = "ages"
    id: Id
    gist: Id
    since: Time
    stamped: Time | None


class ExclusionLine(Line):
    table = "exclusions"
    glob: Label
    reach: Reach
    name: Text


class WallLine(Line):
    table = "walls"
    slug: Text
    name: Text


class MembershipLine(Line):
    table = "memberships"
    slug: Text
    name: Text


class TraceLine(Line):
    table = "traces"
    id: Id
    home: Label | None
    fingerprint: Annotated[str, Meta(pattern=r"^(?:[0-9a-f]{2})+$")]
    phrases: Annotated[str, Meta(pattern=r"^[0-9a-f \n]*$")]


class DismissalLine(Line):
    table = "dismissals"
    mark: Id
    home: Label


class ReviewLine(Line):
    table = "reviews"
    mark: Id
    home: Label


class SettlementLine(Line):
    table = "settlements"
    key: Id
    id: Id
    version: Id


class SightingLine(Line):
    table = "sightings"
    id: Id
    mark: Id


SHAPES: tuple[type[Line], ...] = tuple(shape for shape in Line.__subclasses__() if shape is not HeaderLine)


def check_of(fields: object) -> str:
    """Written beside a memory's fields, so that `restore` can tell a line that has been edited."""
    return digest(json.dumps(fields, sort_keys=True)).hex()[:12]

"""The one shape in which every source hands a memory to the index."""

import hashlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal, NamedTuple

from bridged.operations import Kind, Source
from bridged.text.chunks import Span, cut
from bridged.text.frontmatter import read_frontmatter
from bridged.text.links import graph_terms
from bridged.text.redact import redact
from bridged.text.wording import Wording, wording

# Raise this with any change to what this package makes of a text. The index is then derived again, reusing vectors.
VERSION = 4

# An archived memory is out of search and the hook, except that a "lesson" still gives its critique.
State = Literal["live", "lesson", "archived"]

MAX_TITLE = 200
MAX_DESCRIPTION = 1000
_BOOKKEEPING_FIELDS = {"type", "node_type", "originsessionid", "modified"}
_FIRST_HEADING = re.compile(r"\s*#{1,3}[ \t]+([^\n]+)")
LATEST_TIME = 32_503_680_000  # the year 3000; from 1970 until then, every platform can print a time


def digest(data: str | bytes) -> bytes:
    return hashlib.blake2b(data.encode(errors="replace") if isinstance(data, str) else data, digest_size=16).digest()


class Place(NamedTuple):
    """What decides who sees a memory."""

    home: str | None = None  # a project's slug, or a folder; "" for the projects in no group; None for everyone
    root: str = ""  # these two are set for a note below its memory folder, since a wall may run between them
    folder: str = ""


NO_PLACE = Place()


@dataclass(frozen=True, slots=True)
class Chunk:
    span: Span
    keywords: str
    embedded: str  # empty if the chunk has no vector; never a file's name, so that a rename embeds nothing


@dataclass(frozen=True)
class Content:
    """What a text says, wherever it is kept."""

    text: str
    body_start: int = 0
    name: str = ""
    description: str = ""
    type: str = ""
    labels: str = ""  # other words to find it by, such as tags
    modified: float | None = None
    evidence: tuple[str, ...] = ()  # the ids of the memories that a skill was made from

    @property
    def body(self) -> str:
        return self.text[self.body_start :]

    @cached_property
    def fingerprint(self) -> bytes:
        """Equal for a note and its renamed self, whose `name` may have changed too."""
        return digest("\0".join(said) if any(said := (self.description, self.labels, self.body.strip())) else self.name)


@dataclass(frozen=True)
class Document:
    id: str
    kind: Kind
    source: Source
    project: str | None
    content: Content
    modified: float
    path: str | None = None
    place: Place = NO_PLACE
    fallback_title: str = ""  # a note's file name, without `.md`
    state: State = "live"
    reward: float | None = None
    stamp: str = ""  # unchanged means that the source need not be read; empty if that can't be trusted
    digest: bytes = b""  # unchanged means that it need not be indexed again
    author: str = ""  # these two are set for a copy from the brain
    machine: str = ""

    @property
    def title(self) -> str:
        heading = _FIRST_HEADING.match(self.content.text, self.content.body_start) if self.path else None
        return (self.content.name or (heading and heading[1].strip("# \t")) or self.fallback_title)[:MAX_TITLE]

    @property
    def wording(self) -> Wording:
        """Equal for duplicates. A warning never equals the advice that it warns against."""
        content = self.content
        said = wording(
            claim_of(content.body, content.description, f"{content.name} {self.fallback_title}") or self.title
        )
        kind = {"note": "", "skill": content.name}.get(self.kind, content.type).encode()
        return Wording(*(key and digest(kind + key) for key in (said.exact, said.loose)))

    def graph_terms(self) -> list[str]:
        names = [self.fallback_title, self.title] if self.path else [self.id, self.content.name]
        return graph_terms(self.place.home, names, self.content.body, list(self.content.evidence))

    def chunks(self) -> list[Chunk]:
        """The head, which holds name and description, and then the body."""
        content = self.content
        spoken_name = re.sub(r"[-_]+", " ", content.name[:MAX_TITLE])
        summary = ". ".join(filter(None, (spoken_name, content.description)))
        names = dict.fromkeys((self.title, self.fallback_title))
        keywords = "\n".join((*names, content.name[MAX_TITLE:], content.description, content.labels))
        head = Chunk(Span(0, content.body_start, 1), keywords, summary)
        passages = ((span, content.text[span.start : span.end]) for span in cut(content.text, content.body_start))
        return [head, *(Chunk(span, passage, " ".join(passage.split())) for span, passage in passages)]


def claim_of(body: str, description: str, names: str) -> str:
    """What a memory asserts. Its name is only a handle, and a description counts where it adds to the body."""
    said, words = f"{names} {body}".lower(), set(re.findall(r"[^\W_]+", description.lower()))
    # Nearly every description has a word that is nowhere in the body, and that is much quicker to see.
    news = any(word not in said for word in words) or (words and words - set(re.findall(r"[^\W_]+", said)))
    return f"{description}\n\n{body}" if news else body.strip()


def parse_note(text: str) -> Content:
    """Secrets are masked first, so that nothing derived from a note holds one."""
    text = redact(text)[0]
    frontmatter = read_frontmatter(text)
    fields = frontmatter.fields
    name_key = "name" if "name" in fields else "title"
    shown = _BOOKKEEPING_FIELDS | {name_key, "description"}
    return Content(
        text=text,
        body_start=frontmatter.end,
        name=fields.get(name_key, ""),
        description=fields.get("description", ""),
        type=fields.get("type", "").lower()[:MAX_TITLE],
        labels=" ".join(value for key, value in fields.items() if key not in shown),
        modified=_parse_time(fields.get("modified", "")),
    )


def _parse_time(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
        return printable_time(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    except ValueError:
        return None


def printable_time(seconds: float) -> float:
    return min(max(seconds, 0), LATEST_TIME)

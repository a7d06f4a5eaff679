"""The one shape in which every source hands a memory to the index."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

import msgspec

from bridged.agents.step import Setting
from bridged.cues.cues import NO_CUES, Cues, cues_of_fields
from bridged.cues.mistakes import Mistake
from bridged.markdown.frontmatter import MAX_DESCRIPTION, MAX_NAME, read_frontmatter
from bridged.markdown.links import graph_terms
from bridged.secrets import redact
from bridged.text.chunks import Span, cut
from bridged.text.wording import Wording, wording
from bridged.text.yaml_fields import Fact
from bridged.wire.records import AnyKind, AnySource

# Raise this with any change to what this package makes of a text. The index is then derived again, reusing vectors.
VERSION = 14

# An archived memory is out of search and the hook, except that a "lesson" still gives its critique.
State = Literal["live", "lesson", "archived"]

MAX_TITLE = MAX_NAME
_MAX_EMBEDDED_FACTS = 400  # characters; more would drown the description
_FIRST_HEADING = re.compile(r"\s*+(?:---\s++){0,2}#{1,3}[ \t]+([^\n]+)")
# A line with words that is no heading, no embedded file, and no label with nothing after it, such as `- **Why:**`.
_FILLED_LINE = re.compile(r"^(?![ \t]*+(?:#{1,6}[ \t]|!\[))[^\w\n]*+\w(?![^\n]{0,60}:[*_ \t]*+$)", re.MULTILINE)
LATEST_TIME = 32_503_680_000  # the year 3000; from 1970 until then, every platform can print a time


class Stumble(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One time that a mistake was made."""

    mistake: Mistake
    call: str
    time: float
    line: int


class Bookmark(msgspec.Struct, frozen=True, array_like=True, gc=False):
    agent: str
    session: str  # a subagent's is its parent's
    is_subagent: bool
    cwd: str = ""  # where the conversation was launched
    began: float = 0
    page: int = 0
    first_line: int = 1  # of the page
    folder: str = ""  # that the page's turns were held in, if that is in another project or group
    lines: int = 0
    offset: int = 0
    checksum: int = 0  # of the file up to the offset, which tells one that has grown from one that was rewritten
    mistakes: tuple[Stumble, ...] = ()  # on the page
    sentences: tuple[int, ...] = ()  # a checksum of each that the user typed on the page; they are its last chunks
    opened: float = 0  # the time of the page's first step
    # Of the rows so far.
    messages: int = 0
    skipped: int = 0
    is_stub: bool = False
    has_gaps: bool = False  # some turns were withheld, or walled off
    is_named: bool = False  # the user has chosen its title
    visited: tuple[str, ...] = ()  # folders
    # When one of these is no longer what the page was made under, the file is read again.
    screening: bytes = b""  # stands for the pauses, and for what was known of the folders
    hindsight: bytes = b""  # stands for the conversation's secrets, and the turns that were taken back
    reaching: tuple[tuple[str, str], ...] = ()  # the last calls that named an excluded or walled folder, with it
    setting: Setting | None = None  # as of the rows so far
    drawn_on: tuple[str, ...] = ()  # the excluded or walled folders that the agent may be speaking of
    is_asked_again: bool = False  # since it was last in one of them


def digest(data: str | bytes) -> bytes:
    return hashlib.blake2b(data.encode(errors="replace") if isinstance(data, str) else data, digest_size=16).digest()


class Place(NamedTuple):
    """What decides who sees a memory."""

    home: str | None = None  # a project's slug, or a folder; "" for the projects in no group; None for everyone
    root: str = ""  # these two are set for a note below its memory folder, since a wall may run between them
    folder: str = ""
    # Then its folders alone decide: `root` is its project's, or empty if that is unknown, and `folder` is where it
    # was held.
    is_conversation: bool = False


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
    labels: str = ""  # other words to find a stored memory by
    modified: float | None = None
    evidence: tuple[str, ...] = ()  # the ids of the memories that a skill was made from, or of a rule's turns
    facts: tuple[Fact, ...] = ()  # the rest of a note's frontmatter
    cues: Cues = NO_CUES

    @property
    def body(self) -> str:
        return self.text[self.body_start :]

    @cached_property
    def fingerprint(self) -> bytes:
        """Equal for a note and its renamed self, whose `name` may have changed too."""
        said = (self.description, self.labels, self.body.strip(), *self.sorted_facts)
        return digest("\0".join(said) if any(said) else self.name)

    @property
    def sorted_facts(self) -> list[str]:
        return sorted(fact.text for fact in self.facts)


@dataclass(frozen=True)
class Document:
    id: str
    kind: AnyKind
    source: AnySource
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
    is_index: bool = False  # it lists the other notes of its folder
    bookmark: Bookmark | None = None  # of a page of a conversation

    @property
    def title(self) -> str:
        heading = _FIRST_HEADING.match(self.content.text, self.content.body_start) if self.path else None
        return (self.content.name or (heading and _heading_text(heading[1])) or self.fallback_title)[:MAX_TITLE]

    @property
    def wording(self) -> Wording:
        """Equal for duplicates. A warning never equals the advice that it warns against, and facts count as written."""
        content = self.content
        claim = claim_of(content.body, content.description, f"{content.name} {self.fallback_title}")
        unfilled = not _FILLED_LINE.search(claim) or any(fact.text.endswith(":") for fact in content.facts)
        if not claim or (self.kind == "note" and unfilled):
            # Notes that were made from one template may so far differ in nothing else.
            claim = f"{content.name or self.fallback_title}\n\n{claim}"
        said = wording(claim)
        kind = {"note": "\0".join(content.sorted_facts), "skill": content.name}.get(self.kind, content.type).encode()
        return Wording(*(key and digest(kind + key) for key in (said.exact, said.loose)))

    def graph_terms(self) -> list[str]:
        names = [self.fallback_title, self.title] if self.path else [self.id, self.content.name]
        return graph_terms(self.place.home, names, self.content.body, list(self.content.evidence))

    def chunks(self) -> list[Chunk]:
        """The head, which holds name, description and facts, and then the body."""
        content = self.content
        spoken_name = re.sub(r"[-_]+", " ", content.name[:MAX_TITLE])
        facts = "\n".join(fact.text for fact in content.facts)
        spoken_facts = " ".join(re.findall(r"\w\S*\w|\w", facts[:_MAX_EMBEDDED_FACTS]))
        summary = ". ".join(filter(None, (spoken_name, content.description[:MAX_DESCRIPTION], spoken_facts)))
        names = dict.fromkeys((self.title, self.fallback_title))
        keywords = "\n".join((*names, content.description[:MAX_DESCRIPTION], content.labels, facts, *content.cues.when))
        head = Chunk(Span(0, content.body_start, 1), keywords, summary)
        passages = ((span, content.text[span.start : span.end]) for span in cut(content.text, content.body_start))
        return [head, *(Chunk(span, passage, " ".join(passage.split())) for span, passage in passages)]


def _heading_text(line: str) -> str:
    """Hashes that close a heading stand apart; those of `C#` and `#88` are text."""
    words, _, last = line.strip().rpartition(" ")
    return line.strip() if last.strip("#") else words.rstrip()


def claim_of(body: str, description: str, names: str) -> str:
    """What a memory asserts. Its name is only a handle, and a description counts where it adds to the body."""
    said, words = f"{names} {body}".lower(), set(re.findall(r"[^\W_]+", description.lower()))
    # Nearly every description has a word that is nowhere in the body, and that is much quicker to see.
    news = any(word not in said for word in words) or (words and words - set(re.findall(r"[^\W_]+", said)))
    return f"{description}\n\n{body}" if news else body.strip()


def parse_note(text: str) -> Content:
    """Secrets are masked first, so that nothing derived from a note holds one.

    Values are masked again, because YAML's escapes and folded lines can hide a secret that parsing then shows.
    """
    text = redact(text)[0]
    frontmatter = read_frontmatter(text)
    name, description = (
        said if said in text else redact(said)[0] for said in (frontmatter.name, frontmatter.description)
    )
    return Content(
        text=text,
        body_start=frontmatter.end,
        name=name,
        description=description,
        type=frontmatter.value("type").lower()[:MAX_TITLE],
        modified=None if frontmatter.modified is None else printable_time(frontmatter.modified),
        facts=_masked(frontmatter.facts),
        cues=cues_of_fields(frontmatter.fields).masked(),
    )


def facts_in(text: str) -> tuple[Fact, ...]:
    """Of a note's text as the index holds it."""
    return _masked(read_frontmatter(text).facts)


def cues_in(text: str) -> Cues:
    """Likewise."""
    return cues_of_fields(read_frontmatter(text).fields).masked()


def _masked(facts: tuple[Fact, ...]) -> tuple[Fact, ...]:
    joined = "\n".join(fact.text for fact in facts)
    lines = iter((redact(joined)[0] if facts else "").split("\n"))  # masking keeps every line break
    return tuple(Fact("\n".join(islice(lines, fact.text.count("\n") + 1)), fact.line) for fact in facts)


def printable_time(seconds: float) -> float:
    return min(max(seconds, 0), LATEST_TIME)

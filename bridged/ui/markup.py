"""A memory as HTML that is safe to show: its own HTML is text, its images are named and not fetched."""

import os
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from html import escape

from markdown_it.token import Token

from bridged.markdown.frontmatter import Frontmatter, read_frontmatter
from bridged.markdown.links import may_lead, spellings
from bridged.ui import dialect
from bridged.wire.protocol import Message

_MAX_FORMATTED = 200_000  # characters
_PLAIN_LINES = 100  # to a block that can be marked
_UNFORMATTED = "The text below is too long or too intricate to format."
_MAX_RELATED = 500


def rendered(ask: Callable[..., Message], id: object) -> Message:
    memory = ask("show", id=id)
    related = ask("related", id=memory["id"], limit=_MAX_RELATED)["related"]
    return {**memory, "related": related, "html": memory_html(memory, related)}


def memory_html(memory: Message, related: Sequence[Message] = ()) -> str:
    """Each block has `data-line` and `data-end`: its first and last line in the file, from 1.

    Blocks nest, so the last that holds a line is the closest to it.
    """
    content: str = memory["content"]
    frontmatter = read_frontmatter(content) if memory["path"] else Frontmatter()
    head, body = content[: frontmatter.end], content[frontmatter.end :]
    own = [other for other in related if other["relation"] == "links to" or other["project"] == memory["project"]]
    return _head_html(head, frontmatter) + to_html(body, own, path=memory["path"], first_line=head.count("\n") + 1)


def _head_html(head: str, frontmatter: Frontmatter) -> str:
    """Its facts, or all of it as it is written if it is broken. The page marks any other line in the plain text."""
    if frontmatter.fault:
        lines = [_marked(line, number) for number, line in enumerate(head.removesuffix("\n").split("\n"), 1)]
    else:
        lines = [_marked(fact.text, fact.line) for fact in frontmatter.facts]
    code = "\n".join(lines)
    return code and f'<pre class="facts"><code>{code}</code></pre>\n'


def _marked(text: str, line: int) -> str:
    end = line + text.count("\n")
    return f'<span data-line="{line}" data-end="{end}">{escape(text)}</span>'


def body_of(memory: Message) -> str:
    """A note's facts come first, as a block of code."""
    content: str = memory["content"]
    if not memory["path"]:
        return content.strip("\r\n")
    frontmatter = read_frontmatter(content)
    facts = textwrap.indent("".join(f"{fact.text}\n" for fact in frontmatter.facts), "    ")
    return "\n".join((facts, content[frontmatter.end :].lstrip("\r\n"))).strip("\r\n")


def to_html(
    text: str, related: Sequence[Message] = (), *, path: str | None = None, first_line: int | None = None
) -> str:
    """Any markdown, such as a turn of a conversation. Blocks say which lines they are if `first_line` is given."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    cut = len(text) if len(text) <= _MAX_FORMATTED else text.rfind("\n", 0, _MAX_FORMATTED) + 1
    try:
        tokens = dialect.parse(text[:cut], partial(_id_of, _by_spelling(related), path))
    except dialect.TooSlow:
        tokens, cut = [], 0
    if first_line:
        _number(tokens, text[:cut].split("\n"), first_line)
    return dialect.render(tokens) + _plain_html(text[cut:], first_line and first_line + text.count("\n", 0, cut))


def _number(tokens: Sequence[Token], lines: Sequence[str], first_line: int) -> None:
    for block in tokens:
        if block.map and block.type != "inline":
            start, end = block.map
            while end > start + 1 and not lines[end - 1].strip():  # a list takes the blank lines that follow it
                end -= 1
            block.attrs |= {"data-line": first_line + start, "data-end": first_line + end - 1}


def _plain_html(text: str, first_line: int | None) -> str:
    if not text:
        return ""
    lines, pieces = text.split("\n"), []
    for at in range(0, len(lines), _PLAIN_LINES):
        piece = lines[at : at + _PLAIN_LINES]
        written = "\n".join(piece)
        pieces.append(_marked(written, first_line + at) if first_line else escape(written))
    code = "\n".join(pieces)
    return f'<p class="hint">{_UNFORMATTED}</p><pre><code>{code}</code></pre>'


def _id_of(memories: dict[str, list[Message]], source: str | None, name: str) -> str | None:
    namesakes = (memory for spelling in spellings(name) for memory in memories.get(spelling, ()))
    return next((memory["id"] for memory in namesakes if may_lead(name, source, memory["path"])), None)


def _by_spelling(related: Sequence[Message]) -> dict[str, list[Message]]:
    """The daemon has followed the links already; this only pairs each with its end."""
    memories: dict[str, list[Message]] = {}
    for memory in sorted(related, key=lambda memory: memory["relation"] != "links to"):
        for name in (os.path.basename(memory["path"] or memory["id"]), memory["title"]):
            for spelling in spellings(name):
                memories.setdefault(spelling, []).append(memory)
    return memories

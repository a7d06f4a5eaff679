"""A memory as HTML that is safe to show: its own HTML is text, its images are named and not fetched."""

import os
import re
import textwrap
from collections.abc import Callable, Sequence
from html import escape
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from bridged.protocol import Message
from bridged.text.frontmatter import Frontmatter, read_frontmatter
from bridged.text.links import spellings

_WIKI_LINK = re.compile(r"\[\[([^\[\]\n|#]{1,200})(?:#[^\[\]\n|]{0,200})?(?:\|([^\[\]\n]{1,200}))?\]\]")
_EXTERNAL = re.compile(r"https?://|mailto:", re.IGNORECASE)
_MAX_RELATED = 500


def rendered(ask: Callable[..., Message], id: object) -> Message:
    memory = ask("show", id=id)
    related = ask("related", id=memory["id"], limit=_MAX_RELATED)["related"]
    return {**memory, "related": related, "html": memory_html(memory, related)}


def memory_html(memory: Message, related: Sequence[Message] = ()) -> str:
    """Each block has `data-line` and `data-end`: its first and last line in the file, from 1.

    Blocks nest, so the last that holds a line is the closest to it. It may be inside a closed `<details>`.
    """
    content: str = memory["content"]
    frontmatter = read_frontmatter(content) if memory["path"] else Frontmatter()
    head, body = content[: frontmatter.end], content[frontmatter.end :]
    return _head_html(head, frontmatter) + to_html(body, related, first_line=head.count("\n") + 1)


def _head_html(head: str, frontmatter: Frontmatter) -> str:
    """The frontmatter as it is written, folded unless it is broken, and then its facts."""
    if not head:
        return ""
    lines = head.removesuffix("\n").split("\n")
    written = "\n".join(_marked(line, number) for number, line in enumerate(lines, 1))
    html = (
        f'<details class="frontmatter" data-line="1" data-end="{len(lines)}"{" open" if frontmatter.fault else ""}>'
        f"<summary>Frontmatter</summary><pre><code>{written}</code></pre></details>\n"
    )
    if frontmatter.fault or not frontmatter.facts:
        return html
    facts = "\n".join(_marked(fact.text, fact.line) for fact in frontmatter.facts)
    return f'{html}<pre class="facts"><code>{facts}</code></pre>\n'


def _marked(text: str, line: int) -> str:
    return f'<span data-line="{line}" data-end="{line}">{escape(text)}</span>'


def body_of(memory: Message) -> str:
    """A note's facts come first, as a block of code."""
    content: str = memory["content"]
    if not memory["path"]:
        return content.strip("\r\n")
    frontmatter = read_frontmatter(content)
    facts = textwrap.indent("".join(f"{fact.text}\n" for fact in frontmatter.facts), "    ")
    return "\n".join((facts, content[frontmatter.end :].lstrip("\r\n"))).strip("\r\n")


def to_html(text: str, related: Sequence[Message] = (), *, first_line: int | None = None) -> str:
    """Any markdown, such as a turn of a conversation. Blocks say which lines they are if `first_line` is given."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    markdown.inline.ruler.before("link", "wiki_link", _wiki_link)
    tokens = markdown.parse(text)
    ids = _ids_by_spelling(related)
    for block in tokens:
        if first_line and block.map and block.type != "inline":
            block.attrs |= {"data-line": first_line + block.map[0], "data-end": first_line + block.map[1] - 1}
        if style := block.attrs.pop("style", None):  # a column's alignment, which the content policy would refuse
            block.attrs["class"] = str(style).removeprefix("text-align:")
        for token in block.children or ():
            if token.type == "link_open":
                _aim(token, ids)
            elif token.type == "image":
                token.type, token.children = "html_inline", None
                token.content = f'<span class="image" title="Images are not loaded">{escape(token.content)}</span>'
    return str(markdown.renderer.render(tokens, markdown.options, {}))


def _wiki_link(state: StateInline, silent: bool) -> bool:
    found = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    if not found or state.linkLevel or found[1] != found[1].strip():
        return False
    if not silent:
        state.push("link_open", "a", 1).meta["name"] = found[1]
        state.push("text", "", 0).content = found[2] or found[1]
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


def _ids_by_spelling(related: Sequence[Message]) -> dict[str, str]:
    """The daemon has followed the links already; this only pairs each with its end."""
    ids: dict[str, str] = {}
    for memory in sorted(related, key=lambda memory: memory["why"] != "links to"):
        for name in (os.path.basename(memory["path"] or memory["id"]), memory["title"]):
            for spelling in spellings(name):
                ids.setdefault(spelling, memory["id"])
    return ids


def _aim(link: Token, ids: dict[str, str]) -> None:
    address = str(link.attrGet("href") or "")
    path = unquote(address.partition("#")[0])
    name = link.meta.get("name") or (path if path.lower().endswith(".md") and ":" not in path else "")
    if _EXTERNAL.match(address):
        link.attrs = {"href": address, "title": address, "target": "_blank", "rel": "noopener noreferrer"}
    elif id := next((ids[spelling] for spelling in spellings(name) if spelling in ids), None):
        link.attrs = {"href": f"#memory/{id}"}
    else:
        link.attrs = {"class": "dead", "title": "This leads to no memory"}

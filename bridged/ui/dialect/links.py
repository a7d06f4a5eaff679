"""A link hides its target only if a click leads there. Any other, and an image, is shown as it is written."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from bridged.ui.dialect.emphasis import in_word

_WIKI_LINK = re.compile(r"\[\[(([^\[\]\n|#:][^\[\]\n|#]{0,199})(?:#[^\[\]\n|]{0,200})?)(?:\|([^\[\]\n]{1,200}))?\]\]")
_ADDRESS = re.compile(r"<(https?://[^\s<>]{1,2000})>", re.IGNORECASE)
_EXTERNAL = re.compile(r"https?://|mailto:", re.IGNORECASE)

_Attributes = dict[str, str | int | float]
_DEAD: _Attributes = {"class": "dead", "title": "This leads to no memory"}
_IMAGE: _Attributes = {"class": "image", "title": "Images are not loaded"}


def install(markdown: MarkdownIt) -> None:
    markdown.inline.ruler.before("link", "wiki_link", _wiki_link)
    markdown.inline.ruler.at("link", _link)
    markdown.inline.ruler.at("autolink", _address)
    markdown.add_render_rule("link_open", _end_html)
    markdown.add_render_rule("link_close", _end_html)


def _end_html(renderer: Any, tokens: Sequence[Token], at: int, *rest: object) -> str:
    """A link's tag, with whatever is shown of its brackets and its target on the inside."""
    tag, written = renderer.renderToken(tokens, at, *rest), escape(tokens[at].content)
    return str(tag + written if tokens[at].nesting > 0 else written + tag)


def _is_subscript(state: StateInline) -> bool:
    """`handlers[name](event)`, `rows[0][1](x)`, `list[[1]]`."""
    last = state.src[state.pos - 1] if state.pos else " "
    return in_word(last) or last in "_\\" or (last in ")]" and state.src[state.pos - 2 : state.pos] != "]]")


def _to_memory(state: StateInline, name: str) -> _Attributes | None:
    id = state.env["id_of"](name)
    return {"href": f"#memory/{id}"} if id else None


def _outward(address: str) -> _Attributes:
    return {"href": address, "title": address, "target": "_blank", "rel": "noopener noreferrer"}


def _push(state: StateInline, text: str, attributes: _Attributes) -> None:
    tag = "a" if "href" in attributes else "span"
    state.push("link_open", tag, 1).attrs = dict(attributes)
    state.push("text", "", 0).content = text
    state.push("link_close", tag, -1)


def _wiki_link(state: StateInline, silent: bool) -> bool:
    found = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    if not found or state.linkLevel or found[2] != found[2].strip() or _is_subscript(state):
        return False
    if not silent:
        aim = _to_memory(state, found[2])
        _push(state, (found[3] or found[1]) if aim else found[0], aim or _DEAD)
    state.pos = found.end()
    return True


def _address(state: StateInline, silent: bool) -> bool:
    """`<user@host>` and `<image:tag>` are placeholders."""
    if state.linkLevel or not (found := _ADDRESS.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += "<"
        _push(state, found[1], _outward(state.md.normalizeLink(found[1])))
        state.pending += ">"
    state.pos = found.end()
    return True


def _link(state: StateInline, silent: bool) -> bool:
    start, known = state.pos, len(state.tokens)
    if state.src[start] != "[" or _is_subscript(state) or not rules_inline.link(state, silent):
        return False
    if silent:
        return True
    at = next(at for at in range(known, len(state.tokens)) if state.tokens[at].type == "link_open")
    opening, closing = state.tokens[at], state.tokens[-1]
    address, is_image = str(opening.attrs["href"]), state.src[start - 1 : start] == "!"
    path = unquote(address.partition("#")[0])
    aim = _to_memory(state, path) if path.lower().endswith(".md") and ":" not in path else None
    aim = _outward(address) if _EXTERNAL.match(address) else aim
    label_end = state.md.helpers.parseLinkLabel(state, start, True)
    if is_image or not aim or "title" in opening.attrs or not state.src[start + 1 : label_end].strip():
        opening.content, closing.content = "[", state.src[label_end : state.pos]
    if is_image and state.tokens[at - 1].content.endswith("!"):
        state.tokens[at - 1].content, opening.content = state.tokens[at - 1].content[:-1], "!["
    opening.attrs = dict(_IMAGE if is_image else aim or _DEAD)
    opening.tag = closing.tag = "a" if "href" in opening.attrs else "span"
    return True

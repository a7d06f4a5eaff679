"""Headings, lists, quotes, fences, tables and line breaks that lose no character."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

MAX_LEVEL = 40  # the parser drops what is nested deeper, so lists and quotes stop short of it
_LAST_LEVEL = MAX_LEVEL - 4

_QUOTED = re.compile(r">>?(?:[ \t]|$)")  # not `>=3`, `>out.log` or Python's `>>>`
_TWO_BULLETS = re.compile(r"[-*+][ \t]+[-*+](?:[ \t]|$)")  # a line of a crontab, or of a diff
_TILDE_FENCE = re.compile(r"~{3,}[ \t]*(?:\w.*)?")  # not a traceback's `~~~^^^`
_UNDERLINE = re.compile(r"={3,}|-{4,}")
_IN_ROW = re.compile(r"\\[|`]|(?<!`)(`{1,3})(?!`).{1,500}?(?<!`)\1(?!`)|\[\[[^\[\]]{1,400}\]\]|\|")
_INDENT = re.compile(r"\n([ \t]*)")


def install(markdown: MarkdownIt) -> None:
    ends = ["paragraph", "blockquote"]  # what each may interrupt, as in markdown-it
    ruler = markdown.block.ruler
    ruler.at("table", _table, {"alt": ["paragraph"]})
    ruler.at("fence", _fence, {"alt": [*ends, "list"]})
    ruler.at("blockquote", _quote, {"alt": [*ends, "list"]})
    ruler.at("hr", _rule, {"alt": [*ends, "list"]})
    ruler.at("list", _list, {"alt": ends})
    ruler.at("heading", _heading, {"alt": ends})
    ruler.at("lheading", _underlined_heading)
    markdown.inline.ruler.at("newline", _line_break)
    markdown.core.ruler.after("block", "markers", _keep_markers)
    markdown.add_render_rule("fence", _fence_html)
    markdown.add_render_rule("indent", _indent_html)


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def _heading(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A `#` at its end stays."""
    words = _line(state, line).lstrip("#").strip()
    if not words or not rules_block.heading(state, line, end, silent):
        return False
    if not silent:
        state.tokens[-2].content = words
    return True


def _underlined_heading(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Dashes under a line are a rule, unless they were counted out to fit it."""
    if line + 1 >= end or not _UNDERLINE.fullmatch(under := _line(state, line + 1)):
        return False
    fits = under[0] == "=" or abs(len(under) - len(_line(state, line))) <= 2
    return fits and rules_block.lheading(state, line, line + 2, silent)


def _rule(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    return _line(state, line).count("* ") < 3 and rules_block.hr(state, line, end, silent)


def _fence(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    opening = _line(state, line)
    meant = opening.startswith("`") or bool(_TILDE_FENCE.fullmatch(opening))
    return meant and rules_block.fence(state, line, end, silent)


def _fence_html(renderer: Any, tokens: Sequence[Token], at: int, *_: object) -> str:
    """What follows the opening backticks may be a language, or the first line of the code."""
    fence = tokens[at]
    label = f'<span class="language">{escape(fence.info.strip())}\n</span>' if fence.info.strip() else ""
    return f"<pre{renderer.renderAttrs(fence)}>{label}<code>{escape(fence.content)}</code></pre>\n"


def _quote(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    if state.level >= _LAST_LEVEL or not _QUOTED.match(_line(state, line)):
        return False
    last = line + 1
    while not silent and last < end and _QUOTED.match(_line(state, last)):
        last += 1
    return rules_block.blockquote(state, line, last, silent)


def _list(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    meant = state.level < _LAST_LEVEL and not _TWO_BULLETS.match(_line(state, line))
    return meant and rules_block.list_block(state, line, end, silent)


def _keep_markers(state: StateCore) -> None:
    """An item has its own number. A marker that a browser would draw as another, such as `+` or `01)`, is text."""
    tokens: list[Token] = []
    for at, token in enumerate(state.tokens):
        tokens.append(token)
        if token.type != "list_item_open":
            continue
        marker = token.info + token.markup
        first = state.tokens[at + 2] if state.tokens[at + 1].type == "paragraph_open" else None
        if token.info and marker == f"{int(token.info)}.":
            token.attrs["value"] = token.info
        elif marker not in ("-", "*") or (marker == "*" and first and " * " in first.content[:20]):
            token.attrs["class"] = "as-written"
            if first:
                first.content = f"{marker} {first.content}"
            else:
                tokens.append(Token("inline", "", 0, content=f"{marker} ", children=[]))
    state.tokens = tokens


def _table(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """The parser finds the rows, and they are cut into cells again."""
    before = len(state.tokens)
    if not rules_block.table(state, line, end, silent):
        return False
    cells: list[Token] = []
    for token in state.tokens[before:]:
        if style := token.attrs.pop("style", None):  # a column's alignment, which the content policy would refuse
            token.attrs["class"] = str(style).removeprefix("text-align:")
        elif token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close" and cells[0].map:
            for cell, text in zip(cells, _cells(_line(state, cells[0].map[0]), len(cells)), strict=True):
                cell.content = text.strip()
            cells = []
    return True


def _cells(row: str, count: int) -> list[str]:
    """A pipe in code or in a link divides nothing, and the last cell takes whatever is left over."""
    pipes = [found.start() for found in _IN_ROW.finditer(row) if found[0] == "|"]
    start = pipes.pop(0) if pipes[:1] == [0] else -1
    end = pipes.pop() if pipes[-1:] == [len(row) - 1] else len(row)
    pipes = pipes[: count - 1]
    cells = [row[left + 1 : right] for left, right in zip([start, *pipes], [*pipes, end], strict=True)]
    return cells + [""] * (count - len(cells))


def _line_break(state: StateInline, silent: bool) -> bool:
    """The next line keeps its indentation, which means something in YAML and Python."""
    if not (found := _INDENT.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("softbreak", "br", 0)
        if found[1]:
            state.push("indent", "", 0).content = found[1]
    state.pos = found.end()
    return True


def _indent_html(_: Any, tokens: Sequence[Token], at: int, *__: object) -> str:
    return f'<span class="indent">{tokens[at].content}</span>'

"""A note's headings, paragraphs and fences, from the markdown parser, at a bounded cost.

The parser needs ten microseconds and a kilobyte for each block, and quadratic time for some runs of quoted lines. So it
is given a note's first lines and a number of steps, and the rest of a longer note has no known structure.
"""

import contextlib
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

MAX_LINES = 20_000
_MAX_STEPS = 3 * MAX_LINES


class _Spent(Exception):
    pass


def _count_step(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """A rule that matches nothing. The parser tries it at each block, and at each line that might end one."""
    state.env["steps"] += 1
    if state.env["steps"] > _MAX_STEPS:
        raise _Spent
    return False


def _parser(*rules: str) -> MarkdownIt:
    made = MarkdownIt("zero").enable(["heading", "fence", *rules])
    made.block.ruler.before("table", "steps", _count_step, {"alt": ["paragraph", "blockquote", "list"]})
    return made


_FLAT, _NESTED = _parser(), _parser("list", "blockquote", "hr")


@dataclass(frozen=True, slots=True)
class Block:
    kind: str  # "heading", "fence", "paragraph" and so on
    start: int  # a line, from 0
    end: int  # the line after its last


def blocks_in(text: str, *, nested: bool) -> list[Block]:
    """With `nested`, lists and quotes are opened too; without, they are paragraphs."""
    parser = _NESTED if nested else _FLAT
    tokens: list[Token] = []
    env: dict[str, Any] = {"steps": 0}
    with contextlib.suppress(_Spent):
        parser.block.parse("\n".join(text.split("\n", MAX_LINES)[:MAX_LINES]), parser, env, tokens)
    opening = (token for token in tokens if token.type != "inline")
    return [Block(token.type.removesuffix("_open"), *token.map) for token in opening if token.map]

"""Markdown as notes are written: full of paths, globs and commands that nobody put in backticks.

A character is taken for markup only where it is plainly meant as such, and in doubt it is shown. So there are no
escapes, entities, link definitions or HTML, and markdown-it's other rules are wrapped in stricter ones.
"""

import time
from collections.abc import Callable
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bridged.ui.dialect import blocks, emphasis, links

_MAX_SECONDS = 1.0  # of processor time; some runs of brackets and of quoted lines take quadratic time


class TooSlow(Exception):
    pass


def _watch_clock(state: Any, *_: object) -> bool:
    """A rule that matches nothing, and is tried before all others."""
    if time.thread_time() > state.env["deadline"]:
        raise TooSlow
    return False


def _parser() -> MarkdownIt:
    made = MarkdownIt("commonmark", {"html": False, "breaks": True, "xhtmlOut": False, "maxNesting": blocks.MAX_LEVEL})
    made.enable(["table", "strikethrough"]).disable(["entity", "reference", "image"])
    made.use(blocks.install).use(emphasis.install).use(links.install)
    made.block.ruler.before("table", "clock", _watch_clock, {"alt": ["paragraph", "blockquote", "list"]})
    made.inline.ruler.before("text", "clock", _watch_clock)
    return made


_PARSER = _parser()


def parse(text: str, id_of: Callable[[str], str | None]) -> list[Token]:
    """`id_of` gives the memory that a link's name or path leads to."""
    return _PARSER.parse(text, {"id_of": id_of, "deadline": time.thread_time() + _MAX_SECONDS})


def render(tokens: list[Token]) -> str:
    return str(_PARSER.renderer.render(tokens, _PARSER.options, {}))

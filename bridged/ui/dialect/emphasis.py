"""Stars, underscores and tildes are emphasis around words, and text in a path, a glob, a name or a sum."""

import re
from collections.abc import Callable
from functools import partial
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis, strikethrough

_RUN = re.compile(r"\*+|_+|~~+")
_ESCAPED = re.compile(r"\\[\\`]")
_CODE_WITH_BACKTICKS = re.compile(r"`((?:[^`]{0,200}\\`\w[^`]{0,200}\\`){1,8}[^`]{0,200})`")
_FLAG = re.compile(r"(?:^|\s)--?[A-Za-z][\w-]* \Z")  # `-name *test*`
_CODE_LIKE = re.compile(r"\S*(?:[_/\\=]|\.\w)\S*")
_PATTERN_END = re.compile(r"[.\]]\Z|\\|\*\w+\Z")
_SENTENCE = re.compile(r"(?:\(|[A-Z][a-z ]).*", re.DOTALL)
_LOOK = 200  # characters


def install(markdown: MarkdownIt) -> None:
    markdown.inline.ruler.at("escape", _backslash)
    markdown.inline.ruler.before("backticks", "escaped_backticks", _code_with_backticks)
    markdown.inline.ruler.at("emphasis", partial(_marks, emphasis.tokenize, "*_"))
    markdown.inline.ruler.at("strikethrough", partial(_marks, strikethrough.tokenize, "~"))
    markdown.inline.ruler2.after("balance_pairs", "doubtful_pairs", _part_doubtful_pairs)


def _backslash(state: StateInline, silent: bool) -> bool:
    """A backslash stays, and so does a backtick behind it."""
    if not (found := _ESCAPED.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _code_with_backticks(state: StateInline, silent: bool) -> bool:
    """To CommonMark an escaped backtick ends the code, and the rest of the paragraph is turned inside out."""
    if not (found := _CODE_WITH_BACKTICKS.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("code_inline", "code", 0).content = found[1].replace("\n", " ")
    state.pos = found.end()
    return True


def _marks(tokenize: Callable[[StateInline, bool], bool], marks: str, state: StateInline, silent: bool) -> bool:
    """Says anew whether a run of marks can open or close."""
    if silent or state.src[state.pos] not in marks or not (run := _RUN.match(state.src, state.pos, state.posMax)):
        return False
    if len(run[0]) > (3 if run[0][0] == "*" else 2):
        state.pending += run[0]
        state.pos = run.end()
        return True
    known = len(state.delimiters)
    if not tokenize(state, silent):
        return False
    before = state.src[max(run.start() - 2, 0) : run.start()].rjust(2)
    after = state.src[run.end() : run.end() + 2].ljust(2)
    for delimiter in state.delimiters[known:]:
        delimiter.open, delimiter.close = _opens(before, run[0], after), _closes(before, run[0], after)
        delimiter.length = 0  # turns off CommonMark's "rule of three", which is for emphasis inside words
        state.tokens[delimiter.token].meta["run"] = run.span()
    return True


def in_word(character: str) -> bool:
    """Chinese and Japanese put no space around emphasis, or before a link."""
    return character.isalnum() and east_asian_width(character) != "W"


def _opens(before: str, run: str, after: str) -> bool:
    last, first = before[1], after[0]
    if in_word(last) or first.isspace() or first in "/\\,;)]}":
        return False
    if len(run) > 1:
        return last not in "/\\.$^" or before == "*/"
    return (last.isspace() or last in "(\"'[*" or not last.isascii()) and first not in ".-_?+|$^={"


def _closes(before: str, run: str, after: str) -> bool:
    last, first = before[1], after[0]
    if last.isspace() or last in "/\\([{" or (in_word(first) and ((last.isascii() and last != ":") or len(run) == 1)):
        return False
    return len(run) > 1 or not (last in "-_=+|$^:" or first in "/\\_?+$" or (first == "." and in_word(after[1])))


def _part_doubtful_pairs(state: StateInline) -> None:
    inside_links = (meta["delimiters"] for meta in state.tokens_meta if meta and "delimiters" in meta)
    for delimiters in (state.delimiters, *inside_links):
        for opening in delimiters:
            if opening.end >= 0:
                runs = (state.tokens[each.token].meta["run"] for each in (opening, delimiters[opening.end]))
                if not _is_meant(state.src, *runs):
                    opening.end = -1


def _is_meant(text: str, opening: tuple[int, int], closing: tuple[int, int]) -> bool:
    mark, sizes = text[opening[0]], {opening[1] - opening[0], closing[1] - closing[0]}
    inside = text[opening[1] : min(closing[0], opening[1] + _LOOK)]
    if sizes == {1, 2} or (not any(map(str.isalnum, inside)) and inside.isascii()):
        return False
    if mark == "_":  # `__init__`, and `_private or class_`
        return " " in inside and bool(_SENTENCE.match(inside) or text[closing[0] - 1] in ".!?")
    if sizes != {1}:
        return True
    before = text[max(opening[0] - _LOOK, 0) : opening[0]]
    if " " not in inside:
        return not (before.endswith(('"', "'")) or _FLAG.search(before) or _CODE_LIKE.fullmatch(inside))
    last_word = text[max(closing[0] - _LOOK, opening[1]) : closing[0]].split()[-1]
    return not (inside[0].islower() and _PATTERN_END.search(last_word))  # `*args match a.*`

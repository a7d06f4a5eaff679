"""A command line as the simple commands that a shell would run, read with tree-sitter's Bash grammar."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

Command = tuple[str, ...]

MAX_CHARACTERS = 64_000
_MAX_SECONDS = 0.05  # of CPU. A real line takes a five-hundredth of that; some broken ones take quadratic time
_MAX_SHELLS = 4  # one inside another
_READ_BYTES = 256  # between two looks at the clock

# Each with its options that take the next word for their value.
WRAPPERS = {
    "sudo": re.compile(r"-[A-Za-z]*?[CDRTUghprtu]|--(?:user|group|host|prompt|chdir|chroot|role|type|close-from)"),
    "env": re.compile(r"-i?[uCP]|--(?:unset|chdir)"),
    "time": re.compile(r"-[fo]|--(?:format|output)"),
    "timeout": re.compile(r"-[ks]|--(?:kill-after|signal)"),
}
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_SHELLS = ("sh", "bash", "zsh", "dash")
_SHELL_OPTION_WITH_VALUE = re.compile(r"[-+][A-Za-z]*[oO]|--(?:rcfile|init-file)")

_BASH = Language(tree_sitter_bash.language())
_SIMPLE = ("command", "declaration_command", "unset_command")
_ENDS_IN_A_COMMAND = ("list", "pipeline", "negated_command", "redirected_statement")
_NOT_WORDS = ("comment", "subshell", "heredoc_body", "heredoc_end", "pipeline", "&&", "||")
# The grammar's scanner is C. It looks characters up in tables made for bytes, so it is shown only ASCII; and it keeps
# the delimiters of open here-documents in 1,024 bytes, which it overruns.
_AS_ASCII = bytes(code if 0 < code < 128 else ord("x") for code in range(256))
_DELIMITER = re.compile(
    rb"""(?<!<)(?=<<-?\s*+('(?:\\.|[^'\n]){0,999}|"(?:\\.|[^"\n]){0,999}|(?:\\.|\S){0,999}))""", re.S
)
_MAX_DELIMITER_BYTES = 900


class _Unreadable(Exception):
    pass


class _Word(NamedTuple):
    start: int
    end: int
    text: str
    redirects: bool = False


def simple_commands(line: str) -> list[Command] | None:
    """The words of each, without quotes, leading assignments or wrappers. None if the line can't be parsed.

    `>out` and `> out` are both two words, and `2>&1` is one. Redirections come after the other words.
    """
    try:
        return list(_Line(line, time.thread_time() + _MAX_SECONDS, 0).commands())
    except _Unreadable:
        return None


class _Line:
    def __init__(self, line: str, deadline: float, depth: int) -> None:
        if len(line) > MAX_CHARACTERS or depth > _MAX_SHELLS:
            raise _Unreadable
        self._source = line.replace("\r\n", "\n").encode(errors="replace") + b"\n"
        self._deadline, self._depth = deadline, depth

    def commands(self) -> Iterator[Command]:
        waiting = [self._parsed()]
        redirects: dict[int, list[Node]] = {}  # the grammar hangs them on a whole list; they are its last command's
        while waiting:
            node = waiting.pop()
            if self._is_late() or node.type == "``":  # the grammar reads `a` `b` as one substitution
                raise _Unreadable
            children, own = node.children, redirects.pop(node.id, [])
            if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
                redirects[body.id] = children[1:] + own
            elif node.type == "redirected_statement":
                yield from self._simple(children + own)
            elif node.type in _ENDS_IN_A_COMMAND:
                redirects[children[-1].id] = own
            elif node.type in _SIMPLE:
                yield from self._simple(children + own)
            elif own:
                yield from self._simple(own)
            waiting += reversed(children)

    def _is_late(self) -> bool:
        return time.thread_time() > self._deadline

    def _parsed(self) -> Node:
        shown = self._source.translate(_AS_ASCII)
        kept = 0
        for found in _DELIMITER.finditer(shown):
            if (kept := kept + len(found[1]) + 8) > _MAX_DELIMITER_BYTES:
                raise _Unreadable
        # A parser can't be shared between threads, and costs microseconds to make.
        tree = Parser(_BASH).parse(lambda at, _: b"" if self._is_late() else shown[at : at + _READ_BYTES])
        if self._is_late() or tree.root_node.has_error:
            raise _Unreadable
        return tree.root_node

    def _simple(self, parts: Sequence[Node]) -> Iterator[Command]:
        runs: list[list[_Word]] = [[]]
        for word in (word for part in parts for word in self._words(part)):
            last = runs[-1][-1] if runs[-1] else None
            gap = self._source[last.end : word.start].replace(b"\\\n", b"") if last else b" "
            if b"\n" in gap:  # after a long pipeline, the grammar may take the next line for more arguments
                runs.append([word])
            elif last and not (gap or last.redirects or word.redirects):
                runs[-1][-1] = _Word(last.start, word.end, last.text + word.text)
            else:
                runs[-1].append(word)
        for run in runs:
            words = _unwrapped([word.text for word in run if not word.redirects])
            if command := (*words, *(word.text for word in run if word.redirects)):
                yield command
            if script := _script(words):
                yield from _Line(script, self._deadline, self._depth + 1).commands()

    def _words(self, node: Node) -> Iterator[_Word]:
        if not node.type.endswith("_redirect"):
            if node.type not in _NOT_WORDS:
                yield _Word(node.start_byte, node.end_byte, self._unquoted(node))
            return
        follows = node.child_by_field_name("right")  # `cat <<END && this`
        children = [child for child in node.children if child != follows]
        operator, *rest = children[children[0].type == "file_descriptor" :]
        sign = self._text(node.start_byte, operator.end_byte)
        if rest and not sign.endswith("&-"):
            target = rest.pop(0)
            text = self._unquoted(target)
            if sign.endswith("&"):
                yield _Word(node.start_byte, target.end_byte, sign + text, True)
            else:
                yield _Word(node.start_byte, operator.end_byte, sign, True)
                yield _Word(target.start_byte, target.end_byte, text, True)
        else:
            yield _Word(node.start_byte, operator.end_byte, sign, True)
        for child in rest:  # in `a > out b`, b is an argument
            yield from self._words(child)

    def _text(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")

    def _unquoted(self, node: Node) -> str:
        """Variables and substitutions stay as they are written."""
        text = self._text(node.start_byte, node.end_byte)
        match node.type:
            case "command_name" | "concatenation" | "variable_assignment" | "translated_string":
                return "".join(map(self._unquoted, node.children))
            case "word":
                return re.sub(r"\\\n|\\(.)", r"\1", text)
            case "string":
                return re.sub(r'\\\n|\\([$`"\\])', r"\1", text.strip()[1:-1])
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return re.sub(r"\\([\\'\"nt])", lambda at: {"n": "\n", "t": "\t"}.get(at[1], at[1]), text[2:-1])
            case "heredoc_start":
                return text.strip("'\"\\")
        return text


def _unwrapped(words: Sequence[str]) -> Sequence[str]:
    """A wrapper with nothing to run, such as `env` or `sudo -i`, is itself the command."""
    at, wrapper = 0, len(words)
    while at < len(words):
        name = words[at].rpartition("/")[2]
        if ASSIGNMENT.match(words[at]):
            at += 1
        elif name in WRAPPERS:
            wrapper, at = at, at + 1
            while at < len(words) and words[at].startswith("-"):
                at += 2 if WRAPPERS[name].fullmatch(words[at]) else 1
            at += name == "timeout"  # its duration
        else:
            return words[at:]
    return words[wrapper:]


def _script(words: Sequence[str]) -> str:
    """What `sh -c` is given to run."""
    if not words or words[0].rpartition("/")[2] not in _SHELLS:
        return ""
    at, is_given = 1, False
    while at < len(words) and words[at].startswith(("-", "+")):
        is_given |= "c" in words[at] and not words[at].startswith("--")
        at += 2 if _SHELL_OPTION_WITH_VALUE.fullmatch(words[at]) else 1
    return words[at] if is_given and at < len(words) else ""

"""A command line as the simple commands that a shell would run, read with tree-sitter's Bash grammar."""

import posixpath
import re
import shlex
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Range

from bridged.cues.outline import Outline
from bridged.cues.programs import Command, Words

_MAX_CHARACTERS = 250_000
_MAX_SECONDS = 0.05  # of CPU. A real line takes a five-hundredth of that; some broken ones take quadratic time
_MAX_SHELLS = 4  # one inside another
_READ_BYTES = 256  # between two looks at the clock

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_SHELL_OPTION_WITH_VALUE = re.compile(r"[-+][A-Za-z]*[oO]|--(?:rcfile|init-file)")
_RUN_BY_FIND = re.compile(r" -(?:exec|ok)(?:dir)? (.*?) (?:';'|\+)(?!\S)", re.DOTALL)  # among quoted words

_BASH = Language(tree_sitter_bash.language())
_SIMPLE = ("command", "declaration_command", "unset_command")
_ENDS_IN_A_COMMAND = ("list", "pipeline", "negated_command", "redirected_statement")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_NOT_WORDS = ("comment", "subshell")
_OPENING = re.compile(rb"(?:\s|\(|(?:if|then|elif|else|while|until|do|[{!])(?=\s))*")


class _Word(NamedTuple):
    start: int
    end: int
    text: str
    is_redirection: bool = False
    is_target: bool = False


@dataclass
class _Shell:
    folder: str


def simple_commands(line: str) -> list[Command]:
    """Those that can be made out. Of a huge line, that is as many as there is time for."""
    source = line[:_MAX_CHARACTERS].replace("\r\n", "\n").encode(errors="replace")
    return list(_Line(source).commands(_Shell("")))


class _Line:
    def __init__(self, source: bytes, deadline: float | None = None, depth: int = 0) -> None:
        self._source, self._depth = source + b"\n", depth
        self._outline = Outline(self._source)
        self._deadline = deadline or time.thread_time() + _MAX_SECONDS
        self._printed = 0, b""  # where the last command ends, and what its words say that it prints

    def commands(self, shell: _Shell) -> Iterator[Command]:
        roots: Iterable[Node] = [root := self._parsed(0, len(self._source))]
        if root.has_error and not self._is_late():  # one fault can swallow its neighbours, so each is read alone
            cuts = pairwise((-1, *self._outline.separators, len(self._source)))
            roots = (self._parsed(after + 1, end) for after, end in cuts if not self._is_late())
        for root in roots:
            yield from self._under(root, shell)
        for script in self._outline.scripts:
            yield from self._nested(script, shell)

    def _is_late(self, grace: float = 0) -> bool:
        return time.thread_time() > self._deadline + grace

    def _nested(self, script: bytes, shell: _Shell) -> Iterator[Command]:
        if script and self._depth < _MAX_SHELLS and not self._is_late():
            yield from _Line(script, self._deadline, self._depth + 1).commands(replace(shell))

    def _parsed(self, start: int, end: int) -> Node:
        shown = self._outline.shown
        if end - start < len(shown) and (opening := _OPENING.match(shown, start, end)):
            start = opening.end()  # a keyword is a fault without the rest of its construct
        # A parser can't be shared between threads, and costs microseconds to make.
        parser = Parser(_BASH, included_ranges=[Range((0, start), (0, end), start, end)])
        return parser.parse(lambda at, _: b"" if at and self._is_late() else shown[at : at + _READ_BYTES]).root_node

    def _under(self, root: Node, shell: _Shell) -> Iterator[Command]:
        waiting = [(root, shell)]
        redirects: dict[int, list[Node]] = {}  # the grammar hangs them on a whole list; they are its last command's
        while waiting and not self._is_late(_MAX_SECONDS):  # what was parsed in time is still worth reading
            node, shell = waiting.pop()
            children, own = node.children, redirects.pop(node.id, [])
            if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
                redirects[body.id] = children[1:] + own
            elif node.type == "redirected_statement" or node.type in _SIMPLE:
                yield from self._simple(children + own, shell)
            elif node.type in _ENDS_IN_A_COMMAND and children:
                redirects[children[-1].id] = own
            elif own:
                yield from self._simple(own, shell)
            inner = replace(shell) if node.type in _SUBSHELLS else shell
            waiting += [(child, inner) for child in reversed(children) if child.child_count]

    def _simple(self, parts: Sequence[Node], shell: _Shell) -> Iterator[Command]:
        for run in self._runs(parts):
            redirections: list[Words] = []
            is_piped = run and self._source[self._printed[0] : run[0].start].strip() == b"|"
            given = self._printed[1] if is_piped else b""  # on its standard input
            for word in run:
                if word.is_target:
                    redirections[-1] += (word.text,)
                    is_here_string = redirections[-1][0] == "<<<"
                    given += word.text.encode() if is_here_string else self._outline.documents.get(word.start, b"")
                elif word.is_redirection:
                    redirections.append((word.text,))
            written = tuple(word.text for word in run if not word.is_redirection)
            command = Command(written, tuple(redirections), shell.folder)
            if command.words or redirections:
                yield command
                self._printed = run[-1].end, _printed(command, given)
            if command.program in ("cd", "pushd"):
                shell.folder = posixpath.join(shell.folder, command.words[-1] if command.words[1:] else "~")
            yield from self._nested(_script(command.words, given), shell)

    def _runs(self, parts: Sequence[Node]) -> list[list[_Word]]:
        """The words of each command. After a long pipeline, the grammar may take the next line for more arguments."""
        runs: list[list[_Word]] = [[]]
        for word in (word for part in parts for word in self._words(part) if word.end > word.start):
            last = runs[-1][-1] if runs[-1] else None
            gap = self._source[last.end : word.start].replace(b"\\\n", b"") if last else b" "
            if b"\n" in gap:
                runs.append([_Word(word.start, word.end, word.text) if word.is_target else word])
            elif last and not (gap or last.is_redirection or word.is_redirection):
                runs[-1][-1] = _Word(last.start, word.end, last.text + word.text)
            else:
                runs[-1].append(word)
        return runs

    def _words(self, node: Node) -> Iterator[_Word]:
        if not node.type.endswith("_redirect"):
            if node.type not in _NOT_WORDS:
                yield _Word(node.start_byte, node.end_byte, self._unquoted(node))
            return
        children = node.children
        operator, *rest = children[children[0].type == "file_descriptor" :]
        sign = self._text(node.start_byte, operator.end_byte)
        if rest and not sign.endswith("&-"):
            target = rest.pop(0)
            text = self._unquoted(target)
            if sign.endswith("&"):
                yield _Word(node.start_byte, target.end_byte, sign + text, True)
            else:
                yield _Word(node.start_byte, operator.end_byte, sign, True)
                yield _Word(target.start_byte, target.end_byte, text, True, True)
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
                return re.sub(r'\\\n|\\([$`"\\])', r"\1", text.lstrip()[1:-1])
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return re.sub(r"\\([\\'\"nt])", lambda at: {"n": "\n", "t": "\t"}.get(at[1], at[1]), text[2:-1])
        return text


def _printed(command: Command, given: bytes) -> bytes:
    if any(redirection[0] in (">", ">>") for redirection in command.redirections):
        return b""
    if command.program in ("echo", "printf"):
        words = dropwhile(lambda word: word.startswith(("-", "%")), command.words[1:])
        return " ".join(words).replace("\\n", "\n").encode()
    return given if command.words == ("cat",) else b""


def _script(words: Words, given: bytes) -> bytes:
    """What `eval`, `find` or a shell runs, unless that is a file."""
    if words[:1] == ("find",):
        return "\n".join(_RUN_BY_FIND.findall(shlex.join(words))).encode()
    if words[:1] == ("eval",):
        return " ".join(words[1:]).encode()
    if not words or words[0] not in _SHELLS:
        return b""
    at, letters = 1, ""
    while at < len(words) and words[at].startswith(("-", "+")):
        letters += "" if words[at].startswith("--") else words[at]
        at += 2 if _SHELL_OPTION_WITH_VALUE.fullmatch(words[at]) else 1
    if "n" in letters:  # it only checks the syntax
        return b""
    if "c" in letters:
        return "".join(words[at : at + 1]).encode()
    return given if "s" in letters or at >= len(words) else b""

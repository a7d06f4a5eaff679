"""The files that a command line reads or changes, as far as its words say.

A path is absolute, or starts with `~`, or is from the folder in which the line started. Nothing is expanded.
"""

import posixpath
import re
from collections.abc import Callable, Iterable

from bridged.cues.programs import Command
from bridged.cues.shell import simple_commands

# Each with its options that take the next word for their value.
_PAGERS = {
    **dict.fromkeys(("cat", "less", "more", "tac"), ""),
    **dict.fromkeys(("head", "tail"), "-[nc]|--lines|--bytes"),
    "bat": "-[lrH]|--language|--line-range|--style",
    "nl": "-[bnsvw]",
}
_CHANGERS = {"tee": "", "rm": "", "mv": "", "touch": "-[drt]", "truncate": "-[rs]"}
_EDITORS = ("sed", "gsed", "perl")
_GIVES_SCRIPT = r"-[A-Za-hj-z0-9]*[ef]|-pie|--expression|--file"
_IN_PLACE = re.compile(r"-[Enrsuzlpaw0-9]*[iI]|--in-place")
_WRITES = re.compile(r"[\d&]?>[>|]?")
_NOT_A_FILE = re.compile(r"/dev/|[$`]|\{\}|[<>]\(|-(?:/|$)")  # or not one that can be known


def files_read(line: str, *, wholly: bool = False) -> list[str]:
    """Those that it prints. A part of a file counts, unless `wholly` is set."""
    return _paths(line, lambda command: _read(command) if command.program == "cat" or not wholly else ())


def files_changed(line: str) -> list[str]:
    """Those that it writes, edits in place, moves or removes."""
    return _paths(line, _changed)


def _paths(line: str, names_in: Callable[[Command], Iterable[str]]) -> list[str]:
    paths = (
        name if name.startswith("~") else posixpath.join(command.folder, name)
        for command in simple_commands(line)
        for name in names_in(command)
        if name and "\0" not in name and not _NOT_A_FILE.match(name)
    )
    return list(dict.fromkeys(posixpath.normpath(path) for path in paths if not _NOT_A_FILE.match(path)))


def _read(command: Command) -> list[str]:
    if command.program in _PAGERS:
        names = _operands(command, _PAGERS[command.program])
    elif command.program in ("sed", "gsed") and not _is_in_place(command):
        names = _edited(command)
    else:
        return []
    return names + [redirection[-1] for redirection in command.redirections if redirection[0] == "<"]


def _changed(command: Command) -> list[str]:
    names = []
    if command.program in _CHANGERS:
        names = _operands(command, _CHANGERS[command.program])
    elif command.program == "cp" or command.words[:2] in (("git", "mv"), ("git", "rm")):
        names = _operands(command, "")[-1 if command.program == "cp" else 1 :]
    elif command.program in _EDITORS and _is_in_place(command):
        names = _edited(command)
    return names + [target for sign, *targets in command.redirections if _WRITES.fullmatch(sign) for target in targets]


def _is_in_place(command: Command) -> bool:
    return any(map(_IN_PLACE.match, command.words[1:]))


def _edited(command: Command) -> list[str]:
    """The first operand is the script, unless an option gave one."""
    has_script = any(re.fullmatch(_GIVES_SCRIPT, word.partition("=")[0]) for word in command.words[1:])
    return _operands(command, _GIVES_SCRIPT)[0 if has_script else 1 :]


def _operands(command: Command, options_with_value: str) -> list[str]:
    """An empty word is none: on macOS, `sed -i ''` gives it as the ending for backups."""
    operands, words = [], iter(command.words[1:])
    for word in words:
        if word.startswith("-") and re.fullmatch(options_with_value, word):
            next(words, None)
        elif word and not word.startswith("-"):
            operands.append(word)
    return operands

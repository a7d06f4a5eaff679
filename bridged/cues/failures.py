"""Whether a command failed, when its exit status does not say."""

import re

from bridged.cues.programs import Command
from bridged.cues.shell import simple_commands
from bridged.text.words import without_colours

_MAX_CHARACTERS = 20_000  # from the end of the output
_MAX_LINES = 8
_FIRST_LINES, _FIRST_CHARACTERS = 2, 120  # short, so that they leave room for the errors
_ERROR_LINE = re.compile(
    r"^[ \t]*(?:Traceback \(most recent|(?:\S+ )?\[?(?:ERROR|FATAL|FAIL(?:ED|URE)?|ERR!|ERR_\w+)\b|panic:"
    r"|E {3}\S|[✖✗×] )"
    r"|(?:^[ \t│]*|: |\] |- )(?:[\w.]*(?:Error|Exception)|error|fatal)(?: TS\d+|\[\w+\]| \[\w+\])?: "
    r"|^[ \t│]*[Ee]rror (?!count|handling|rate)[a-z]|^make(?:\[\d+\])?: \*\*\*|^npm error"
    r"|: (?:command not found|not found$|No such file or directory|Permission denied|[Cc]onnection refused)"
    r"|^[\w./@-]+\.[A-Za-z]{1,5}:\d+:\d+: (?!warning|note)\S"
)
_HIDES_STATUS = re.compile(r"[|;\n]")
_PRINTERS = frozenset("cat bat head tail less more nl sed awk grep egrep rg ag jq yq diff strings".split())  # noqa: SIM905
_BYSTANDERS = frozenset("cd echo printf ls find wc sort uniq cut tr tee xargs pwd true sleep tree".split())  # noqa: SIM905
_GIT_PRINTERS = ("show", "diff", "log", "grep", "blame")
_FILE = re.compile(r"(?!/dev/)[\w.~$*/@-]*(?:\w/[\w.*-]+|[\w*]\.[A-Za-z]\w*)")


def error_lines(output: str) -> list[str]:
    """The lines that report an error as programs do, and not those that only have the word."""
    found, in_traceback = [], False
    for line in plain_lines(output[-_MAX_CHARACTERS:]):
        ends_traceback = in_traceback and bool(line[:1].strip())
        if ends_traceback or _ERROR_LINE.search(line[:400]):
            found.append(line.strip()[:400])
        in_traceback = line.startswith("Traceback (most recent") or (in_traceback and not ends_traceback)
    return list(dict.fromkeys(found))[:_MAX_LINES]


def error_details(output: str) -> str:
    """What follows the first line that reports an error. Many programs give the cause there, with no mark on it."""
    lines = plain_lines(output[-_MAX_CHARACTERS:])
    first = next((at for at, line in enumerate(lines) if _ERROR_LINE.search(line[:400])), len(lines))
    return "\n".join(line.strip()[:400] for line in lines[first + 1 :] if line.strip())


def plain_lines(output: str) -> list[str]:
    return without_colours(output).splitlines()


def error_head(output: str) -> str:
    """What a failed command's output comes down to."""
    lines = [line.strip() for line in plain_lines(output.lstrip()[:_MAX_CHARACTERS]) if line.strip()]
    if not (errors := error_lines(output)):
        return "\n".join(lines[:_MAX_LINES])
    first = [line[:_FIRST_CHARACTERS] for line in lines[:_FIRST_LINES] if line[:400] not in errors]
    return "\n".join((*first, *errors))


def hidden_error(line: str, output: str, *, has_status: bool = True) -> str:
    """The error whose status a pipe, a later command or the client hid. Nothing if it may be a file's text."""
    is_hidden = not has_status or _HIDES_STATUS.search(line)
    if not (is_hidden and (errors := error_lines(output)) and (commands := simple_commands(line))):
        return ""
    workers = [command for command in commands if not only_looks(command)]
    writers = (*workers, *(command for command in commands if command.program == "tee"))
    written = {word for command in writers for word in _arguments(command)}
    shows_a_file = any(_shows_a_file(command, written) for command in commands)
    return "\n".join(errors) if workers and not shows_a_file else ""


def _arguments(command: Command) -> tuple[str, ...]:
    return (*command.words[1:], *(redirection[-1] for redirection in command.redirections))


def only_looks(command: Command) -> bool:
    return command.program in _PRINTERS or command.program in _BYSTANDERS or _is_git_printer(command)


def _is_git_printer(command: Command) -> bool:
    return command.program == "git" and any(word in _GIT_PRINTERS for word in command.words[1:4])


def _shows_a_file(command: Command, written: set[str]) -> bool:
    files = (word for word in _arguments(command) if word not in written and _FILE.fullmatch(word[:300]))
    return _is_git_printer(command) or (command.program in _PRINTERS and any(files))

"""Whether a command failed, when its exit status does not say."""

import re

from bridged.text.shell import Command, simple_commands

_MAX_CHARACTERS = 20_000  # from the end of the output
_MAX_LINES = 8
_ERROR_LINE = re.compile(
    r"^[ \t]*(?:Traceback \(most recent|(?:\S+ )?(?:ERROR|FATAL|FAIL(?:ED|URE)?|ERR!|ERR_\w+)\b|panic:|E {3}\S|[✖✗×] )"
    r"|(?:^[ \t│]*|: |\] |- )(?:[\w.]*(?:Error|Exception)|error|fatal)(?: TS\d+|\[\w+\]| \[\w+\])?: "
    r"|^[ \t│]*[Ee]rror (?!count|handling|rate)[a-z]|^make(?:\[\d+\])?: \*\*\*|^npm error"
    r"|: (?:command not found|not found$|No such file or directory|Permission denied|[Cc]onnection refused)"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_HIDES_STATUS = re.compile(r"[|;\n]")
_PRINTERS = frozenset("cat bat head tail less more nl sed awk grep egrep rg ag jq yq diff strings".split())  # noqa: SIM905
_BYSTANDERS = frozenset("cd echo printf ls find wc sort uniq cut tr tee xargs pwd true sleep tree".split())  # noqa: SIM905
_GIT_PRINTERS = ("show", "diff", "log", "grep", "blame")
_FILE = re.compile(r"(?!/dev/)[\w.~$*/@-]*(?:\w/[\w.*-]+|[\w*]\.[A-Za-z]\w*)")


def error_lines(output: str) -> list[str]:
    """The lines that report an error as programs do, and not those that only have the word."""
    lines = _COLOUR.sub("", output[-_MAX_CHARACTERS:]).splitlines()
    return list(dict.fromkeys(line.strip()[:400] for line in lines if _ERROR_LINE.search(line[:400])))[:_MAX_LINES]


def error_head(output: str) -> str:
    """What a failed command's output comes down to."""
    return "\n".join(error_lines(output) or output.strip().splitlines()[:_MAX_LINES])


def hidden_error(line: str, output: str) -> str:
    """The error of a command whose status a pipe, or a later command, hid. Nothing if it may be a file's text."""
    if not (_HIDES_STATUS.search(line) and (errors := error_lines(output)) and (commands := simple_commands(line))):
        return ""
    workers = [command for command in commands if not only_looks(command)]
    written = {word for command in commands if command in workers or command[0] == "tee" for word in command}
    shows_a_file = any(_shows_a_file(command, written) for command in commands)
    return "\n".join(errors) if workers and not shows_a_file else ""


def only_looks(command: Command) -> bool:
    return command[0] in _PRINTERS or command[0] in _BYSTANDERS or _is_git_printer(command)


def _is_git_printer(command: Command) -> bool:
    return command[0] == "git" and any(word in _GIT_PRINTERS for word in command[1:4])


def _shows_a_file(command: Command, written: set[str]) -> bool:
    files = (word for word in command[1:] if word not in written and _FILE.fullmatch(word[:300]))
    return _is_git_printer(command) or (command[0] in _PRINTERS and any(files))

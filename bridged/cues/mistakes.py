"""The failures that say something of the command or the machine, and not of the code that is being worked on.

Few words are looked for, since two things that come later sort out most of the rest: a trap has to fail in the same
way in another conversation, and must not have worked since.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

import msgspec
from msgspec.structs import replace

from bridged.cues.failures import error_lines, hidden_error, only_looks, plain_lines
from bridged.cues.programs import Command
from bridged.cues.shell import simple_commands
from bridged.text.excerpts import clipped

ERROR_CHARACTERS, _COMMAND_CHARACTERS = 120, 80
_MAX_OUTPUT = 40_000
_SHORT_OUTPUT = 8  # lines; in a longer one, the first is not the error unless the usage follows
_MAX_HEAD = 3  # a program and its subcommands
_SHELL = re.compile(r"(?:\(eval\)|(?:/\S*/)?(?:ba|z|da)?sh):(?: ?(?:-c|eval|line \d+|\d+|\w+:\d+):)* ")
_BANNER = re.compile(r"(?i:\bbuild fail(?:ed|ure))\b|aborted!$")  # it says nothing of the cause, which follows
_DENIAL = re.compile(r"(?i:\bnot|n['’]t|\bcannot|\bno such|\bun(?:able|known)|\binvalid|\btimed out)\b|: No ")
_CUT = re.compile(r"2>&1 *\| *(?:head|tail)\b[ n-]*(\d{0,6})\s*$")
_SPEAKER = re.compile(r"^([^\s:]+):", re.MULTILINE)
_USAGE = re.compile(r"^\W*usage:|--help\b", re.IGNORECASE | re.MULTILINE)
# A tally of tests or findings, a place in a source file, a merge's conflict, and a commit of nothing.
_OF_THE_CODE = re.compile(
    r"(?i:\b\d+ (?:tests? |examples?, \d+ )?(?:pass|fail)(?:e[ds]|ing|ures?)?\b|\b(?:tests? run|passed|failed): +\d"
    r"|(?<![\w.:-])[1-9]\d* (?:previous )?(?:error|issue|assertion)s?\b(?!:)|\bassertions: \d)"
    r"|^\W*(?:FAIL(?:ED)?|PASS|ok|not ok)\b(?!: )|^Ran \d+ test"
    r"|\b(?:Assertion|Syntax|Indentation|Type|Name|Attribute|Reference|NoMethod)Error\b|\bpanicked at "
    r"|\w\.[A-Za-z]{1,5}(?::\d+(?::\d+)?(?:: | - )|:\d+:\d+ (?!\{)|\(\d+,\d+\)|:\[\d+,\d+\])|--> \S+:\d"
    r"|\b(?:on|in) \S+\.\w+(?: line \d+,|:\d+:?$)|\bCONFLICT \("
    r"|\berror(?:\[E| TS| CS)\d|^(?:nothing|no changes) (?:added )?to commit",
    re.MULTILINE,
)
# How linters name a rule: golangci-lint, pylint, SwiftLint, ktlint; ruff, flake8; ESLint; Biome; Clippy; RuboCop.
_LINT_RULE = re.compile(
    r"^\S+\.(?:go|py|swift|kt):\d+:\d+: .* \(([a-z][a-z_:-]{3,})\)$|^\S+\.py:\d+:\d+: ([A-Z]{1,4}\d{3,4}) "
    r"|^([A-Z]{1,4}\d{3,4}) .*\n +--> |^ +\d+:\d+ +error .*  ([a-z@][\w@/]*-[\w/-]+)$"
    r"|^[^\n━]* (?:(?:lint|assist)/\w+/(\w+)|(format)) [^\n━]*━|\bclippy::([a-z_-]+)"
    r"|^\S+\.rb:\d+:\d+: [CWE]: .*?(\w+/\w+):",
    re.MULTILINE,
)
_MAY_NOT_HAVE_RUN = re.compile(r"\|\||&&.*;")
_BARE = re.compile(r"[A-Za-z][\w:-]*|[\w/-]*/\d+(?:/[\w/-]*)?")
_TOKEN = re.compile(r"""[^\s'"`‘’:,]+(?::[\w-]+)*""")
_SINGLED_OUT = re.compile(r"""(?:(?<!\w)['"`‘]|: )([\w.-]*\w)(?=['"`’]|$)""")  # in quotes, or last after a colon
_FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")
_INCIDENTAL = re.compile(r"\S*[*?[]\S*|=+|\b[0-9a-f]{7,}\b|\d+")  # a glob, a separator, a hash, a number


class Mistake(msgspec.Struct, frozen=True, array_like=True, gc=False):
    command: str  # the one of its line that failed
    error: str  # one line; or the name of a linter's rule
    way: str = ""  # equal for those that failed in the same way; empty for a linter's rule
    head: tuple[str, ...] = ()  # such a command starts with these words,
    word: str = ""  # and has this one, which the error names
    folder: str | None = None  # where it ran, if that may be the cause
    flags: tuple[str, ...] | None = None  # its own, if another may be the cure

    @property
    def kind(self) -> "Mistake":
        """Only what decides whether a command undoes it, which many share."""
        return replace(self, command="", error="sh: " if _SHELL.match(self.error) else "", way=self.way[:1])

    def may_be_in(self, text: str) -> bool:
        parts = (part for each in self.head for part in each.split("_"))
        return bool(self.way) and self.word.lstrip("-") in text and all(part in text for part in parts)

    def is_undone_by(self, line: str, folder: str) -> bool:
        """Whether a line that ended well shows that such a command works."""
        if not self.may_be_in(line) or _MAY_NOT_HAVE_RUN.search(line):
            return False
        may_go_there = "cd " in line and posixpath.basename(self.folder or "") in f"{folder} {line}."
        may_run_it = re.search(rf"(?<!\w){re.escape(self.head[0])}", line)
        if not (may_run_it and (self.folder in (None, folder) or may_go_there)):
            return False  # parsing is most of a briefing's work
        if (is_shells := _SHELL.match(self.error)) and not re.search(rf"(?<!\S)=?{re.escape(self.word)}", line):
            return False  # in quotes, it is another word to the shell
        return any(
            _head(each)[: None if self.flags == () else len(self.head)] == self.head
            and (not self.word or _has(each.written, self.word) or (not is_shells and _holds(each, self.word, line)))
            and self.folder in (None, _within(folder, each))
            and (self.flags is None or {*_flags(each)} <= {*self.flags})
            and ("2>", "/dev/null") not in each.redirections
            for each in simple_commands(line)
        )


def mistakes_in(line: str, output: str, folder: str, *, has_failed: bool) -> list[Mistake]:
    """`folder` is where the line started, from the project's top. A pipe may have hidden that it failed."""
    lines = [each.rstrip()[:400] for each in plain_lines(output[-_MAX_OUTPUT:]) if each.strip()]
    text = "\n".join(lines)
    is_told, has_failed = has_failed, has_failed or _is_a_refusal(line, output, lines)
    has_failed = has_failed or ((":" in text or "ERROR" in text) and bool(hidden_error(line, output)))
    is_suspect = has_failed or _may_complain(line, text) or (":" in text and any(map(_USAGE.search, lines[1:3])))
    if not (lines and is_suspect and (commands := [each for each in simple_commands(line) if each.words])):
        return []
    workers = [each for each in commands if not only_looks(each)]
    if has_failed and workers and (rules := {found[found.lastindex or 0] for found in _LINT_RULE.finditer(text)}):
        linter = next((each for each in workers if "lint" in " ".join(each.words[:_MAX_HEAD])), workers[-1])
        names = ("biome format" if rule == "format" else rule for rule in sorted(rules - {"typecheck"}))
        return [Mistake(" ".join(_head(linter)), name) for name in names]
    error = _with_its_cause(next(_errors(lines, commands, has_failed=has_failed), ""), lines)
    if not error or (_OF_THE_CODE.search(text) and not error.startswith("(eval):")):
        return []
    mistake = _blamed(" ".join(error.split()), workers or commands, commands, folder, line)
    if mistake.flags and not mistake.word and any(flag.startswith("--check") for flag in mistake.flags):
        return []  # to fail is its answer
    shows_text = not workers or any(word.lstrip("-").startswith("log") for word in workers[-1].words[1:5])
    is_its_own = error.startswith("(eval):") or _speakers(error, commands) or (is_told and error == lines[0])
    return [mistake] if is_its_own or mistake.word or mistake.flags is None or not shows_text else []


def is_a_chore(output: str) -> bool:
    """A linter's findings and a merge's conflicts are of the moment: how others were mended is no help."""
    return "CONFLICT (" in output or bool(_LINT_RULE.search("\n".join(plain_lines(output[-_MAX_OUTPUT:]))))


def got_to_the_code(line: str, error: str) -> bool:
    """Whether a line that failed shows even so that its command works, as red tests do."""
    return line.count("&&") <= line.count("cd ") and bool(_OF_THE_CODE.search(error))


def _is_a_refusal(line: str, output: str, lines: Sequence[str]) -> bool:
    """Many a program's error has no mark. But a refusal is short, and starts by saying that something is not so."""
    cut = 0 < len(lines) <= _SHORT_OUTPUT and _CUT.search(line)
    first = _with_its_cause(lines[0], lines) if cut and len(output.splitlines()) < int(cut[1] or 10) else ""
    return bool(_DENIAL.search(first)) and "warn" not in first.lower() and '":' not in first  # as JSON has


def _with_its_cause(error: str, lines: Sequence[str]) -> str:
    """A banner gives way to the next line, and a line that ends in a colon goes on in it."""
    rest = iter(lines[next((at + 1 for at, each in enumerate(lines) if each.strip() == error.strip()), len(lines)) :])
    error = next(rest, error) if _BANNER.search(error) else error
    return f"{error} {next(rest, '')}" if error.endswith(":") and not _SHELL.match(error) else error


def _may_complain(line: str, output: str) -> bool:
    """Most output has no line that starts with a program's name, and its command need not be parsed."""
    return any(found[1] in line or _SHELL.match(output, found.start()) for found in _SPEAKER.finditer(output))


def _errors(lines: Sequence[str], commands: Sequence[Command], *, has_failed: bool) -> Iterator[str]:
    """The likeliest first. By custom, a program starts a complaint with its own name."""
    shows_text = any(map(only_looks, commands)) and not has_failed  # which may look like anything
    for at, line in enumerate(lines):
        speakers = _speakers(line, commands)
        if (
            line.startswith("(eval):")
            or not all(map(only_looks, speakers))
            or ((speakers or _SHELL.match(line)) and not (shows_text and at))
        ):
            yield line
    asks_for_help = any("help" in word or word == "-h" for each in commands for word in each.words)
    if any(map(_USAGE.search, lines[1:3])) and not _USAGE.search(lines[0]) and (has_failed or not asks_for_help):
        yield lines[0]
    if has_failed:
        yield from (line for line in error_lines("\n".join(lines)) if not line.startswith(("Traceback", "warning")))
        if len(lines) <= _SHORT_OUTPUT and "\t" not in lines[0]:
            yield next(filter(_DENIAL.search, lines), lines[0])


def _speakers(line: str, commands: Sequence[Command]) -> list[Command]:
    return [each for each in commands if line.startswith((f"{each.program}: ", f"{each.written[0]}: "))]


def _blamed(error: str, workers: Sequence[Command], commands: Sequence[Command], folder: str, line: str) -> Mistake:
    """The command one of whose words the error names, or that speaks in it; or else the last that does any work."""
    is_shells, speakers = bool(_SHELL.match(error)), _speakers(error, commands)
    said = ": ".join(_SHELL.sub("", error, 1).split(": ")[:2]) if is_shells or not speakers else error.split(": ", 1)[1]
    marked = [] if is_shells else _SINGLED_OUT.findall(error)
    tokens = [
        *_TOKEN.findall(said.removesuffix(".")),
        *marked,
        *re.findall(r"refs/heads/(\S*\w)", error),
        *(f"-{letter}" for letter in re.findall(r"option -- '?(\w)", said)),
    ]
    first = 0 if is_shells else 1  # a program's own name in its error blames nothing
    named = [(each, token) for each in speakers or commands for token in tokens if _has(each.written[first:], token)]
    command = (speakers or workers)[-1]
    named = named or [(command, token) for token in marked if _holds(command, token, line)] or _hinted(command, error)
    command, word = max(named, key=lambda pair: (pair[1] in marked, len(pair[1])), default=(command, ""))
    head, place = _head(command), _within(folder, command)
    shown = clipped(" ".join(" ".join(command.written).split()), _COMMAND_CHARACTERS)
    mistake = Mistake(shown, clipped(error, ERROR_CHARACTERS))
    if word in head and not _FLAG.search(error.partition(word)[2].replace("--help", "")):  # or that may be the cure
        head = head[: head.index(word) + 1]
        way = " ".join((*head, "" if is_shells else said))
        return replace(mistake, way=way, head=head, folder=None if is_shells else place)
    if word.startswith("-") and not is_shells:
        return replace(mistake, way=f"{command.program} {word}", head=head, word=word)
    way = said if is_shells else f"{command.program} {said}"  # what the shell refuses, it refuses of any program
    way = "a path from the top" if f"{word}/".startswith(f"{place}/") and place != "." else _INCIDENTAL.sub("_", way)
    if is_shells and re.search(r"[*?[]", word):  # a pattern for the program to read, an address, or a glob of files
        way += word.partition("=")[0] if word.startswith("-") else "" if "*" in word else command.program
    return replace(mistake, way=way, head=head, word=word, folder=place, flags=_flags(command))


def _hinted(command: Command, error: str) -> list[tuple[Command, str]]:
    """A flag whose name is in the error's prose, as `--lib` is in "no library targets"; or its value, if it has one."""
    return [
        (command, value[:40] if value and not value.startswith("-") else flag)
        for flag, value in pairwise((*command.words[1:], ""))
        if re.fullmatch(r"--?[a-z]{3,}", flag) and re.search(rf"(?<![\w/-]){flag.lstrip('-')}", error, re.IGNORECASE)
    ]


def _has(words: Sequence[str], token: str) -> bool:
    """An error may name a file by its folder, a flag without its value or those joined to it, and under zsh a word
    without its first `=`."""
    joined = [f"-{letter}" for word in words if re.fullmatch(r"-[A-Za-z]{2,4}", word) for letter in word[1:]]
    names = [name for word in words for name in (word[:40], word, word.partition("=")[0], word.removeprefix("="))]
    return token in names + joined or ("/" in token and any(word.startswith(f"{token}/") for word in words))


def _holds(command: Command, name: str, line: str) -> bool:
    """Whether a script, a query or a list that it was given has this name."""
    is_fed = any(sign.startswith("<<") for sign, *_ in command.redirections)
    texts = [line] if is_fed else (word for word in command.words[1:] if re.search(r"[\s,]", word))
    return any(re.search(rf"(?<![\w/-]){re.escape(name)}(?![\w/-])", text) for text in texts)


def _head(command: Command) -> tuple[str, ...]:
    """With any variables and wrappers, since those are often what makes it work; and with the route of an API."""
    start = len(command.written) - len(command.words) + 1
    start += 2 * (command.program.startswith("python") and command.words[1:2] == ("-m",))
    rest = () if only_looks(command) and command.program != "git" else command.written[start : start + _MAX_HEAD - 1]
    return (*command.written[:start], *(re.sub(r"(?<=/)\d+", "_", word) for word in takewhile(_BARE.fullmatch, rest)))


def _flags(command: Command) -> tuple[str, ...]:
    """An empty word is one too, as in `sed -i ''`."""
    return tuple(word[:40] for word in command.words if word[:1] in ("-", ""))[:10]


def _within(folder: str, command: Command) -> str:
    return posixpath.normpath(folder if posixpath.isabs(command.folder) else posixpath.join(folder, command.folder))

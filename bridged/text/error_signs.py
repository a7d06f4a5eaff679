"""The one line by which an error is known again, and what sort of error it is."""

import re

from bridged.text.failures import error_lines

MAX_CHARACTERS = 240
_COMPARED = 160

# Each of these ends many different failures.
_SAYS_NOTHING = re.compile(
    r"^Traceback|^make(?:\[\d+\])?: \*\*\* \[|^npm (?:error|ERR!)(?:$| code| errno| syscall| path| command| Lifecycle)"
    r"|complete log|ELIFECYCLE|\b(?:task|command|build|tests?|script|job|recipe \S+|compilation) failed\W*(?:$|with|on)"
    r"|\bexit(?:ed)?(?: with)?(?: non-zero)?(?: exit)? (?:code|status)"
    r"|(?-i:^\W*FAIL(?:ED|URE)?\b| FAILED\b)|^(?:warn(?:ing)?|hint|usage)\b"
    r"|subprocess-exited-with-error|^(?:\[\S+\] )?[$>+] |^[=_-]{3}|\b\d+ (?:errors?|failed|problems?)\b|^at |^File \"",
    re.I,
)
_COMPLAINS = re.compile(
    r"error|fatal|fail|\bnot\b|\bno\b|n't\b|cannot|unable|unknown|unrecogni|unsupported|unexpected|invalid|illegal"
    r"|missing|denied|refused|requires?\b|\bmust\b|\bbad\b|\bplease (?:run|use)|instead|mismatch|incompatible"
    r"|out of|outdated|exceed|already|too (?:many|long|old)|segmentation|killed|abort|expired|unauthori|forbidden",
    re.I,
)
# Some clients record the user's reason for refusing a call as its error, with nothing to mark it.
_OF_A_PROGRAM = re.compile(r"\S: |[A-Z]{2}_[A-Z]|^[\[{]|^Error\b|\brequires\b")
_OF_THE_SHELL = re.compile(
    r"parse error|syntax error near|no matches found|bad substitution|bad pattern"
    r"|unexpected EOF|unmatched|event not found"
)
_OF_THE_CALL = re.compile(
    r"command not found|: not found$|(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|no such|unsupported) "
    r"(?:\w+ )?(?:option|flag|argument|(?:sub)?command|switch|field)|flag provided but|missing script|no rule to make",
    re.I,
)
_OF_THE_CODE = re.compile(
    r"Assertion|^E +assert|^--- FAIL|^FAILED |\berror TS\d|^error\[E\d|^CONFLICT|could not apply|Merge conflict"
    r"|\.\w{1,4}:\d+:\d+|\b(?:Syntax|Indentation|Name|Type|Attribute|Key|Index|Value|Reference)Error\b",
    re.M,
)
_OF_A_PATH = re.compile(
    r"no such file|not a (?:git repo|directory)|(?:file|directory|path)\b.{0,20} (?:not found|not exist)|ENOENT"
    r"|did not match any file|can(?:'t|not) (?:open|access|stat|find main module)|no makefile found"
    r"|(?:could not|couldn't|cannot) find .{0,12}\w\.(?:toml|json|mod|ya?ml)",
    re.I,
)
_PASSING = re.compile(r"timed out|rate limit|try again|temporar|HTTP 5\d\d|interrupted|Blocked:|\bhook\b", re.I)

_SHELLS_NAME = re.compile(r"^(?:\(eval\)|(?:\S*/)?(?:ba|z|da)?sh)(?::\w+)?: ?(?:(?:line )?\d+: )?(?:eval: )?")
_ZSH_ORDER = re.compile(r"^(command not found): (\S+)$")
_INCIDENTAL = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\d|T?\d\d:\d\d:\d\d\S*|\b(?:line|column|pid|process|position) \d+|(?<=[a-z]):\d+:(?:\d+:?)?"
    r"|\b(?:0x)?(?=[a-f]*\d)[0-9a-f]{7,}\b|\b[\d.]+ ?m?s\b|(?<![^\s'\"`(])[~.]*/(?:[^\s/'\"]+/)+|(?<=/)\d+(?=/)"
)


def telling_line(error: str) -> str:
    """Empty if no line tells this error from others."""
    lines = [line.strip()[:MAX_CHARACTERS] for line in error.splitlines() if line.strip()]
    reported = [line[:MAX_CHARACTERS] for line in error_lines(error)]
    if len(lines) == 1 and not (reported or _OF_A_PROGRAM.search(lines[0])):
        return ""
    likely = (*reported, *filter(_COMPLAINS.search, lines))
    return next((line for line in likely if not _SAYS_NOTHING.search(line) and len(sign_of(line).split()) > 1), "")


def sign_of(line: str) -> str:
    """Equal for one error on two occasions. Names, ports and codes count; times, positions and folders don't."""
    line = _ZSH_ORDER.sub(r"\2: \1", _SHELLS_NAME.sub("", line.strip()[:MAX_CHARACTERS]))
    return " ".join(_INCIDENTAL.sub("", line).replace(": not found", ": command not found").split())[:_COMPARED]


def is_of_the_shell(line: str) -> bool:
    return bool(_OF_THE_SHELL.search(line))


def is_of_the_call(line: str) -> bool:
    """The command was not understood, so no edit can have mended it."""
    return is_of_the_shell(line) or bool(_OF_THE_CALL.search(line))


def is_of_the_code(error: str) -> bool:
    return bool(_OF_THE_CODE.search(error))


def is_of_a_path(line: str) -> bool:
    return bool(_OF_A_PATH.search(line))


def may_pass(line: str) -> bool:
    """By itself, or because it came from a guard and not from the command."""
    return bool(_PASSING.search(line))

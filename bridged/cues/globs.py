"""The two kinds of pattern in cues, for commands and for files, as wcmatch's patterns."""

import re
import shlex
from collections.abc import Callable

from wcmatch import fnmatch, glob
from wcmatch._wcparse import PatternLimitException

Glob = Callable[[str], bool]

MAX_CHOICES = 64
_FLAGS = glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
_NEEDLES = re.compile(r"\{.*\}|\[.*\]|([A-Za-z0-9]+(?![^\x00-\x7f]))")
_TIGHT_REDIRECTION = re.compile(r"^(\*?[\d&]?(?:>>?|<{1,3}))(?=[^&(<>|*])")
_WINDOWS_SLASH = re.compile(r"\\(?![][(){}, ])|(?<=\w)\\(?=\[[^\\]*\])")
_BRACKETS = re.compile(r"(?<!\\)\[+[^]/\\]*\]+")


def needles_of(pattern: str) -> list[str]:
    """Words that every match holds. Looking for them is a thousand times quicker than compiling the pattern."""
    return list(filter(None, _NEEDLES.findall(pattern)))


def command_glob(pattern: str) -> Glob | None:
    """`*` is any text, and a final ` *` or `:*` also matches nothing. None if there are too many choices.

    Its quotes are dropped and its redirections spaced, as a command's are.
    """
    try:
        words = shlex.split(pattern)
    except ValueError:
        words = pattern.split()
    text = re.sub(r"[\\?[]", r"\\\g<0>", " ".join(_TIGHT_REDIRECTION.sub(r"\1 ", word) for word in words))
    start = re.sub(r"[ :]\*$", "", text)
    forms = {text, start, f"{start} *"} if start != text else {text}
    forms |= {form.replace("{", r"\{") for form in forms}  # a command may have the braces themselves
    try:
        return fnmatch.compile(list(forms), flags=_FLAGS, limit=3 * MAX_CHOICES + 3).match
    except PatternLimitException:
        return None


def path_glob(pattern: str) -> Glob | None:
    """As in .gitignore, with `{a,b}` too. None if there are too many choices."""
    pattern = _WINDOWS_SLASH.sub("/", pattern)
    pattern = re.sub(r"\{.*\}", lambda choices: re.sub(r" *, *", ",", choices[0]), pattern)
    # `[id]` is also itself, as web frameworks name folders.
    pattern = _BRACKETS.sub(lambda found: f"{{{found[0]},{glob.escape(found[0], unix=True)}}}", pattern)
    pattern = re.sub(r"^@(?=\w)", "{@,}", pattern)  # as a prompt mentions a file
    # `.rb` and `gen/**.go` can only mean an extension, at any depth. `.env` is a whole name.
    pattern = re.sub(
        r"(?:^|(?<=\*\*/))(?=\.(?!env\b)[\w{][^/]*$)", "*", re.sub(r"(?<![^/])\*\*(?=[^/*])", "**/*", pattern)
    )
    names = [name for name in pattern.split("/") if name not in ("", ".")]
    if "/" not in pattern.rstrip("/"):
        names.insert(0, "**")
    if names[-1:] in ([], ["**"]) or pattern.endswith("/"):
        names.append("*")  # what is inside
    itself = "/".join(names)
    try:
        return glob.compile([itself, f"{itself}/**"], flags=_FLAGS | glob.GLOBSTAR, limit=2 * MAX_CHOICES).match
    except PatternLimitException:
        return None

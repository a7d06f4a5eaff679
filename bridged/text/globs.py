"""The two kinds of pattern in cues, for commands and for files. Neither backtracks, whatever it is given."""

import re
import shlex
from dataclasses import dataclass
from fnmatch import fnmatchcase

MAX_CHOICES = 32
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")
_TIGHT_REDIRECTION = re.compile(r"^(\*?[\d&]?(?:>>?|<{1,3}))(?=[^&(<>|*])")


@dataclass(frozen=True, slots=True)
class CommandGlob:
    """`*` is any text, and a final ` *` also matches nothing."""

    words: tuple[str, ...]
    needle: str  # what every match holds, which is much quicker to look for
    forms: tuple[list[str], ...]  # each cut at its stars

    @classmethod
    def of(cls, pattern: str) -> "CommandGlob":
        """Its quotes are dropped and its redirections spaced, as a command's are."""
        try:
            words = shlex.split(pattern) if re.search(r"""["'\\]""", pattern) else pattern.split()
        except ValueError:
            words = pattern.split()
        text = " ".join(_TIGHT_REDIRECTION.sub(r"\1 ", word) for word in words)
        short = text.removesuffix(" *")
        return cls(tuple(words), max(short.split("*"), key=len), tuple(form.split("*") for form in {text, short}))

    def matches(self, command: str) -> bool:
        return self.needle in command and any(_holds_in_order(command, pieces) for pieces in self.forms)


def _holds_in_order(text: str, pieces: list[str]) -> bool:
    if len(pieces) == 1:
        return text == pieces[0]
    at, end = len(pieces[0]), len(text) - len(pieces[-1])
    if at > end or not text.startswith(pieces[0]) or not text.endswith(pieces[-1]):
        return False
    for piece in pieces[1:-1]:
        if (at := text.find(piece, at, end)) < 0:
            return False
        at += len(piece)
    return True


@dataclass(frozen=True, slots=True)
class PathGlob:
    """As in .gitignore, with `{a,b}` too. Libraries for that make one regular expression, which does backtrack."""

    needle: str
    forms: tuple[list[str], ...]  # each cut at its slashes

    @classmethod
    def of(cls, pattern: str) -> "PathGlob":
        pattern = pattern.replace("\\", "/")
        needle = max(re.split(r"\{.*\}|\[.*\]|[*?/]", pattern), key=len)
        return cls("" if needle == "." else needle, tuple(map(_segments, _choices(pattern))))

    def matches(self, path: str) -> bool:
        return self.needle in path and any(_leads_to(form, path.split("/")) for form in self.forms)


def _choices(pattern: str) -> list[str]:
    """Once there are too many, the rest is left unexpanded."""
    done: list[str] = []
    waiting = [pattern]
    while waiting and len(done) + len(waiting) <= MAX_CHOICES:
        if found := _CHOICE.search(each := waiting.pop()):
            waiting += [each[: found.start()] + choice.strip() + each[found.end() :] for choice in found[1].split(",")]
        else:
            done.append(each)
    return done + waiting


def _segments(pattern: str) -> list[str]:
    segments = [segment for segment in pattern.split("/") if segment not in ("", ".")]
    if segments[-1:] == ["**"] or pattern.endswith("/"):
        segments.append("*")  # what is inside
    return segments if "/" in pattern.rstrip("/") else ["**", *segments]


def _leads_to(segments: list[str], names: list[str]) -> bool:
    """Whether they match the path, or a folder above it. `[id]` is also itself, as web frameworks name folders."""
    reached = [0]
    for segment in segments:
        if segment == "**":
            reached = list(range(reached[0], len(names) + 1))
            continue
        forms = {segment, segment.replace("[", "[[]")}
        reached = [at + 1 for at in reached if at < len(names) and any(fnmatchcase(names[at], form) for form in forms)]
        if not reached:
            return False
    return True
